"""Reading SUMO's networks and route files."""
