"""The kinds of record through which entities deal with each other."""
