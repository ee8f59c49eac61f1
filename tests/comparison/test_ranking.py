import json

import numpy as np
import pytest

from live_monitor.comparison import Ranking, compare, rank
from live_monitor.comparison.naming import anonymous_names, hidden_names
from live_monitor.errors import InputError
from testkit.results import clip, result_of
from testkit.trials import TRUE_RANKS, entrants
from tests.comparison.runs import DOUBTFUL, TEXT, steady


def scoring(comets, lag_s=2.0):
    return result_of(clip(f"c{at}", lag_s, metrics={"asr_comet": each}) for at, each in enumerate(comets))


def ranked(runs, **options):
    return rank(list(runs.values()), list(runs), **options)


def places(ranking):
    return [[(each.name, each.rank) for each in regime.standings] for regime in ranking.regimes]


def test_ten_simulated_systems_come_out_in_their_three_tiers():
    results, names = entrants(np.random.default_rng(0), 100)
    ranking = rank(results[::-1], names[::-1])
    assert dict(places(ranking)[0]) == dict(zip(names, TRUE_RANKS, strict=True))
    assert ranking.comparisons == 45 and Ranking.model_validate_json(ranking.to_json()) == ranking


def test_a_gap_that_parts_two_systems_does_not_part_one_from_many():
    runs = {"best": scoring(0.6 + 0.11 * np.array([-1, 1] * 5)), "a": scoring([0.5] * 10)}
    assert places(ranked(runs, quality="asr_comet")) == [[("best", 1), ("a", 2)]]
    many = ranked(runs | dict.fromkeys("bcd", runs["a"]), quality="asr_comet")
    assert {place for _, place in places(many)[0]} == {1}


def test_a_system_that_is_close_to_two_others_keeps_them_in_one_rank():
    runs = {"a": scoring([0.6] * 10), "b": scoring([0.35, 0.75] * 5), "c": scoring([0.5] * 10)}
    [regime] = ranked(runs, quality="asr_comet").regimes
    assert [(each.rank, each.beats) for each in regime.standings] == [(1, ["c"]), (1, []), (1, [])]


def test_regimes_part_the_systems_and_the_pareto_front_crosses_them():
    figures = {"quick": (0.3, 1), "edge": (0.6, 2), "beaten": (0.5, 3), "good": (0.8, 3.5), "late": (0.7, 9)}
    runs = {name: scoring([comet] * 6, lag_s) for name, (comet, lag_s) in figures.items()}
    ranking = ranked(runs, quality="asr_comet", regimes=[4, 2])
    assert places(ranking) == [[("edge", 1), ("quick", 2)], [("good", 1), ("beaten", 2)], [("late", 1)]]
    assert [each.label for each in ranking.regimes] == ["LAAL up to 2 s", "LAAL over 2 s, up to 4 s", "LAAL over 4 s"]
    assert {each.name for _, group in ranking.groups() for each in group if each.pareto} == {"quick", "edge", "good"}


def test_with_no_references_the_fastest_is_first_and_a_near_limit_is_warned_of():
    ranking = ranked({"slow": steady(1.945), "fast": steady(1)}, regimes=[2])
    assert places(ranking) == [[("fast", 1), ("slow", 2)]] and ranking.verdict.startswith("First by LAAL: fast")
    assert "of slow is 1.99, and its interval holds the limit of 2" in ranking.warnings[0]


def test_failing_doubting_or_leaving_out_items_wins_no_rank():
    runs = {
        "a": steady(2),
        "b": steady(3),
        "fails": steady(1, odd=[8, 9]),
        "odd": steady(1, odd=[0], verdict=DOUBTFUL),
        "skips": steady(1, 7),
        "more": steady(4, 15),
    }
    ranking = ranked(runs)
    assert (places(ranking), ranking.items) == ([[("a", 1), ("b", 2), ("more", 3)]], 10)
    assert [(each.name, each.reason) for each in ranking.unranked] == [
        ("fails", "failed 2 of 10 items"),
        ("odd", "has doubtful figures"),
        ("skips", "failed or lacks 3 of 10 items"),
    ]
    assert ranking.metrics["laal_s"].values[0].value == pytest.approx(2.045)


def test_an_item_that_is_left_out_is_an_empty_translation():
    ranking = ranked({"all": steady(2, 25, reference=TEXT), "skips": steady(2, 24, reference=TEXT)})
    whole, short = (each.value for each in ranking.metrics["asr_bleu"].values)
    assert (whole, short) == (100, pytest.approx(100 * np.exp(1 - 25 / 24))) and not ranking.unranked


@pytest.mark.parametrize("third", [{"odd": range(7)}, {"count": 3}, {"said": ""}])
def test_one_systems_failures_do_not_shrink_the_comparison_of_two_others(third):
    two = [steady(2), steady(2.5)]
    alone, beside = (compare(runs, "abc"[: len(runs)]).metrics["laal_s"] for runs in (two, [*two, steady(1, **third)]))
    assert (beside.differences[1], beside.values[:2]) == (alone.differences[1], alone.values)
    assert beside.differences[1].items == 10


def test_a_run_that_fails_more_is_not_called_as_fast():
    assert compare([steady(2), steady(2, odd=[0, 1])], "ab").metrics["laal_s"].differences[1].verdict == "unknown"


def test_systems_are_lettered_past_z_and_their_runs_numbered():
    names = anonymous_names(703)
    assert names[:2] + names[25:28] + names[-1:] == [f"System {each}" for each in ("A", "B", "Z", "AA", "AB", "AAA")]
    assert hidden_names(["x@fast", "y", "x@slow", "z@1"]) == ["System A@1", "System B", "System A@2", "System C"]


@pytest.mark.parametrize("options", [[], ["--rank"]])
def test_anonymising_hides_names_in_every_format(command, save, tmp_path, options):
    session = {"session": '{"voice":"acme-ann"}'}
    runs = {
        "acme-one": steady(2, 3, reference=TEXT, signature=session | {"network": "acme-net"}),
        "acme-two": steady(1, 3, reference=TEXT, odd=[0], signature=session),
    }
    save(runs)
    assert "wss://acme" in command(*runs, *options)[2]
    for form in ("terminal", "json", "markdown", "latex"):
        more = ["--figure", "f.svg"] if form == "json" else []
        _, printed, errors = command(*runs, *options, "--anonymise", "--format", form, *more)
        assert "System B" in printed and "differ in network" in errors and "acme" not in printed + errors
    assert "acme" not in (drawn := (tmp_path / "f.svg").read_text()) and "System B" in drawn


def test_the_command_prints_one_table(command, save):
    runs = save({"slow": steady(3.005), "fast": steady(1.005), "fails": steady(1, odd=[0])})
    lines = command(*runs, "--rank", "--regime", 2)[1].splitlines()
    assert [line.split()[:3] for line in lines[3:9:2]] == [
        ["LAAL", "up", "to"],
        ["LAAL", "over", "2"],
        ["Not", "ranked"],
    ]
    assert (
        lines[4].split()[:3] == ["1", "fast", "1.05"] and "fails is not ranked, since it failed 1 of 10 items." in lines
    )
    assert json.loads(command(*runs, "--rank", "--json")[1])["regimes"][0]["standings"][1]["rank"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--regime 2", "Add --rank"),
        ("--rank --regime nan", "--regime cannot be nan"),
        ("--rank --fail-on-worse", "needs a baseline"),
        ("--quality asr_bleu", "are for --rank and --figure"),
        ("--rank --quality bleu", "Give --quality one of: laal_s"),
        ("--rank --quality mine", "which way mine is better"),
        ("--figure f.png", "ends in .svg or .pdf"),
        ("--figure nowhere/f.svg", "there is no folder"),
        ("--figure f.svg", "needs references"),
    ],
)
def test_bad_usage_is_explained(command, save, options, message):
    runs = save({name: steady(2, 2, metrics={"mine": 1}) for name in "ab"})
    with pytest.raises(InputError, match=message):
        command(*runs, *options.split())
