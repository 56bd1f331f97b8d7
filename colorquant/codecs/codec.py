"""What can be done with each format, and by which functions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from colorquant.arrays import PackedRGBA
    from colorquant.codecs.formats import Format
    from colorquant.codecs.frames import EncodeSettings, IndexedFrames
    from colorquant.codecs.lossy import LossyCoder
    from colorquant.codecs.source import DecodeSettings, Source, SourceInfo


class Codec(NamedTuple):
    read: "Callable[[bytes, Format, DecodeSettings], Source]"
    strip: Callable[[bytes], bytes]  # leaves the picture, its presentation and its credits
    check: "Callable[[bytes, DecodeSettings], object] | None" = None  # refuses a truncated or oversize file early
    marker: Callable[[bytes], bytes] | None = None  # finds the marker's text, unchecked
    coded_checksum: Callable[[bytes], int | None] | None = None  # for the marker, if the file is lossy
    write_indexed: "Callable[[IndexedFrames, EncodeSettings], bytes] | None" = None
    write_pixels: "Callable[[PackedRGBA, EncodeSettings], bytes] | None" = None  # a still in true color, without loss
    lossy_coders: "Callable[[SourceInfo], list[LossyCoder]] | None" = None
    # Codes a file's own samples again, given what it decodes to. None if that would lose a part of its picture.
    repack: "Callable[[bytes, Source, EncodeSettings], bytes | None] | None" = None


def png() -> Codec:
    from colorquant.codecs.png import container, reader, repack, writer

    codec = Codec(reader.read, container.stripped, marker=container.marker_of, repack=repack.repack)
    return codec._replace(write_indexed=writer.encode_indexed, write_pixels=writer.encode_pixels)


def gif() -> Codec:
    from colorquant.codecs.gif import container, reader, writer

    return Codec(reader.read, container.stripped, marker=container.marker_of, write_indexed=writer.encode_indexed)


def webp() -> Codec:
    from colorquant.codecs.webp import container, reader, writer

    codec = Codec(reader.read, container.stripped, marker=container.marker_of, coded_checksum=container.coded_checksum)
    codec = codec._replace(write_indexed=writer.encode_indexed, write_pixels=writer.encode_pixels)
    return codec._replace(lossy_coders=writer.lossy_coders)


def jpeg() -> Codec:
    from colorquant.codecs.jpeg import container, pictures, reader, writer

    codec = Codec(reader.read, pictures.stripped, marker=container.marker_of, coded_checksum=container.coded_checksum)
    return codec._replace(lossy_coders=writer.lossy_coders, repack=writer.repack)


def avif() -> Codec:
    from colorquant.codecs.heif import avif, boxes
    from colorquant.codecs.stripping import heif

    return Codec(avif.read, heif.stripped, boxes.check, avif.marker_of, avif.checksum, lossy_coders=avif.lossy_coders)


def heic() -> Codec:
    from colorquant.codecs.heif import boxes, heic
    from colorquant.codecs.stripping import heif

    return Codec(heic.read, heif.stripped, boxes.check)


def tiff() -> Codec:
    from colorquant.codecs import tiff

    return Codec(tiff.read, tiff.stripped, tiff.check)


def raw() -> Codec:
    from colorquant.codecs import tiff

    return Codec(tiff.refuse_raw, tiff.refuse_raw)


def svg() -> Codec:
    from colorquant.codecs.stripping import svg

    return Codec(svg.read, svg.stripped)


def bmp() -> Codec:
    from colorquant.codecs import bmp

    return Codec(bmp.read, bmp.stripped, marker=bmp.marker_of, write_indexed=bmp.encode_indexed)


def plain() -> Codec:
    """For the other formats that Pillow reads."""
    from colorquant.codecs import pillow
    from colorquant.codecs.stripping import plain

    return Codec(pillow.read, plain.stripped)
