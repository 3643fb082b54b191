"""Keeping relations true: who points at each entity, what a destruction sets off, and the order of a hierarchy."""
