"""The formats that a run writes, and the means to write them safely."""
