"""The rules that decide between keeping, exact and lossy coding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from colorquant.compression.decision import Facts, decide
from colorquant.compression.goal import Goal, Quality

USUAL, EXACT = Goal(Quality(70, 85)), Goal(Quality(100, 100))
FILE = Facts(keepable_size=1000)


@pytest.mark.parametrize(
    ("facts", "goal", "action", "words"),
    [
        (FILE, USUAL, "lossy", ""),
        (FILE, EXACT, "same samples", ""),
        (FILE._replace(pages=2), USUAL._replace(recompress=True), "keep", "2 images"),
        (Facts(misfit="no alpha"), USUAL, "refuse", "no alpha"),
        (FILE._replace(had_lossy_pass=True), USUAL, "keep", "already compressed"),
        (FILE._replace(had_lossy_pass=True), USUAL._replace(max_size=999), "lossy", ""),
        (FILE._replace(uncopyable="a signature"), USUAL, "lossy", ""),
        (FILE._replace(uncopyable="a signature", in_place=True), EXACT, "keep", "a signature"),
        (FILE._replace(lost_range="16 bits", in_place=True), USUAL, "keep", "16 bits"),
        (FILE._replace(lost_range="16 bits", in_place=True), EXACT, "same samples", ""),
        (FILE._replace(must_stay_exact="a nine-patch"), USUAL._replace(recompress=True), "same samples", "nine-patch"),
        (FILE._replace(data_kind="labels"), USUAL, "same pixels", "labels"),
        (FILE._replace(data_kind="labels", too_many_colors=True), USUAL, "lossy", ""),
        (Facts(invisible_content="depths"), USUAL, "lossy", "depths"),
        (Facts(must_stay_exact="a nine-patch", resized=True), USUAL, "lossy", "nine-patch"),
        (Facts(data_kind="labels", exact_format=False), USUAL, "lossy", "a lossy format"),
        (Facts(data_kind_before_resize="labels", resized=True), USUAL, "lossy", "`resize`"),
        (Facts(data_kind_before_resize="labels", resized=True, in_place=True), USUAL, "refuse", "labels"),
    ],
)
def test_each_rule_gives_its_action_and_reason(facts, goal, action, words):
    decision = decide(facts, goal)
    assert decision.action == action and words in decision.reason


TEXTS = {
    name: st.sampled_from(["", "it"])
    for name in ("uncopyable", "lost_range", "invisible_content", "must_stay_exact", "data_kind")
}
FACTS = st.builds(Facts, st.sampled_from([None, 1000]), *[st.booleans()] * 3, st.integers(1, 2), **TEXTS)


@given(FACTS, st.sampled_from([USUAL, EXACT]))
def test_only_a_file_is_kept_and_nothing_uncopyable_is_replaced(facts, goal):
    action = decide(facts, goal).action
    assert action != "keep" or facts.keepable_size
    assert action in ("keep", "refuse") or not (facts.in_place and facts.uncopyable)
    assert action not in ("lossy", "same pixels") or not goal.exact
