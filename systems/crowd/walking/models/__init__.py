"""The models that a group can walk by, and the means to add one. docs/crowd-model.md gives their equations."""

from systems.crowd.walking.models import orca, social_force
from systems.crowd.walking.models.registry import Model, default_step, find_model, model, model_processors
from systems.crowd.walking.models.surroundings import Surroundings, people_in, walls_in

__all__ = [
    "Model",
    "Surroundings",
    "default_step",
    "find_model",
    "model",
    "model_processors",
    "orca",
    "people_in",
    "social_force",
    "walls_in",
]
