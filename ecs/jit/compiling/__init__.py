"""From a function to cached machine code: its hash, its private copies, and our additions to Numba's passes."""
