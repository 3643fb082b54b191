"""The processors that move vehicles, and the rules that they follow."""
