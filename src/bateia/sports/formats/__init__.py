"""Results files as they are published."""
