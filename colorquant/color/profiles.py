"""Describe a color space given by numbers (gAMA, cHRM, cICP) as an ICC profile, so that one path converts all."""

import struct
from collections.abc import Sequence

import numpy as np

from colorquant.errors import Unsupported

# Chromaticities in the order of PNG's cHRM: white, red, green, blue.
SRGB_PRIMARIES = (0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
_SRGB_GAMMA = 0.45455

# Code points of ITU-T H.273. Viewers show the video curves (1, 6, 14, 15) of a still image as sRGB.
_CODED_PRIMARIES = {
    5: (0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
_CODED_GAMMAS = {4: 1 / 2.2, 5: 1 / 2.8, 8: 1.0, 17: 1 / 2.6}
UNSPECIFIED = 2
_HDR_CURVES = {16: "PQ", 18: "HLG"}

_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
BROKEN = b"not a profile"


def refuse_hdr(transfer: int) -> None:
    if transfer in _HDR_CURVES:
        raise Unsupported(f"HDR ({_HDR_CURVES[transfer]}) images are not supported; export it as sRGB first")


def from_code_points(primaries: int, transfer: int) -> bytes | None:
    refuse_hdr(transfer)
    return from_numbers(_CODED_GAMMAS.get(transfer), _CODED_PRIMARIES.get(primaries))


def from_numbers(gamma: float | None, primaries: Sequence[float] | None) -> bytes | None:
    """A profile for an encoding gamma and primaries, either of which may be missing. None means sRGB."""
    primaries = primaries or SRGB_PRIMARIES
    if len(primaries) != len(SRGB_PRIMARIES):
        return BROKEN
    usual_primaries = all(abs(a - b) < 0.002 for a, b in zip(primaries, SRGB_PRIMARIES, strict=True))
    if usual_primaries and (not gamma or abs(gamma - _SRGB_GAMMA) <= 0.01):
        return None
    try:
        with np.errstate(all="raise"):
            return _profile(_colorants(primaries), (1 / gamma, 1, 0, 0, 0) if gamma else _SRGB_CURVE)
    except (np.linalg.LinAlgError, FloatingPointError, struct.error):
        return BROKEN


def _colorants(primaries: Sequence[float]) -> list[list[float]]:
    """The XYZ of red, green and blue, adapted to ICC's D50 white."""
    x, y = np.reshape(primaries, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    white, lights = xyz[:, 0] / y[0], xyz[:, 1:]
    adaptation = np.linalg.inv(_BRADFORD) @ np.diag((_BRADFORD @ _D50) / (_BRADFORD @ white)) @ _BRADFORD
    return [list(column) for column in (adaptation @ (lights * np.linalg.solve(lights, white))).T]


def _fixed(values: Sequence[float]) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _profile(colorants: list[list[float]], curve: Sequence[float]) -> bytes:
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(list(_D50))}
    for channel, colorant in zip((b"r", b"g", b"b"), colorants, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(colorant)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + _fixed(curve)
    table, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name, offset, len(body))
        offset += len(body)
    header = struct.pack(">I4xI12s12x4s28x12s48x", offset, 0x04300000, b"mntrRGB XYZ ", b"acsp", _fixed(list(_D50)))
    return header + table + b"".join(tags.values())
