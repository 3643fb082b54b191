"""A scenario made into a world, run and checkpointed."""
