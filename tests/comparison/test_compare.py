import json
import math
import re
from statistics import fmean, stdev

import numpy as np
import pytest
import sacrebleu
from markdown_it import MarkdownIt
from rich.console import Console

from live_monitor.comparison import Comparison, compare, intervals
from live_monitor.comparison.naming import run_names
from live_monitor.errors import InputError
from live_monitor.metrics.statistics import t_quantile
from live_monitor.result import Verdict
from live_monitor.views.comparisons import latex, markdown, print_comparison
from testkit.command import live_monitor
from testkit.recordings import write_recording
from testkit.results import clip, garbled, linked, result_of, sentence, simulated, talk
from testkit.speech import Script

AWKWARD = "[red]a|b_*c* <i>&amp; \\input{x} 5% $y$ #1 ~^ --\x1b[2J"


def run(lags_s, **others):
    return result_of(clip(f"c{index}", lag_s, **others) for index, lag_s in enumerate(lags_s))


def paired(a, b):
    return compare([a, b], ["a", "b"])


def change(a, b, metric="laal_s"):
    return paired(a, b).metrics[metric].differences[1]


def terminal(comparison):
    console = Console(width=80)
    with console.capture() as captured:
        print_comparison(comparison, console)
    return captured.get()


def wandering(generator, count, carry):
    """Lags that carry over from one sentence to the next, as a backlog does."""
    lags_s = [generator.normal(0, 0.3)]
    while len(lags_s) < count:
        lags_s.append(carry * lags_s[-1] + generator.normal(0, 0.3 * math.sqrt(1 - carry**2)))
    return [2 + lag_s for lag_s in lags_s]


@pytest.fixture(scope="module")
def two():
    return simulated(30, 1), simulated(30, 2, lag_s=2.2, errors=0.05)


def test_every_figure_of_the_summary_lies_in_its_interval(two):
    found, summary = intervals(two[0]), two[0].summary
    assert list(found) == ["laal_s", "asr_bleu", "asr_chrf", "yaal_s"]
    for name, interval in found.items():
        assert interval.low < interval.value == summary[name] < interval.high
    assert found == intervals(result_of(reversed(two[0].scored)))


@pytest.mark.parametrize(("count", "t"), [(5, 2.776), (10, 2.262), (30, 2.045), (200, 1.972)])
def test_the_interval_of_a_mean_is_about_students(count, t):
    lags_s = np.random.default_rng(count).normal(2, 0.3, count).tolist()
    interval = intervals(run(lags_s))["laal_s"]
    assert t_quantile(count - 1, 0.05) == pytest.approx(t, abs=0.0015)
    assert interval.high - interval.low == pytest.approx(2 * t * stdev(lags_s) / math.sqrt(count), rel=0.08)


def test_the_interval_of_bleu_is_that_of_sacrebleus_own_bootstrap():
    result = simulated(200, 1)
    hypotheses, references = zip(*(each.pairs["asr"][0] for each in result.scored), strict=True)
    theirs = sacrebleu.BLEU().corpus_score(hypotheses, [references], n_bootstrap=4000)
    ours = intervals(result)["asr_bleu"]
    assert ours.value == pytest.approx(theirs.score, abs=1e-5)
    assert (ours.high - ours.low) / 2 == pytest.approx(theirs._ci, rel=0.1)


@pytest.mark.slow
def test_equal_systems_are_seldom_called_different_and_200_ms_is_found():
    generator = np.random.default_rng(0)
    false_alarms = found = 0
    for _ in range(100):
        own_s = generator.uniform(1, 3, 30)
        runs = [run(own_s + shift_s + generator.normal(0, 0.1, 30)) for shift_s in (0, 0, 0.2)]
        _, equal, slower = compare(runs, ["a", "b", "c"]).metrics["laal_s"].differences
        false_alarms += equal.significant
        found += slower.verdict == "worse"
    assert false_alarms <= 10 and found >= 90


def test_a_comparison_gives_the_summaries_figures_and_says_which_is_better(two):
    comparison = paired(*two)
    for name, row in comparison.metrics.items():
        assert [each.value for each in row.values] == pytest.approx([run.summary[name] for run in two], abs=2e-6)
        assert row.differences[1].value == pytest.approx(row.values[1].value - row.values[0].value, abs=2e-6)
    laal, bleu = (comparison.metrics[name].differences[1] for name in ("laal_s", "asr_bleu"))
    assert (laal.verdict, bleu.verdict) == ("worse", "better") and laal.low < 0.2 < laal.high
    assert laal.statement == f"b is worse than a in LAAL by {laal.value:.2f} s."
    assert not comparison.warnings
    assert Comparison.model_validate_json(comparison.to_json()).model_dump() == comparison.model_dump()


def test_a_figure_that_the_items_do_not_give_gets_no_interval(two):
    summary = two[0].summary.model_copy(update={"laal_s": 5.0})
    interval = intervals(two[0].model_copy(update={"summary": summary}))["laal_s"]
    assert (interval.value, interval.low) == (5, None)


def test_a_run_does_not_differ_from_itself(two):
    for row in paired(two[0], two[0]).metrics.values():
        difference = row.differences[1]
        assert (difference.low, difference.high, difference.verdict) == (0, 0, "noise")


def test_nothing_is_told_from_four_items():
    difference = change(run([1, 2, 3, 4]), run([2, 3, 4, 5]))
    assert (difference.value, difference.low, difference.verdict) == (1, None, "unknown")
    assert "only 4 items" in difference.statement


def test_repeats_are_resampled_with_their_source():
    lags_s = [1.0, 1.4, 2.1, 2.2, 2.9, 3.0]
    repeated = result_of(
        clip(f"c{i}-{k}", lag_s, source_id=f"c{i}") for k in range(5) for i, lag_s in enumerate(lags_s)
    )
    assert intervals(repeated) == intervals(run(lags_s))
    comparison = paired(run(lags_s), repeated)
    assert (comparison.shared_items, comparison.metrics["laal_s"].differences[1].high) == (6, 0)


def test_uneven_repeats_of_a_hard_item_make_no_difference():
    once = run([1, 1, 1, 1, 1, 4])
    more = result_of([*once.scored, *(clip(f"again-{k}", 4, source_id="c5") for k in range(5))])
    assert more.summary.laal_s > once.summary.laal_s + 1
    assert change(once, more).value == 0


def test_failing_the_slow_items_wins_no_latency_and_costs_bleu():
    text = "some words that were said"
    whole = [clip(f"c{index}", 1 + index / 4, text, text) for index in range(12)]
    failing = [*whole[:6], *(clip(f"c{index}", said="", reference=text) for index in range(6, 11))]
    comparison = paired(result_of(whole), result_of(failing))
    laal, bleu = comparison.metrics["laal_s"], comparison.metrics["asr_bleu"]
    assert (comparison.shared_items, laal.items, laal.differences[1].value) == (11, 6, 0)
    assert (bleu.items, bleu.differences[1].verdict) == (11, "worse")
    assert (comparison.runs[1].failed, comparison.runs[1].missing) == (["c6", "c7", "c8", "c9", "c10"], ["c11"])
    assert "b: 11 items, 5 failed, 1 missing" in terminal(comparison)
    assert [warning.split(" (")[0] for warning in comparison.warnings] == ["b failed 5 items", "b lacks 1 item"]


@pytest.mark.parametrize(
    ("other", "warning"),
    [
        (
            {"signature": {"new": "x", "other": "y"}},
            "differ in new (unset in a, x in b); other (unset in a, y in b).",
        ),
        ({"trusted": False}, "in b, the instrument's own timing was not trusted for 2 items (c0, c1)"),
        ({"duration_s": 9}, "the sources' lengths differ"),
        ({"reference": "another text"}, "the references differ"),
        ({"ended_by": "error"}, "b failed 2 items"),
    ],
)
def test_whatever_else_could_explain_a_difference_is_warned_of(other, warning):
    [found] = paired(run([1, 2], reference="a text"), run([1, 2], **{"reference": "a text"} | other)).warnings
    assert warning in found


def test_a_run_with_no_value_does_not_spoil_the_others():
    comparison = compare([run([1] * 6), run([1] * 6, said=""), run([2] * 6)], ["a", "mute", "c"])
    row = comparison.metrics["laal_s"]
    assert (row.values[1], row.differences[1], row.differences[2].value) == (None, None, 1)
    assert "mute has no LAAL: no speech was heard" in terminal(comparison)
    assert "mute & -- " in latex(comparison)


def test_a_custom_metric_is_compared_with_no_side_taken():
    a, b = (result_of(clip(f"c{i}", metrics={"my_score": i / 10 + more}) for i in range(8)) for more in (0, 0.5))
    assert intervals(a)["my_score"].low < 0.35 < intervals(a)["my_score"].high
    assert change(a, b, "my_score").verdict == "higher"
    assert "my\\_score" in latex(paired(a, b))
    assert paired(a, run([2] * 8)).metrics["my_score"].not_measured == {"b": "it was not asked for"}


def test_sentences_are_pooled_once_a_group_and_not_from_an_item_without_the_metric():
    first = talk("t1", [1, 3, 3, None, *[2] * 16], groups=[0, 1, 1, *range(2, 19)])
    second = talk("t2", [1.5, 4, 2.5, 3.5] * 3)
    unmeasured = talk("t3", [9] * 8, metrics=dict.fromkeys(["long_yaal_s", "lag_p50_s", "lag_p90_s", "coverage"]))
    result = result_of([first, second, unmeasured])
    pooled = [1, 3, *[2] * 16, *[1.5, 4, 2.5, 3.5] * 3]
    expected = {
        "long_yaal_s": fmean(pooled),
        "lag_p50_s": 2,
        "lag_p90_s": np.percentile(pooled, 90),
        "coverage": 31 / 32,
    }
    rows, found = paired(result, result).metrics, intervals(result)
    for name, value in expected.items():
        assert rows[name].values[0].value == pytest.approx(value, abs=1e-6)
        assert (found[name].low, found[name].unit) == (rows[name].values[0].low, "blocks")
    assert found["coverage"].low < 31 / 32 < found["coverage"].high <= 1
    assert (found["laal_s"].low, found["laal_s"].units) == (None, 3)


@pytest.mark.slow
def test_one_talk_is_resampled_in_blocks_because_lag_carries_over():
    generator, ours, independent = np.random.default_rng(0), 0, 0
    quiet = dict.fromkeys(["stream_laal_s", "lag_p50_s", "lag_p90_s", "coverage", "asr_bleu", "asr_chrf"])
    for _ in range(40):
        lags_s = np.array([wandering(generator, 100, 0.7) for _ in "ab"])
        a, b = (result_of([talk("t", each.tolist(), references=[""] * 100, metrics=quiet)]) for each in lags_s)
        ours += change(a, b, "long_yaal_s").significant
        differences_s = lags_s[1] - lags_s[0]
        independent += abs(differences_s.mean()) > 2 * differences_s.std() / 10
    assert ours <= 7 and independent >= 12


def test_one_talk_is_enough_to_find_a_clear_difference_and_many_are_resampled_whole():
    generator = np.random.default_rng(0)
    references = [sentence(generator) for _ in range(40)]
    a = talk("t", wandering(generator, 40, 0.5), references, references)
    said = [garbled(generator, text, 0.3) for text in references]
    b = talk("t", [lag_s + 1 for lag_s in wandering(generator, 40, 0.5)], said, references)
    comparison = paired(result_of([a]), result_of([b]))
    assert {comparison.metrics[name].differences[1].verdict for name in ("lag_p50_s", "asr_bleu")} == {"worse"}
    assert "these talks only" in " ".join(terminal(comparison).split())
    many = intervals(result_of(talk(f"t{index}", [2 + index / 10] * 8) for index in range(10)))["long_yaal_s"]
    assert (many.unit, many.units) == ("items", 10)


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="no item is in all the runs: a has 'c0', b has 'other'"):
        paired(run([1]), result_of([clip("other")]))


def test_runs_are_named_by_the_least_that_tells_them_apart():
    paths = ["x/base/fr", "x/small/fr/", "runs/v1.2", "runs/../runs/v1.2", "v1.2 (2)"]
    names = run_names(paths)
    assert names[:4] == ["base/fr", "small/fr", "v1.2", "v1.2 (2)"] and len(set(names)) == 5


def test_the_table_fits_80_columns_and_names_stay_text(two):
    text = terminal(compare(two, ["a-rather-long-name-for-a-run", AWKWARD]))
    assert max(map(len, text.splitlines())) <= 80 and "…" not in text
    assert "\x1b" not in text and "[red]a|b_*c*" in text
    assert re.search(r"^LAAL \(s\) +[\d.]+ +[\d.]+ +\+0\.\d\d +\[\+0\.\d\d, \+0\.\d\d\] +30 +worse", text, re.MULTILINE)


def test_a_small_difference_is_shown_with_enough_digits_to_see():
    assert "+0.003  [+0.003, +0.003]" in terminal(paired(run([1] * 5), run([1.003] * 5)))


def test_markdown_renders_as_a_table_with_names_as_text(two):
    tokens = MarkdownIt().enable("table").parse(markdown(compare(two, ["1. a", AWKWARD])))
    kinds = [token.type for token in tokens]
    assert (kinds.count("th_open"), kinds.count("td_open"), kinds.count("ordered_list_open")) == (7, 28, 0)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert AWKWARD.replace("\x1b", "\\x1b") in [child.content for child in inline]


@pytest.mark.slow
def test_the_command_compares_recordings(tmp_path, source):
    for name, at_s in (("fast", 1), ("slow", 1.5)):
        for index in range(5):
            script = Script(((at_s + index / 10, "Good morning to you all."),))
            write_recording(tmp_path / name / f"c{index}", source, script, ended_s=3, reference="Good morning to you.")
    done = live_monitor("compare", "fast", "slow", "--json", "--show", "laal_s", cwd=tmp_path)
    found = json.loads(done.stdout)
    assert (done.returncode, [run["name"] for run in found["runs"]]) == (0, ["fast", "slow"])
    [row] = found["metrics"].values()
    assert row["differences"][1]["verdict"] == "worse"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["."], "two runs or more"),
        ([".", "nowhere"], "there is no nowhere"),
        ([".", ".", "--name", "one"], "2 different names"),
        ([".", ".", "--json", "--format", "latex"], "Give one of them"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, arguments, message):
    done = live_monitor("compare", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and message in done.stderr


def test_word_lag_is_pooled_over_words_and_a_talk_is_resampled_in_blocks_of_them():
    clips = result_of([linked("a", [1.0] * 30), linked("b", [5.0, 5.0, None, None])])
    assert (clips.summary.word_lag_s, clips.summary.linked_share) == (1, pytest.approx(32 / 34))

    noise = np.random.default_rng(0).normal(0, 0.3, (2, 1000))
    talks = [result_of([linked("talk", (lag_s + each).tolist())]) for lag_s, each in zip((2, 2.5), noise, strict=True)]
    [_, difference] = compare(talks, ["a", "b"]).metrics["word_lag_s"].differences
    assert (difference.verdict, difference.unit) == ("worse", "blocks") and difference.low < 0.5 < difference.high


def test_a_run_is_not_the_faster_for_failing_items_or_for_a_doubtful_figure():
    slow, fast = run([3 + at / 100 for at in range(12)]), [clip(f"c{at}", 1) for at in range(12)]
    assert change(slow, result_of(fast)).verdict == "better"
    for state, words in (("failed", "failed 17%"), ("doubtful", "doubtful")):
        verdict = Verdict(state=state, cause="sample_rate", reason="The rate is odd.")
        troubled = result_of([*fast[:10], *(clip(f"c{at}", 1, verdict=verdict) for at in (10, 11))])
        for pair in ((slow, troubled), (troubled, slow)):
            assert change(*pair).verdict == "unknown" and words in change(*pair).statement
        assert "The rate is odd." in paired(slow, troubled).warnings[0]


def test_a_call_that_broke_off_stays_out_of_the_latency_and_is_an_empty_translation():
    text = "one two three four"
    summary = result_of([clip("a", 3, reference=text), clip("b", 1, reference=text, ended_by="error")]).summary
    assert (summary.laal_s, summary.scored, summary.failed_by_cause) == (3, 1, {"error": 1}) and summary.asr_chrf < 60
