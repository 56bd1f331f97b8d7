"""Remove a location from a file without touching its coded pixels.

A location is GPS data, a place name in XMP, IPTC or PNG text, or coordinates in any text. Once a file has one, what
cannot be read goes too, such as maker notes and data after the end. A file without one stays the same bytes.

Nearly everything is overwritten where it lies, so that no offset in the file changes.
"""
