"""Describe a color space given by numbers (gAMA, cHRM, cICP) as an ICC profile, so that one path converts all."""

import struct
from collections.abc import Sequence

import numpy as np

from colorquant.errors import Unsupported

# Chromaticities in the order of PNG's cHRM: white, red, green, blue.
SRGB_PRIMARIES = (0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
_SRGB_GAMMA, _GAMMA_SLACK = 0.45455, 0.05  # browsers take a gAMA within 5% of this for sRGB

# Code points of ITU-T H.273. 0 is reserved and 2 unspecified, and viewers take both for sRGB.
_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
_CODED_PRIMARIES = {
    **dict.fromkeys((0, 1, 2), SRGB_PRIMARIES),
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_CODED_GAMMAS = {0: None, 2: None, 4: 1 / 2.2, 5: 1 / 2.8, 8: 1.0, 13: None, 17: 1 / 2.6}
_VIDEO_CURVES = (1, 6, 14, 15)
UNSPECIFIED = 2
_HDR_CURVES = {16: "PQ", 18: "HLG"}

_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
BROKEN = b"not a profile"


def refuse_hdr(transfer: int) -> None:
    if transfer in _HDR_CURVES:
        raise Unsupported(f"HDR ({_HDR_CURVES[transfer]}) images are not supported; export it as sRGB first")


def from_code_points(primaries: int, transfer: int, video_gamma: float | None = None) -> bytes | None:
    """None means sRGB, whose curve viewers also take that of video for, unless `video_gamma` says otherwise."""
    refuse_hdr(transfer)
    gammas = _CODED_GAMMAS | dict.fromkeys(_VIDEO_CURVES, video_gamma)
    if primaries not in _CODED_PRIMARIES or transfer not in gammas:
        raise Unsupported(f"its color space (CICP {primaries}/{transfer}) is not supported; export it as sRGB first")
    return from_numbers(gammas[transfer], _CODED_PRIMARIES[primaries], slack=0)


def adobe_rgb() -> bytes | None:
    return from_numbers(256 / 563, (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06))


def from_numbers(gamma: float | None, primaries: Sequence[float] | None, slack: float = _GAMMA_SLACK) -> bytes | None:
    """A profile for an encoding gamma and primaries, either of which may be missing. None means sRGB."""
    primaries = primaries or SRGB_PRIMARIES
    if len(primaries) != len(SRGB_PRIMARIES):
        return BROKEN
    usual_primaries = all(abs(a - b) < 0.002 for a, b in zip(primaries, SRGB_PRIMARIES, strict=True))
    if usual_primaries and (not gamma or abs(gamma / _SRGB_GAMMA - 1) < slack):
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
