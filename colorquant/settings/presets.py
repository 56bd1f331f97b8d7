"""What each effort means for every stage."""

from typing import NamedTuple

from colorquant.cluster.settings import FitBudget, Schedule
from colorquant.codecs.frames import CoderEffort
from colorquant.codecs.source import Draft
from colorquant.remap.settings import MatchDepth, Refinement


class SearchBudget(NamedTuple):
    """How long compression looks for the smallest good file."""

    trials: int  # on the whole picture; more only while none is good enough
    tolerance: float  # how far above the aim is near enough
    sample_pixels: int  # of the strips on which the dial is tried first
    exhaustive: bool = False  # also try what seldom pays


class Preset(NamedTuple):
    fit: FitBudget
    rgb_fit: FitBudget  # the eye stops seeing gains long before the squared error does, so plain RGB gets longer
    swatch_fit: FitBudget  # for extracting
    # For extracting. Decoding a JPEG at a smaller size averages fine texture away, and shares drift from
    # those of the full picture; so that is for large ones. Leaving pixels out does no such harm.
    draft: Draft | None
    refinement: Refinement
    match_depth: MatchDepth
    graphic_match_depth: MatchDepth  # their repeats are few and exact, so a shallower search finds them
    search: SearchBudget
    coder: CoderEffort


_BEST_FIT = FitBudget((200_000, 1000), (16_000, 256), Schedule(40, 5e-4, swap_rounds=16), shortcuts=False)

PRESETS = {
    "fast": Preset(
        fit=FitBudget((12_000, 80), (2_000, 24), Schedule(6, 8e-3, swap_rounds=0)),
        rgb_fit=FitBudget((12_000, 100), (2_000, 32), Schedule(8, 5e-3, swap_rounds=0)),
        swatch_fit=FitBudget((2_000, 80), (400, 24), Schedule(6, 8e-3, swap_rounds=0)),
        draft=Draft(decoded_pixels=1 << 14, kept_pixels=1 << 14),
        refinement=Refinement(),
        match_depth=MatchDepth(same_color=4, same_four=4),
        graphic_match_depth=MatchDepth(same_color=4, same_four=4),
        search=SearchBudget(trials=1, tolerance=3.0, sample_pixels=40_000),
        coder=CoderEffort(
            6,
            7,
            by_size=False,
            try_filters=False,
            webp_method=1,
            webp_effort=20,
            photo_webp_effort=20,
            avif_speed=9,
        ),
    ),
    "normal": Preset(
        fit=FitBudget((24_000, 150), (4_000, 64), Schedule(10, 4e-3, swap_rounds=3), most_colors=112),
        rgb_fit=FitBudget((48_000, 500), (4_000, 128), Schedule(24, 1e-3, swap_rounds=8)),
        swatch_fit=FitBudget((8_000, 150), (200, 32), Schedule(10, 4e-3, swap_rounds=1)),
        draft=Draft(decoded_pixels=900_000, kept_pixels=40_000),
        refinement=Refinement(thumbnail_pixels=60_000, refits=(0, 0)),
        match_depth=MatchDepth(same_color=32, same_four=8),
        graphic_match_depth=MatchDepth(same_color=4, same_four=4),
        search=SearchBudget(trials=2, tolerance=1.1, sample_pixels=60_000),
        coder=CoderEffort(),
    ),
    "best": Preset(
        fit=_BEST_FIT,
        rgb_fit=FitBudget((400_000, 1000), (16_000, 400), Schedule(60, 2e-4, swap_rounds=40), shortcuts=False),
        swatch_fit=_BEST_FIT,
        draft=None,
        refinement=Refinement(thumbnail_pixels=420_000, refits=(0, 0, 0, 2, 2), sweeps=3),
        match_depth=MatchDepth(same_color=224, same_four=24),
        graphic_match_depth=MatchDepth(same_color=88, same_four=32),
        search=SearchBudget(5, tolerance=0.15, sample_pixels=120_000, exhaustive=True),
        coder=CoderEffort(
            10,
            12,
            by_size=False,
            webp_method=5,
            webp_effort=90,
            photo_webp_effort=90,
            lossy_webp_method=6,
            avif_speed=6,
        ),
    ),
}
