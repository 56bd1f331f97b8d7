"""Remove metadata from the files that are copied and not written anew."""
