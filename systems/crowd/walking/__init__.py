"""How people walk and avoid each other."""
