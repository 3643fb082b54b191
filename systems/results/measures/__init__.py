"""What is measured as a run goes on. All of it is kept in resources of the world."""
