"""What people decide: when they come, where they go and which way."""
