"""A study in words and charts."""
