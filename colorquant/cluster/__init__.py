"""Pixels to a palette."""
