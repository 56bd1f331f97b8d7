"""Pixels and a palette to indices."""
