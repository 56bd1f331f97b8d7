"""Decide from a source's facts and the goal whether it is kept, refused, coded exactly or coded with loss."""

from typing import Literal, NamedTuple

from colorquant.compression.goal import Goal
from colorquant.errors import KeepReason

WOULD_LOSE = "would lose data"
ALREADY_COMPRESSED = KeepReason.of("already compressed")


class Facts(NamedTuple):
    """What is known of a source, and of the job, before any coding."""

    file_size: int | None = None  # None unless the file has the format and the size that are asked for
    in_place: bool = False
    resized: bool = False
    exact_format: bool = True  # the format to write can code any picture without loss
    pages: int = 1
    had_lossy_pass: bool = False  # by its marker
    over_ceiling: bool = False  # has more colors than the goal allows
    misfit: str | None = None  # what the format to write cannot hold
    uncopyable: str = ""  # what the file holds that a new one cannot, such as a signature or a gain map
    narrowed: str = ""  # how its colors would lose range: more than 8 bits, or colors outside sRGB
    unseen: str = ""  # what it is for, if that does not show, as with a depth map
    fixed_form: str = ""  # why every sample must stay, as in a nine-patch
    data: str = ""  # what kind of data its values seem to be, such as labels
    few_colors: bool = False  # so that a loss would gain little, and each may mean something
    blended_data: str = ""  # the same of a source before it was resized


class Decision(NamedTuple):
    """ "strict" keeps every sample, and "exact" every visible pixel. The reason for "lossy" is a warning."""

    action: Literal["keep", "refuse", "strict", "exact", "lossy"]
    reason: str = ""


def decide(facts: Facts, goal: Goal) -> Decision:
    """The first rule that applies."""
    keepable = facts.file_size is not None
    if facts.pages > 1 and keepable:
        return Decision("keep", KeepReason.of(WOULD_LOSE, f"only one of its {facts.pages} images would be left"))
    if facts.misfit:
        return (
            Decision("keep", KeepReason.of(WOULD_LOSE, facts.misfit)) if keepable else Decision("refuse", facts.misfit)
        )
    if not goal.recompress and (keepable or facts.in_place) and (lost := _data_that_would_be_lost(facts, goal)):
        reason = KeepReason.of(WOULD_LOSE, f"it has {lost}; `recompress` does it anyway")
        return Decision("keep" if keepable else "refuse", reason)
    meets_goal = facts.file_size is not None and goal.fits(facts.file_size) and not facts.over_ceiling
    if facts.had_lossy_pass and meets_goal and not goal.recompress:
        return Decision("keep", ALREADY_COMPRESSED)
    if goal.exact or (facts.fixed_form and not facts.resized):
        return Decision("strict", facts.fixed_form or "it")
    if goal.recompress or facts.over_ceiling:  # to ask for fewer colors is to call it a picture
        return Decision("lossy")
    if facts.data and (keepable or facts.exact_format):
        return Decision("exact", f"without `recompress`, what looks like {facts.data}")
    if facts.few_colors and facts.exact_format and not facts.resized:
        return Decision("exact", "without `recompress`, a picture of so few colors")
    if data := facts.data or facts.blended_data:
        cause = "`resize`" if facts.blended_data else "a lossy format"
        return Decision("lossy", f"it may be {data}, whose values {cause} blends")
    return Decision("lossy")


def _data_that_would_be_lost(facts: Facts, goal: Goal) -> str:
    """A copy leaves its source whole, so only what is unseen counts there. In place, all does."""
    by_coding = "" if goal.exact and not facts.resized else facts.unseen or facts.narrowed * facts.in_place
    if not facts.in_place:
        return by_coding
    by_resizing = facts.fixed_form or facts.blended_data or f"{facts.pages} images" * (facts.pages > 1)
    return facts.uncopyable or by_coding or (f"the form of {by_resizing}" if facts.resized and by_resizing else "")
