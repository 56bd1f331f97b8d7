"""Find a plain background: the color that fills most of the border, and what is connected to it."""

import numpy as np

from colorquant.arrays import OPAQUE, Bytes, Flags, PackedRGBA, unpacked
from colorquant.kernels import regions

# All in 8-bit levels, in the channel that differs most.
_PLAIN = 6  # from the background's color, for a pixel of it
_RINGING, _RINGING_REACH = 28, 4  # the same for JPEG's ripples, up to so many pixels from the plain part
_SHADOW_TINT = 10  # from a darker shade of that color, for a pixel of a shadow
_SHADOW_SLOPE, _SHADOW_BEND = 14, 7  # from one pixel to the next, and between one such step and the next
_DARKEST_SHADOW = 0.35


def without_background(pixels: PackedRGBA) -> PackedRGBA:
    """Makes it transparent. Nothing changes if the border is not plain, or if the whole picture is."""
    outer, inner = _ring(pixels, 0), _ring(pixels, min(pixels.shape) // 100)
    color = np.sort(outer, axis=0)[len(outer) // 2]
    # Scans often have a thin frame around them, which is no background.
    if color[3] < 255 or not (_is_plain(outer, color) and _is_plain(inner, color)):
        return pixels

    border = np.zeros(pixels.shape, bool)
    border[[0, -1]] = border[:, [0, -1]] = True
    planes = [np.ascontiguousarray(unpacked(pixels)[..., channel]) for channel in range(3)]
    gaps = np.maximum.reduce([_gap(plane, level) for plane, level in zip(planes, color, strict=False)])
    gaps[pixels < OPAQUE] = 255
    found = _flooded(border & (gaps <= _PLAIN), gaps <= _PLAIN)
    shaded = _flooded(found, _like_a_shadow(planes, color))
    # A shadow is smaller than what casts it. If not, this is a gray object with a soft edge.
    if np.count_nonzero(shaded & ~found) < np.count_nonzero(~shaded):
        found = shaded
    for _ in range(_RINGING_REACH):
        found |= _grown(found) & (gaps <= _RINGING)
    return pixels if found.all() else pixels * ~found


def _ring(pixels: PackedRGBA, inset: int) -> Bytes:
    """N×4: the pixels so far in from the edge."""
    sides = [inset, -1 - inset]
    return unpacked(np.concatenate([pixels[sides].ravel(), pixels[:, sides].ravel()]))


def _is_plain(ring: Bytes, color: Bytes) -> bool:
    return bool(2 * np.count_nonzero(_gap(ring, color).max(axis=1) <= _PLAIN) > len(ring))


def _gap(first: Bytes, second: Bytes | np.uint8) -> Bytes:
    return np.maximum(first, second) - np.minimum(first, second)


def _flooded(start: Flags, passable: Flags) -> Flags:
    reached = start.copy()
    regions.flood(passable.view(np.uint8), reached.view(np.uint8), np.empty(start.size, np.int32))
    return reached


def _grown(area: Flags) -> Flags:
    grown = area.copy()
    for source, target in ((area, grown), (area.T, grown.T)):
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown


def _like_a_shadow(planes: list[Bytes], color: Bytes) -> Flags:
    """Where the picture is the background's color in less light, and changes only gently."""
    brightest = int(color[:3].argmax())
    light, top = planes[brightest], int(color[brightest])
    shadow = (light >= _DARKEST_SHADOW * top) & (light <= min(top + _PLAIN, 255))
    for plane, level in zip(planes, color.tolist(), strict=False):
        dimmed = (np.arange(256) * level // max(top, 1)).clip(0, 255).astype(np.uint8)
        shadow &= _gap(plane, dimmed[light]) <= _SHADOW_TINT
    levels = planes[1].astype(np.int16)
    for values, gentle in ((levels, shadow), (levels.T, shadow.T)):
        steps = np.diff(values, axis=0)
        gentle[1:] &= np.abs(steps) <= _SHADOW_SLOPE
        gentle[1:-1] &= np.abs(np.diff(steps, axis=0)) <= _SHADOW_BEND
    return shadow
