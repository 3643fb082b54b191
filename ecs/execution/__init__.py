"""The native executor: it runs steps, stages and chunks, and returns to Python only to ask for something."""
