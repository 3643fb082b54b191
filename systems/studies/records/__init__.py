"""What the runs of a study gave: their outcomes, the journal that keeps them, and their table."""
