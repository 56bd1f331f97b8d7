"""Pictures before their colors are reduced: reading any kind of input, and shrinking it."""
