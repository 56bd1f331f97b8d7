"""Image files to arrays and back. `formats` has the table of them all."""
