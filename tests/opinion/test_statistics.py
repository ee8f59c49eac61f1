"""Intervals and agreement against published values, and their error rates with simulated raters."""

import numpy as np
import pytest

from live_monitor.metrics.statistics import t_quantile
from live_monitor.opinion.scoring import krippendorff_alpha, mean_and_margin
from testkit.raters import HUMAN, Spreads, differences, simulated

_ = np.nan
# From Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): four observers and twelve units.
KRIPPENDORFF = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
    [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
]
# From Shrout and Fleiss (1979): four judges and six targets.
SHROUT_FLEISS = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]


def test_agreement_is_that_of_the_published_example():
    assert krippendorff_alpha(np.array(KRIPPENDORFF)) == pytest.approx(0.849, abs=0.0005)


@pytest.mark.parametrize("table", [[[1, 2, 3]], [[3, 3], [3, 3]], [[1, _], [_, 2]]])
def test_agreement_needs_two_ratings_of_something_and_some_variety(table):
    assert krippendorff_alpha(np.array(table, float)) is None


@pytest.mark.parametrize(
    ("freedom", "risk", "value"),
    [(1, 0.05, 12.706), (2, 0.05, 4.303), (9, 0.01, 3.250), (19, 0.001, 3.883), (1, 0.001, 636.619), (120, 0.05, 1.98)],
)
def test_t_is_that_of_the_tables(freedom, risk, value):
    assert t_quantile(freedom, risk) == pytest.approx(value, rel=2e-4)


def test_the_margin_follows_from_the_published_mean_squares():
    judges, targets = 32.49, 11.24
    margin = ((3.182**2 * judges + 2.571**2 * targets) / 24) ** 0.5
    assert mean_and_margin(np.array(SHROUT_FLEISS, float)) == pytest.approx((127 / 24, margin), abs=0.002)


def test_an_item_that_fewer_raters_reached_weighs_the_same():
    assert mean_and_margin(np.array([[1, 5], [_, 5], [_, 5]]))[0] == pytest.approx(3)


@pytest.mark.parametrize("table", [np.eye(1, 30), np.eye(30, 4), np.array([[1, 2, 3, 4, 5], [1, _, _, _, _]])])
def test_one_rater_or_four_items_give_no_interval(table):
    assert mean_and_margin(table)[1] is None


def test_unanimous_raters_do_not_give_an_exact_score():
    assert mean_and_margin(np.full((2, 5), 4.0)) == pytest.approx((4, 2.776 / 120**0.5), abs=0.001)


def test_a_planted_difference_is_found_and_no_other():
    opinions = simulated({"a": 2.25, "b": 3.75, "c": 2.25, HUMAN: 4.5}, raters=12, items=30, seed=0)
    found = {(each.system, each.baseline, each.verdict) for each in differences(opinions)}
    assert found == {("b", "a", "better"), ("c", "a", "noise"), ("c", "b", "worse")}


@pytest.mark.parametrize(
    "case",
    [{"spreads": Spreads(taste=0.8, luck=0.1)}, {"spreads": Spreads(taste=0.1, luck=1)}, {"unfinished": 3}],
    ids=["raters differ", "items differ", "unfinished"],
)
def test_equal_systems_are_called_different_at_most_one_time_in_twenty(case):
    tests = [simulated({"a": 3, "b": 3}, raters=6, items=8, seed=seed, **case) for seed in range(80)]
    assert sum(any(each.verdict != "noise" for each in differences(test)) for test in tests) <= 4


def test_the_check_catches_a_careless_rater_and_gives_way_to_poor_renditions():
    alike = Spreads(rater=0.1, taste=0.1)
    raters = simulated({"a": 3, HUMAN: 4.6}, raters=8, items=30, seed=0, spreads=alike, careless=1).raters
    assert [bool(rater.left_out) for rater in raters] == [True] + [False] * 7
    poor = simulated({"a": 3, HUMAN: 3.3}, raters=8, items=30, seed=0, spreads=alike)
    assert min(rater.check for rater in poor.raters) < 3.5
    assert not any(rater.left_out for rater in poor.raters)
