"""Settings of the whole process, which the command may change and the library may not."""

import gc


def set_up(needs_pillow: bool) -> None:
    """Call this once the engine is imported. A run that our own readers decode need not wait for Pillow to load."""
    if needs_pillow:
        from PIL import Image

        Image.MAX_IMAGE_PIXELS = None  # --max-pixels is the limit
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
