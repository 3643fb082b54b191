"""The kernels that answer `within`, `count` and `nearest`. Each is compiled once, for every space."""
