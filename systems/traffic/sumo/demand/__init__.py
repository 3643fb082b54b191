"""SUMO's route and additional files, read into a `Demand`."""

from systems.traffic.sumo.demand.reading import read_demand

__all__ = ["read_demand"]
