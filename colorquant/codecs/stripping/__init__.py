"""Copies of the files that have no container of ours to be wrapped in again."""
