"""The source of frames for whatever a user gives a view."""

from typing import Any

import ecs
from systems.view.sources.world import WorldSource


def source_of(source: Any, position: Any = None, dt: float | None = None, **style: Any) -> WorldSource:
    if isinstance(source, ecs.World):
        return WorldSource(source, position, dt, **style)
    # Imported here, since a plain world has no use for crowds.
    from systems.view.sources.simulation import CrowdSource, Simulation, TrafficSource
    from systems.view.sources.streets import StreetSource

    if not isinstance(source, Simulation) and not hasattr(source, "_street_scene"):
        raise TypeError(f"expected a World or a Simulation, not {source!r:.60}")
    if position is not None or dt is not None:
        raise TypeError(f"a {type(source).__name__} has its own positions and dt; leave them out")
    if not isinstance(source, Simulation):
        return StreetSource(source, **style)
    return (CrowdSource if source.scenario.groups else TrafficSource)(source, **style)


def stepped_source_of(source: Any, position: Any, dt: float | None, **style: Any) -> WorldSource:
    watched = source_of(source, position, dt, **style)
    if not watched.dt:
        raise TypeError("say how many seconds a step of this world takes, as in dt=0.05")
    return watched
