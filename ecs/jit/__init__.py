"""Compiling, and the only package of the engine that imports Numba or llvmlite.

The rest of the engine writes plain Python, and needs four modules from here: `kernel` to compile functions,
`primitives` and `lanes` for raw memory and vector instructions, and `views` for objects that processors receive.
"""

from ecs.jit import values as values
