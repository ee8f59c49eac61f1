"""A run that delivers less is never called faster, ranked above or passed."""

import numpy as np
import pytest

from live_monitor.comparison import compare, gate, intervals, rank, verdict
from live_monitor.comparison.estimates import combiner
from live_monitor.comparison.pairing import without_words
from live_monitor.evidence import Added
from live_monitor.metrics import budgets
from testkit.results import result_of
from testkit.trials import accounted, material, played
from tests.comparison.runs import FAILED

# Items, and the words of each: a test set, a talk with blocks, a few clips, and too little for any interval.
SHAPES = [(12, 18), (1, 900), (5, 18), (3, 18), (1, 90)]
UNKNOWN = {"delivered_share": None}
UNLINKED = UNKNOWN | {"linked_share": None}


def run(lag_s, lost=lambda item, word: False, shape=(12, 18), **others):
    items, words = shape
    lags_s = ([None if lost(item, word) else lag_s for word in range(words)] for item in range(items))
    return result_of(accounted(f"c{item}", each, **others) for item, each in enumerate(lags_s))


def a_third(_, word):
    return word % 18 >= 12


def judged(old, new, metrics=()):
    found = gate(compare([old, new], ["old", "new"]), metrics)
    return found.outcome, " ".join(found.statements)


def translating(result, share):
    """With a reference, of which this share is said."""
    words = [f"word{at}" for at in range(10)]
    pair = " ".join(words[: round(10 * share)]), " ".join(words)
    metrics = {"asr_bleu": 0, "asr_chrf": 0}
    scored = (each.with_item(metrics=each.item.metrics.model_copy(update=metrics)) for each in result.scored)
    return result_of(each.model_copy(update={"pairs": {"asr": [pair]}}) for each in scored)


@pytest.mark.parametrize("shape", SHAPES)
def test_leaving_out_a_third_wins_nothing(shape):
    whole, short = run(2.4, shape=shape), run(2, a_third, shape)
    for results, names in (([whole, short], "AB"), ([short, whole], "BA")):
        found = compare(results, names)
        assert found.verdict == verdict(results, names) == "B is 0.40 s sooner than A, but delivers 33% less."
        assert found.metrics["word_lag_s"].differences[1].verdict == "unknown"
        assert [found.contends("word_lag_s", names.index(name)) for name in "AB"] == [True, False]
        [regime] = rank(results, names).regimes
        assert [(each.name, each.rank) for each in regime.standings] == [("A", 1), ("B", 2)]
    for metrics in ((), ["word_lag_s"]):
        outcome, statement = judged(whole, short, metrics)
        assert outcome == ("worse" if shape in SHAPES[:3] else "unknown") and "new delivers 33% less" in statement


@pytest.mark.parametrize(
    ("lag_s", "sentence", "statement"),
    [
        (2, "B is 0.40 s sooner than A, but", "B is 0.40 s sooner than A in Word lag, but delivers 33% less."),
        (2.4, "B is no sooner than A, and", "B is level with A in Word lag, but delivers 33% less."),
        (3, "against 3.00 s; B delivers 33% less than A.", "B is worse than A in Word lag by 0.60 s."),
    ],
)
def test_it_can_only_be_called_slower(lag_s, sentence, statement):
    found = compare([run(2.4), run(lag_s, a_third)], "AB")
    assert sentence in found.verdict and found.metrics["word_lag_s"].differences[1].statement == statement


def test_the_others_are_still_compared():
    first, second = compare([run(3), run(1, a_third), run(2)], "ABC").clauses
    assert first.startswith("C is faster than A by 1.00 s") and second.startswith("B is 2.00 s sooner than A, but")


def test_two_that_condense_alike_are_compared_by_speed():
    assert verdict([run(3, a_third), run(2, a_third)], "AB").startswith("B is faster than A by 1.00 s")
    assert judged(run(3, a_third), run(2, a_third))[0] == "passed"


def test_one_phrase_in_a_few_clips_is_noise():
    assert judged(run(2, shape=(5, 12)), run(2, lambda item, word: item == 0 and word > 4, (5, 12)))[0] == "passed"


def test_a_loss_in_one_place_counts_though_its_interval_holds_zero():
    old, new = run(3, shape=(1, 900)), run(2, lambda _, word: word >= 780, (1, 900))
    assert compare([old, new], "AB").metrics["delivered_share"].differences[1].verdict == "noise"
    assert "but delivers 13% less" in verdict([old, new], "AB") and judged(old, new)[0] == "unknown"


def test_the_baseline_s_failures_do_not_hide_what_a_run_leaves_out():
    failed = [accounted(f"c{at}", [None] * 18, verdict=FAILED) for at in range(4)]
    assert judged(result_of([*failed, *run(2).scored[4:]]), run(2, a_third))[0] == "worse"


@pytest.mark.parametrize(
    ("old", "new", "outcome", "words"),
    [
        (lambda: run(2, metrics=UNKNOWN), lambda: run(2), "passed", "no regression"),
        (lambda: run(2, metrics=UNKNOWN), lambda: run(3), "worse", "Word lag by 1.00 s"),
        (lambda: run(2, a_third, metrics=UNKNOWN), lambda: run(2, a_third), "passed", "no regression"),
        (lambda: run(2, metrics=UNKNOWN), lambda: run(1, a_third), "unknown", "33% fewer words linked"),
        (lambda: run(2, metrics=UNKNOWN), lambda: run(1, a_third, metrics=UNKNOWN), "unknown", "fewer words linked"),
        (lambda: run(2, metrics=UNLINKED), lambda: run(2), "passed", "no regression"),
        (lambda: run(2, metrics=UNLINKED), lambda: run(1, a_third), "unknown", "new misses 33% of what is said"),
        (lambda: run(2), lambda: run(1, metrics=UNKNOWN), "unknown", "new has no Delivered"),
        (
            lambda: run(2),
            lambda: result_of([*run(1).scored[:6], *run(1, metrics=UNKNOWN).scored[6:]]),
            "unknown",
            "is not known for 6 items",
        ),
    ],
)
def test_an_old_baseline_gates_and_no_run_escapes_by_having_no_figure(old, new, outcome, words):
    found, statement = judged(old(), new())
    assert found == outcome and words in statement


def test_a_run_with_no_figure_is_not_faster_for_linking_fewer_words():
    assert "but seems to deliver less" in verdict([run(2), run(1, a_third, metrics=UNKNOWN)], "AB")


def test_a_ranking_by_quality_neither_puts_it_above_nor_on_the_front():
    results = [translating(run(1, a_third), 1), translating(run(2), 0.8), translating(run(1.5), 0.5)]
    found = rank(results, "ABC")
    standings = [(each.name, each.rank, each.pareto) for each in found.regimes[0].standings]
    assert standings == [("B", 1, True), ("C", 2, True), ("A", 3, False)]
    assert found.verdict.endswith("A delivers 33% less than B.")


def test_a_little_less_and_a_better_translation_is_a_tie():
    found = rank([translating(run(1, lambda _, word: word == 0), 1), translating(run(2), 0.5)], "AB")
    assert [(each.name, each.rank) for each in found.regimes[0].standings] == [("B", 1), ("A", 1)]


@pytest.mark.parametrize("shape", SHAPES)
def test_being_15_s_late_for_two_words_in_five_does_not_pass(shape):
    items, words = shape
    lags_s = [2] * (words - 2 * words // 5) + [17] * (2 * words // 5)
    outcome, statement = judged(run(2, shape=shape), result_of(accounted(f"c{at}", lags_s) for at in range(items)))
    assert outcome != "passed" and "Word lag at p90 by 15.00 s" in statement


def test_equal_systems_that_miss_phrases_by_chance_pass():
    generator = np.random.default_rng(0)
    sets = (material(generator, 10) for _ in range(30))
    assert sum(judged(played(generator, each), played(generator, each))[0] == "passed" for each in sets) >= 28


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_the_pooled_shares_have_intervals_with_or_without_the_words(shape):
    added = [Added(start_s=0, end_s=1, text="", words=(0, shape[1] // 6), kind="added")]
    result = run(2, a_third, shape, said="word " * shape[1], added=added, metrics={"added_share": 1 / 6})
    for each in (result, without_words(result)):
        found = intervals(each, ["delivered_share", "added_share"]).values()
        assert [one.value for one in found] == pytest.approx([2 / 3, 1 / 6], abs=1e-6)
        assert all(one.low <= one.value <= one.high for one in found)
    limits = budgets.parse(["delivered_share>=90%", "added_share<0.2", "min(delivered_share)>0.6"])
    values = [budgets.value_of(each, result.items, result.summary) for each in limits]
    assert [budgets.judged(*each).met for each in zip(limits, values, strict=True)] == [False, True, True]


@pytest.mark.parametrize("count", [1, 2, 9, 10, 200])
def test_a_resampled_quantile_is_that_of_the_values_drawn(count):
    generator = np.random.default_rng(count)
    values, unit_of, drawn = generator.normal(size=count), np.arange(count) % 7, generator.integers(4, size=(50, 7))
    drawn[:, 0] += 1
    found = combiner("word_lag_p90_s", "en")(values[:, np.newaxis], unit_of, np.ones(count), 7)(drawn.astype(float))
    assert found == pytest.approx([np.quantile(np.repeat(values, each[unit_of]), 0.9) for each in drawn])
