def last_block(stream: bytearray) -> tuple[int, int]:
    """The bits at which the final block starts and ends. The stream must be valid, with 4 spare bytes after it."""
