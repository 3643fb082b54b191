"""Compiling, and the only package of the engine that imports Numba or llvmlite.

The rest of the engine writes plain Python, and uses `kernel` to compile functions, `codes` to call them by address,
`primitives` for raw memory, and `views` with `values.markers` for the objects that processors receive.
"""

from ecs.jit import values as values
