"""Field types, records and the kinds of element, in Python. `ecs.jit.values` gives them their compiled meaning."""
