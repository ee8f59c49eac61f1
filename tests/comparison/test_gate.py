import json
from collections import Counter

import numpy as np
import pytest

from live_monitor.comparison import compare, gate, verdict
from live_monitor.comparison.estimates import surviving
from live_monitor.errors import InputError
from live_monitor.metrics.statistics import beyond_t
from live_monitor.views.comparisons import markdown
from testkit.results import clip, result_of, talk
from testkit.trials import material, played
from tests.comparison.runs import DOUBTFUL, TEXT, repeated, steady


def judged(old, new, metrics=()):
    found = gate(compare([old, new], ["old", "new"]), metrics)
    return found.outcome, " ".join(found.statements)


def run(lags_s):
    return result_of(clip(f"c{at}", lag_s) for at, lag_s in enumerate(lags_s))


@pytest.mark.parametrize(
    ("t", "freedom", "p"), [(2.776, 4, 0.05), (4.032, 5, 0.01), (4.781, 9, 0.001), (1.984, 100, 0.05), (0, 7, 1)]
)
def test_the_tails_of_t_are_those_of_the_tables(t, freedom, p):
    assert beyond_t(t, freedom) == pytest.approx(p, rel=0.002)


def test_holms_correction_eases_with_each_step_and_stops_at_the_first_miss():
    assert surviving({"a": 0.012, "b": 0.016, "c": 0.03, "d": 0.031}) == {"a", "b"}


def test_equal_systems_pass_95_times_in_100_and_200_ms_fails():
    generator, equal, slower = np.random.default_rng(0), Counter(), Counter()
    for trial in range(100):
        clips = material(generator, 12)
        old = played(generator, clips, words=False)
        equal[judged(old, played(generator, clips, words=False))[0]] += 1
        if trial < 10:
            slower[judged(old, played(generator, clips, 2.2, words=False))[0]] += 1
    assert equal["passed"] >= 95 and slower == {"worse": 10}


def test_a_change_that_is_clear_alone_may_be_chance_among_several_figures():
    changes_s = 0.1 + 0.125 * np.array([-1, 1] * 5)
    comparison = compare([run([2] * 10), run(2 + changes_s), run([2] * 10)], "abc")
    assert comparison.metrics["laal_s"].differences[1].verdict == "worse"
    assert gate(comparison).outcome == "passed"
    assert judged(run([2] * 10), run(2 + changes_s))[0] == "worse"


@pytest.mark.parametrize(
    ("old", "new", "outcome", "words"),
    [
        (lambda: steady(2), lambda: steady(2.06), "worse", "new is worse than old in LAAL by 0.06 s"),
        (lambda: steady(2), lambda: steady(2.02), "passed", "At worst it has lost 0.02 s in LAAL"),
        (lambda: steady(2), lambda: steady(1), "passed", "no regression"),
        (lambda: steady(2, 1), lambda: steady(2, 1), "unknown", "only 1 item"),
        (lambda: steady(2, 4), lambda: steady(4, 4), "unknown", "looks worse than old in LAAL by 2.00 s"),
        (lambda: run([3] * 5), lambda: run([2, 4.5, 2.5, 4, 3.5]), "unknown", "vary too much"),
        (lambda: run([3] * 5), lambda: run([2, 6, 2.5, 7, 3.5]), "unknown", "looks worse"),
        (lambda: repeated([2, 2.1] * 3), lambda: repeated([2.1, 2] * 3), "passed", "no regression"),
        (lambda: repeated([2, 2.05] * 3), lambda: repeated([2.25, 2.2] * 3), "worse", "by 0.20 s"),
        (lambda: steady(2, 30), lambda: steady(1, 30, odd=[0]), "worse", "new failed 1 of 30 items, and old 0"),
        (lambda: steady(2), lambda: steady(2, said=""), "worse", "new failed 10 of 10"),
        (lambda: steady(2, said=""), lambda: steady(2, said=""), "unknown", "old failed every item"),
        (lambda: steady(2, odd=[0, 1]), lambda: steady(2), "passed", "no regression"),
        (lambda: steady(2, odd=[0, 1]), lambda: steady(3), "worse", "by 1.00 s"),
        (lambda: steady(2), lambda: steady(1, odd=[0], verdict=DOUBTFUL), "unknown", "of new are doubtful"),
        (lambda: steady(2, odd=[0], verdict=DOUBTFUL), lambda: steady(2), "unknown", "of old are doubtful"),
        (lambda: steady(2), lambda: steady(2, 8), "unknown", "new lacks 2 items"),
        (lambda: steady(2), lambda: steady(2).model_copy(update={"unplayed": 3}), "unknown", "was stopped"),
        (lambda: steady(2, reference=TEXT), lambda: steady(2), "unknown", "new has no ASR-BLEU"),
        (lambda: steady(2), lambda: steady(2, reference=TEXT), "passed", "no regression"),
        (lambda: steady(2, reference=TEXT), lambda: steady(1, 10, "some words", TEXT), "worse", "ASR-chrF"),
    ],
)
def test_only_a_sound_run_with_enough_data_passes(old, new, outcome, words):
    found, statement = judged(old(), new())
    assert found == outcome and words in statement


def test_one_talk_is_judged_by_its_sentences_but_a_late_end_is_not_overlooked():
    quiet = dict.fromkeys(["lag_p50_s", "lag_p90_s", "asr_bleu", "asr_chrf"])

    def one(end_s):
        return result_of([talk("t", [2] * 30, metrics=quiet | {"end_offset_s": end_s})])

    assert judged(one(2), one(2))[0] == "passed" and "too little to judge End Offset" in judged(one(2), one(2))[1]
    assert judged(one(2), one(9))[0] == "unknown"


def test_a_plain_loss_of_quality_on_few_items_does_not_pass():
    def half_said(count):
        return result_of(
            clip(f"c{at}", 2, "some more" if at < count else TEXT, TEXT, metrics={"laal_s": 2, "yaal_s": 2})
            for at in range(5)
        )

    outcome, statement = judged(half_said(0), half_said(2))
    assert outcome == "unknown" and "looks worse than old in ASR-chrF" in statement


def test_a_delay_that_is_counted_in_words_is_judged_and_said_in_words():
    old, new = (steady(2, timed=False, metrics={"laal_s": None, "yaal_s": None, "laal_words": k}) for k in (3, 5))
    comparison = compare([old, new], ["old", "new"])
    assert comparison.verdict.startswith("old is faster than new by 2.00 words") and "| 5.00 |" in markdown(comparison)
    assert gate(comparison).outcome == "worse"


def test_only_the_metrics_that_are_named_are_judged():
    old, new = steady(2, reference=TEXT, metrics={"mine": 1}), steady(3, reference=TEXT, metrics={"mine": 1})
    assert judged(old, new, ["asr_bleu"])[0] == "passed"
    with pytest.raises(InputError, match="neither way is better"):
        judged(old, new, ["mine"])


def test_the_command_exits_with_1_unless_the_gate_is_passed(command, save):
    save({"old": steady(2), "same": steady(2), "slow": steady(2.2), "short": steady(2, 3)})
    for new, status, word in (("same", 0, "PASSED"), ("slow", 1, "WORSE"), ("short", 1, "CANNOT TELL")):
        found, _, errors = command("old", new, "--fail-on-worse")
        assert found == status and errors.splitlines()[-1].startswith(word)
    status, printed, _ = command("old", "slow", "--fail-on-worse", "--json")
    assert (status, json.loads(printed)["gate"]["outcome"]) == (1, "worse")
    status, printed, _ = command("old", "slow")
    assert status == 0 and printed.startswith("old is faster than slow by 0.20 s")


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        (
            lambda: [steady(2.505), steady(1.005)],
            "b is faster than a by 1.50 s: it is 1.05 s behind the speaker against 2.55 s.",
        ),
        (
            lambda: [run([1, 2] * 4), run([2.1, 1.1] * 4)],
            "No clear difference in speed shows between a and b, at 1.50 s and 1.60 s behind the speaker.",
        ),
        (
            lambda: [steady(1, 1), steady(1, 1)],
            "a and b were both 1.00 s behind the speaker, "
            "but 1 item cannot rule out chance (that takes 5 items or repeats).",
        ),
        (
            lambda: [steady(1, 1), steady(2.5, 1)],
            "a was ahead of b by 1.50 s, 1.00 s behind the speaker against 2.50 s, "
            "but 1 item cannot rule out chance (that takes 5 items or repeats).",
        ),
        (
            lambda: [steady(3.005), steady(1.005), steady(2.005), steady(0.5, odd=[0, 1])],
            "b is the fastest, ahead of c by 1.00 s: it is 1.05 s behind the speaker against 2.05 s; "
            "d failed 2 of 10 items and is left out.",
        ),
        (
            lambda: [run([9, 8] * 4), run([1, 2] * 4), run([2.1, 1.1] * 4)],
            "No clear difference in speed shows between b and c, at 1.50 s and 1.60 s behind the speaker; "
            "a is 7.00 s slower.",
        ),
        (
            lambda: [steady(2.005, reference=TEXT), steady(1.005, 10, "some words that were sung", TEXT)],
            "b is faster than a by 1.00 s: it is 1.05 s behind the speaker against 2.05 s; a translates better than b.",
        ),
        (lambda: [steady(2), steady(1, odd=[0])], "No system can be called faster, since b failed 1 of 10 items."),
        (
            lambda: [steady(2), steady(1, odd=[0], verdict=DOUBTFUL)],
            "No system can be called faster, since b has doubtful figures.",
        ),
    ],
)
def test_the_verdict_is_one_plain_sentence(runs, sentence):
    results = runs()
    names = "abcd"[: len(results)]
    assert verdict(results, names) == sentence
