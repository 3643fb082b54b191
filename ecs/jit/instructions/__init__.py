"""Raw memory and vector instructions, as functions that mean the same in Python."""
