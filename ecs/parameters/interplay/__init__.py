"""The parameters through which entities find, point to and act on each other."""
