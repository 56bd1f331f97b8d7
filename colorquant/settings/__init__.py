"""Split the options and their preset into the small settings that each stage takes."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from colorquant.cluster.settings import FitSettings
from colorquant.codecs.frames import EncodeSettings, Marking
from colorquant.codecs.metadata import Keep
from colorquant.codecs.source import DecodeSettings, SourceInfo
from colorquant.color.spaces import PERCEPTUAL, RGB
from colorquant.errors import UsageError
from colorquant.options import DEFINITIONS, MAX_COLORS, Options, parse_options
from colorquant.options.values import Bounds
from colorquant.palette import Palette, as_palette
from colorquant.remap.settings import DitherSettings
from colorquant.settings.presets import PRESETS, Preset

_MOST_CATALOG = 4096


class Settings(NamedTuple):
    decode: DecodeSettings
    resize: Bounds | None
    fit: FitSettings
    dither: DitherSettings | None
    min_area: int | None
    recolor: Palette | None
    encode: EncodeSettings  # without the metadata, which comes from each source
    compressing: bool
    in_place: bool
    keep: Keep
    preset: Preset
    jobs: int | None

    @property
    def keep_metadata(self) -> bool:
        return self.keep is not Keep.CREDITS

    def encode_for(self, info: SourceInfo, graphic: bool = False) -> EncodeSettings:
        return self.encode._replace(metadata=info.metadata.kept(self.keep), gray=info.gray, graphic=graphic)

    def marking(self, lossy: bool, source_checksum: int | None = None) -> "Settings":
        return self._replace(encode=self.encode._replace(marking=Marking(lossy, self.in_place, source_checksum)))

    def with_preset(self, preset: Preset) -> "Settings":
        return self._replace(
            fit=self.fit._replace(budget=preset.fit if self.fit.perceptual else preset.rgb_fit),
            dither=self.dither._replace(refinement=preset.refinement) if self.dither else None,
            encode=self.encode._replace(effort=preset.coder._replace(thorough=self.compressing)),
            preset=preset,
        )

    def with_short_trials(self) -> "Settings":
        return self._replace(encode=self.encode._replace(effort=self.encode.effort._replace(short_trials=True)))

    def with_colors(self, count: int) -> "Settings":
        return self._replace(fit=self.fit._replace(colors=count))


def settings_for(options: Options) -> Settings:
    preset, perceptual = PRESETS[options.effort], options.space == "perceptual"
    fit = FitSettings(
        *(options.colors, PERCEPTUAL if perceptual else RGB, preset.fit, perceptual),
        *(options.method, options.distance, options.sample, options.seed),
        locked=options.lock,
        given=options.palette,
        inks=options.inks and perceptual and options.euclidean,
        bits=options.bits,
    )
    dither = DitherSettings(
        *(options.dither_pattern, options.dither_strength, preset.refinement),
        plain_rgb=not perceptual,
        given_palette=options.palette is not None,
        inks=fit.inks,
    )
    return Settings(
        decode=DecodeSettings(options.max_pixels, inspect=options.compressing),
        resize=options.resize,
        fit=fit,
        dither=dither if options.dither or options.compressing else None,
        min_area=options.min_area,
        recolor=options.recolor,
        encode=EncodeSettings(marking=Marking(options.compressing, options.in_place)),
        compressing=options.compressing,
        in_place=options.in_place,
        keep=(Keep.EVERYTHING if options.in_place else Keep.METADATA) if options.keep_metadata else Keep.CREDITS,
        preset=preset,
        jobs=options.jobs,
    ).with_preset(preset)


def read_options(given: Mapping[str, object], allowed: Collection[str] = DEFINITIONS) -> Options:
    """`parse_options`, with the colors read and checked against the rest."""
    options = parse_options(given, allowed)
    palette, lock, recolor = (
        None if colors is None else as_palette(colors) for colors in (options.palette, options.lock, options.recolor)
    )
    if palette and recolor and len(recolor) != len(palette):
        raise UsageError(f"`recolor` has {len(recolor):,} colors, but `palette` has {len(palette):,}")
    if palette and len(palette) > (_MOST_CATALOG if options.colors else MAX_COLORS):
        raise UsageError(
            f"`palette` has {len(palette):,} colors, but an image holds {MAX_COLORS}; "
            f"`colors` picks the best of up to {_MOST_CATALOG:,}"
        )
    room = options.colors if isinstance(options.colors, int) else MAX_COLORS
    if lock and len(set(lock.hex)) > room:
        raise UsageError(f"`lock` has {len(set(lock.hex))} colors, more than the {room} of the palette")
    return options._replace(palette=palette, lock=lock, recolor=recolor)
