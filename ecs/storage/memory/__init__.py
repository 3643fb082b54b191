"""Where storage gets its bytes."""
