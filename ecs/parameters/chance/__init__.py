"""`Random`, and what it can draw."""
