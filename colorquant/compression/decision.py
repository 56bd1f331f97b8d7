"""Decide from a source's facts and the goal whether it is kept, refused, coded exactly or coded with loss."""

from typing import Literal, NamedTuple

from colorquant.compression.goal import Goal
from colorquant.errors import KeepReason

WOULD_LOSE = "would lose data"
ALREADY_COMPRESSED = KeepReason.of("already compressed")


class Facts(NamedTuple):
    """What is known of a source, and of the job, before any coding."""

    keepable_size: int | None = None  # of the file; None unless it has the format and the size that are asked for
    in_place: bool = False
    resized: bool = False
    exact_format: bool = True  # the format to write can code any picture without loss
    pages: int = 1
    had_lossy_pass: bool = False  # by its marker
    too_many_colors: bool = False  # more than the goal allows
    few_colors: bool = False  # up to 32, so that a loss would gain little, and a program may read them as labels
    # The rest are phrases for a message, and are empty where they do not apply.
    misfit: str | None = None  # what the format to write cannot hold
    uncopyable: str = ""  # what the file holds that a new one cannot, such as a signature or a gain map
    lost_range: str = ""  # more than 8 bits, or colors outside sRGB
    invisible_content: str = ""  # a depth map's measurements, or a picture under transparent pixels
    must_stay_exact: str = ""  # what it is, if every sample must stay, as in a nine-patch
    data_kind: str = ""  # what its values seem to be, such as labels
    data_kind_before_resize: str = ""


class Decision(NamedTuple):
    # "same samples" is lossless under alpha 0 and beyond 8 bits too, and "same pixels" for all that is visible.
    action: Literal["keep", "refuse", "same samples", "same pixels", "lossy"]
    # A KeepReason for "keep", an error for "refuse", a warning for "lossy", and otherwise what has to stay exact.
    reason: str = ""


def decide(facts: Facts, goal: Goal) -> Decision:
    """The first rule that applies."""
    keepable = facts.keepable_size is not None
    if facts.pages > 1 and keepable:
        return Decision("keep", KeepReason.of(WOULD_LOSE, f"only one of its {facts.pages} images would be left"))
    if facts.misfit:
        return (
            Decision("keep", KeepReason.of(WOULD_LOSE, facts.misfit)) if keepable else Decision("refuse", facts.misfit)
        )
    if not goal.recompress and (keepable or facts.in_place) and (lost := _data_that_would_be_lost(facts, goal)):
        reason = KeepReason.of(WOULD_LOSE, f"it has {lost}; `recompress` does it anyway")
        return Decision("keep" if keepable else "refuse", reason)
    meets_goal = facts.keepable_size is not None and goal.fits(facts.keepable_size) and not facts.too_many_colors
    if facts.had_lossy_pass and meets_goal and not goal.recompress:
        return Decision("keep", ALREADY_COMPRESSED)
    if goal.exact or (facts.must_stay_exact and not facts.resized):
        return Decision("same samples", facts.must_stay_exact or "the picture")
    if goal.recompress or facts.too_many_colors:  # to ask for fewer colors is to call it a picture
        return Decision("lossy")
    if facts.data_kind and (keepable or facts.exact_format):
        return Decision("same pixels", f"without `recompress`, what looks like {facts.data_kind}")
    if facts.few_colors and facts.exact_format and not facts.resized:
        return Decision("same pixels", "without `recompress`, a picture of so few colors")
    if kind := facts.data_kind or facts.data_kind_before_resize or facts.must_stay_exact:
        return Decision(
            "lossy", f"it may be {kind}, whose values {'`resize`' if facts.resized else 'a lossy format'} blends"
        )
    if facts.invisible_content:
        return Decision("lossy", f"it has {facts.invisible_content}, which this copy does not keep")
    return Decision("lossy")


def _data_that_would_be_lost(facts: Facts, goal: Goal) -> str:
    """A copy leaves its source whole, so only what is unseen counts there. In place, all does."""
    by_coding = ""
    if facts.resized or not goal.exact:
        by_coding = facts.invisible_content or (facts.lost_range if facts.in_place else "")
    if not facts.in_place:
        return by_coding
    pages = f"{facts.pages} images" if facts.pages > 1 else ""
    by_resizing = facts.must_stay_exact or facts.data_kind_before_resize or pages
    return facts.uncopyable or by_coding or (f"the form of {by_resizing}" if facts.resized and by_resizing else "")
