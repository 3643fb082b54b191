"""Roads, junctions, lights and routes, and the tables that compiled code reads them from."""
