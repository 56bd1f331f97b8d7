"""The searches for a score and a size, on made-up encoders whose right answer is known."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from colorquant.compression import search, smooth_search, stepped_search
from colorquant.compression.encoder import Candidate, Dial
from colorquant.compression.goal import Quality
from colorquant.settings.presets import PRESETS

BUDGET = PRESETS["normal"].search
BOTH = pytest.mark.parametrize("for_score", [smooth_search.for_score, stepped_search.for_score])


class MadeUp:
    """Its loss is a given function of the setting, and its file shrinks as the setting's square root."""

    dial = Dial(lowest=1, typical=30, highest=10_000)

    def __init__(self, loss, cap=10_000, worst_frame=0, strain=lambda setting: 0):
        self.loss, self._cap, self._worst_frame, self._strain = loss, cap, worst_frame, strain
        self.tried, self.coded = [], []

    def cap(self, aim):
        return self._cap

    def start(self, aim):
        return 30

    def at(self, setting):
        def encode():
            self.coded.append(setting)
            return bytes(size_at(setting))

        self.tried.append(setting)
        score = 100 - self.loss(setting)
        return Candidate(score, score - self._worst_frame, None, encode, self._strain(setting))


def size_at(setting):
    return round(100_000 / math.sqrt(setting))


def power_law(factor, power):
    return lambda setting: factor * (setting / 30) ** power


@BOTH
@given(st.floats(8, 25), st.floats(0.45, 0.9), st.integers(50, 90))
def test_a_power_law_is_met_closely_in_a_few_trials_and_nothing_is_coded(for_score, factor, power, aim):
    encoder = MadeUp(power_law(factor, power))
    assert aim <= for_score(encoder, None, Quality(0, aim), BUDGET).score <= aim + 3.3
    assert len(encoder.tried) <= 6 and not encoder.coded


@BOTH
@given(st.integers(0, 10_000), st.integers(40, 95))
def test_an_erratic_loss_still_reaches_the_aim(for_score, seed, aim):
    encoder = MadeUp(lambda setting: 2 * setting**0.6 * (1 + 0.3 * math.sin(seed * setting)))
    assert for_score(encoder, None, Quality(0, aim), BUDGET).score >= aim and len(encoder.tried) <= 10


@BOTH
def test_the_worst_frame_meets_the_minimum(for_score):
    result = for_score(MadeUp(power_law(15, 0.6), worst_frame=20), None, Quality(70, 80), BUDGET)
    assert 70 <= result.worst <= 72


@BOTH
def test_an_aim_out_of_reach_gets_nearly_the_best(for_score):
    encoder = MadeUp(lambda setting: math.hypot(20, setting / 5))
    assert 79 <= for_score(encoder, None, Quality(0, 90), BUDGET).score <= 80


@pytest.mark.parametrize(("search", "sample_loss"), [(smooth_search, 25 / 1.1), (stepped_search, 25)])
def test_a_good_sample_leaves_one_trial_on_the_whole_picture(search, sample_loss):
    encoder = MadeUp(power_law(25, 0.6))
    result = search.for_score(encoder, MadeUp(power_law(sample_loss, 0.6)), Quality(0, 85), BUDGET)
    assert 85 <= result.score <= 86.1 and len(encoder.tried) == 1


@given(st.floats(32, 150))
def test_a_smooth_dial_stops_near_the_limit_on_local_damage(limit):
    encoder = MadeUp(power_law(2, 0.6), strain=lambda setting: (setting / limit) ** 2)
    assert 0.6 <= smooth_search.for_score(encoder, None, Quality(0, 70), BUDGET).strain <= 1.01
    assert len(encoder.tried) <= 2


def test_a_smooth_dial_turns_back_from_a_cliff_in_local_damage():
    encoder = MadeUp(power_law(1, 0.6), strain=lambda setting: 0 if setting < 40 else 20)
    assert smooth_search.for_score(encoder, None, Quality(0, 85), BUDGET).strain == 0


def test_a_plateau_at_a_high_setting_is_not_taken_for_the_best_there_is():
    encoder = MadeUp(lambda setting: 16 if setting > 40 else 14)
    sample = MadeUp(power_law(5, 0.6))
    assert smooth_search.for_score(encoder, sample, Quality(0, 85), BUDGET).size < size_at(2)


def test_a_stepped_dial_stops_at_its_cap():
    result = stepped_search.for_score(MadeUp(power_law(2, 0.6), cap=50), None, Quality(0, 70), BUDGET)
    assert result.size == size_at(50)


@given(st.floats(5, 200))
def test_a_stepped_dial_ends_on_the_good_side_of_a_cliff(cliff):
    encoder = MadeUp(lambda setting: 12 if setting < cliff else 30)
    assert stepped_search.for_score(encoder, None, Quality(0, 85), BUDGET).score == 88


@given(st.integers(1_100, 99_000))
def test_a_size_is_met_and_used(size):
    assert 0.95 * size <= search.for_size(MadeUp(power_law(15, 0.6)), size, BUDGET).size <= size


def test_a_size_out_of_reach_gets_the_smallest():
    assert search.for_size(MadeUp(power_law(15, 0.6)), 10, BUDGET).size == size_at(10_000)


@given(st.integers(12_000, 40_000), st.sampled_from([1, 2, 3]))
def test_a_budget_is_used_on_a_dial_with_plateaus(max_size, plateau):
    class Stepped(MadeUp):
        def at(self, setting):
            return super().at(max(setting // plateau * plateau, 1))

    assert 0.75 * max_size <= search.for_size(Stepped(power_law(15, 0.6)), max_size, BUDGET).size <= max_size
