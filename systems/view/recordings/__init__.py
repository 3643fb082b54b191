"""Frames over time, kept from a world or read from a run's folder."""
