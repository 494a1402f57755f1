"""What was read, and what looks wrong."""
