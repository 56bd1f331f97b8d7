"""Convert samples from their ICC profile to sRGB, through Pillow's LittleCMS."""

import io
from functools import cached_property, lru_cache

import numpy as np
from PIL import Image, ImageCms

from colorquant.arrays import Array, Bytes
from colorquant.color.profiles import refuse_hdr

_MODES = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}
_ROUND_TRIP_SLACK = 4


class Conversion:
    """From one profile to sRGB. Samples are H×W×C, without alpha, which LittleCMS would zero."""

    def __init__(self, profile: bytes) -> None:
        self._profile = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        self.mode = _MODES[self._profile.profile.xcolor_space]
        self._forward = ImageCms.buildTransform(self._profile, ImageCms.createProfile("sRGB"), self.mode, "RGB")
        levels = np.array([0, 1, 8, 32, 64, 128, 192, 255], np.uint8)
        probe = np.stack(np.meshgrid(*[levels] * len(self.mode), indexing="ij"), -1).reshape(1, -1, len(self.mode))
        shown = _apply(self._forward, probe).astype(int)
        self.is_srgb = self.mode != "CMYK" and bool(np.abs(shown - probe).max() <= 1)
        # Unless middle gray stays near the middle, its values cannot be scored or rounded as those of sRGB are.
        darkest, middle = (self(np.full((1, 1, len(self.mode)), level, np.uint8)).max() for level in (1, 128))
        self.like_srgb = self.mode == "RGB" and 100 <= middle <= 160
        self._steps = int(np.clip(darkest, 1, 8))

    def __call__(self, samples: Array) -> Bytes:
        if samples.shape[2] < len(self.mode):
            samples = samples.repeat(3, axis=2)
        if samples.dtype == np.uint8:
            return _apply(self._forward, samples)
        # Pillow converts 8 bits only, too few for the shadows of linear data. Averaging several
        # roundings interpolates between the two nearest 8-bit values.
        wide = samples.astype(np.uint32)
        total = np.full((*samples.shape[:2], 3), self._steps // 2, np.uint16)
        for step in range(self._steps):
            total += _apply(self._forward, ((wide + 257 * (2 * step + 1) // (2 * self._steps)) // 257).astype(np.uint8))
        return (total // self._steps).astype(np.uint8)

    def clips(self, samples: Bytes, converted: Bytes) -> bool:
        """Whether some color lies outside sRGB, which shows in its not surviving the way back."""
        if samples.shape[2] != 3:
            return False
        if self._backward is None:
            return True
        at_edge = ((converted == 0) | (converted == 255)).any(axis=2)
        returned = _apply(self._backward, converted)
        return bool((np.abs(returned[at_edge].astype(int) - samples[at_edge]) > _ROUND_TRIP_SLACK).any())

    @cached_property
    def _backward(self) -> ImageCms.ImageCmsTransform | None:
        try:
            return ImageCms.buildTransform(ImageCms.createProfile("sRGB"), self._profile, "RGB", "RGB")
        except ImageCms.PyCMSError:
            return None


def _apply(transform: ImageCms.ImageCmsTransform, samples: Bytes) -> Bytes:
    image = Image.frombytes(transform.input_mode, samples.shape[1::-1], samples.tobytes())
    return np.asarray(transform.apply(image))


@lru_cache(maxsize=8)
def conversion(profile: bytes) -> Conversion | None:
    """None for a broken profile."""
    if 0 < (tag := profile.find(b"cicp\0\0\0\0")) < len(profile) - 9:
        refuse_hdr(profile[tag + 9])
    try:
        return Conversion(profile)
    except (OSError, KeyError, ValueError, ImageCms.PyCMSError):
        return None
