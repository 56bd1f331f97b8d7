"""A histogram to a palette."""
