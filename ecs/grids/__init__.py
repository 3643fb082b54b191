"""Grids of cells that know who is in each."""
