"""From raters' files to the table. All the raters here are simulated."""

import io
import json
import shutil

import pytest
from hypothesis import given, settings
from rich.console import Console

from live_monitor import opinion
from live_monitor.errors import InputError
from live_monitor.opinion.making import make
from live_monitor.views.opinions import opinions_latex, opinions_markdown, print_opinions, table
from testkit.raters import saved, simulated
from testkit.results import result_of
from tests.fuzz.damage import damaged_bytes, damaged_value, encoded
from tests.opinion.runs import item, rate, run, said

USUAL = {"acme": 2, "zenith": (4, 2, 1), "human": 5}


def scores(runs, *files):
    return opinion.scores(list(runs.values()), list(runs), files)


def means(opinions, scale="naturalness"):
    return {name: score.value for name, score in opinions.scales[scale].scores.items()}


def printed(opinions, width=100):
    print_opinions(opinions, Console(file=(file := io.StringIO()), width=width))
    return file.getvalue()


def edit(path, change):
    sheet = json.loads(path.read_text())
    change(sheet)
    path.write_text(json.dumps(sheet))
    return path


@pytest.fixture
def rated(tmp_path, made, runs):
    return lambda name, given=USUAL, **others: rate(tmp_path / f"{name}.json", made.design, runs, given, **others)


def test_a_folder_of_ratings_becomes_the_table(tmp_path, runs, rated):
    rated("r1"), rated("r2")
    for other in ("notes.txt", "._r1.json"):
        (tmp_path / other).write_text("no ratings")
    opinions = scores(runs, tmp_path)
    found = table(opinions)
    assert found.title == "Listening test: mean opinion scores from 1 to 5, by 2 raters on 6 items"
    assert [[each.heading for each in found.columns], *(list(map(str, row)) for row in found.rows)] == [
        ["System", "Naturalness", "Voice likeness", "Pragmatic fidelity"],
        ["acme", *["2.00 [1.79, 2.21]"] * 3],
        ["zenith", "4.00 [3.79, 4.21]", "2.00 [1.79, 2.21]", "1.00 [1.00, 1.21]"],
        ["Human (hidden)", *["5.00 [4.79, 5.00]"] * 3],
        ["zenith vs acme", "+2.00* [+1.71, +2.29]", "+0.00 [-0.29, +0.29]", "-1.00* [-1.29, -0.71]"],
        ["Agreement", "1.00", "n/a", "1.00"],
    ]
    assert found.notes[:3] == [
        "Naturalness: zenith is better than acme.",
        "Voice likeness: no clear difference.",
        "Pragmatic fidelity: acme is better than zenith.",
    ]
    assert opinion.Opinions.model_validate_json(opinions.model_dump_json()) == opinions
    assert {(each.item, each.system, each.scores["naturalness"]) for each in opinions.ratings} == {
        (f"talk-{at}", *whose) for at in range(6) for whose in [("acme", 2), ("zenith", 4), (None, 5)]
    }


def test_runs_may_be_fewer_reordered_renamed_or_moved(tmp_path, runs, rated):
    file = rated("r1")
    copy = shutil.copytree(runs["zenith"].scored[0].recording.parent, tmp_path / "moved")
    moved = result_of(each.model_copy(update={"recording": copy / each.item.id}) for each in runs["zenith"].scored)
    assert means(scores({"A": moved, "B": runs["acme"]}, file)) == {"A": 4, "B": 2}
    alone = scores({"zenith": moved}, file)
    assert (means(alone), alone.scales["naturalness"].human.value) == ({"zenith": 4}, 5)
    assert "Intervals need 2 raters" in printed(alone)
    shutil.rmtree(copy)
    with pytest.raises(InputError, match="matched to the runs' recordings"):
        scores({"zenith": moved}, file)


def test_a_run_that_raters_did_not_hear_gets_no_score(tmp_path, runs, rated):
    other = run(tmp_path / "other", 6, start_s=0.5)
    redone = result_of([other.scored[0], *runs["zenith"].scored[1:]])
    opinions = scores({"other": other, "acme": runs["acme"], "redone": redone}, rated("r1"))
    assert means(opinions) == {"acme": 2}
    assert "other has no score: it was not in the test." in printed(opinions)
    assert "redone has no score: only 5 of the 6 recordings are those of the test." in printed(opinions)
    with pytest.raises(InputError, match="from a test of other runs"):
        scores({"other": other}, rated("r1"))


def test_a_failed_item_scores_lowest_and_is_nobodys_opinion(tmp_path, human):
    runs = {"a": run(tmp_path / "a", 4, failing=[0, 1, 2]), "b": run(tmp_path / "b", 4, 0.8, failing=[0])}
    design = make(list(runs.values()), list(runs), human, 20, 0).design
    files = [rate(tmp_path / f"{name}.json", design, runs, {"a": 5, "b": 5, "human": 4}) for name in ("r1", "r2")]
    opinions = scores(runs, *files)
    assert means(opinions) == {"a": 2, "b": 4}
    assert opinions.failed == {"a": ["talk-0", "talk-1", "talk-2"], "b": ["talk-0"]}
    assert opinions.scales["naturalness"].agreement is None
    assert "a failed 3 of the test's 4 items" in printed(opinions)
    assert "finished only" not in printed(opinions)
    # The same recordings, with an item that only a later scoring found to have failed.
    assert means(scores({"b": run(tmp_path / "again", 4, 0.8, failing=[0, 1])}, *files)) == {"b": 3}


def test_a_repeat_does_not_stand_in_for_a_failure(tmp_path):
    failed, good = run(tmp_path / "a", 2, failing=[0]).scored
    repeat = item(tmp_path / "a/talk-0#2", 0, said("john", 3), source_id="talk-0")
    runs = {"a": result_of([failed, good, repeat])}
    design = make([runs["a"]], ["a"], {}, 20, 0).design
    assert means(scores(runs, rate(tmp_path / "r.json", design, runs, {"a": 5}))) == {"a": 3}


def test_runs_with_the_same_audio_share_a_clip_and_a_score(tmp_path):
    runs = {"a": run(tmp_path / "a", 2), "later": run(tmp_path / "b", 2, at_s=2)}
    test = make(list(runs.values()), list(runs), {}, 20, 0)
    assert test.clips == 2
    assert means(scores(runs, rate(tmp_path / "r.json", test.design, runs, {"later": 3}))) == {"a": 3, "later": 3}


def test_raters_who_fail_the_check_are_left_out_and_named(runs, rated):
    deaf, lazy = rated("deaf", {"acme": 5, "zenith": 1, "human": 3}), rated("lazy", dict.fromkeys(USUAL, 5))
    opinions = scores(runs, rated("r1"), rated("r2"), deaf, lazy)
    assert means(opinions) == {"acme": 2, "zenith": 4}
    notes = table(opinions).notes
    assert (
        "Rater deaf is left out: gave the hidden human renditions 3.00 for naturalness, and the limit is 3.50." in notes
    )
    assert "Rater lazy is left out: gave the same answer to every question." in notes
    nobody = scores(runs, rated("r1", USUAL | {"human": 2}))
    assert (nobody.scales, printed(nobody).splitlines()[0]) == ({}, "Listening test: no scores, since no rater counts")


def test_with_no_rater_who_counts_there_is_a_note_and_no_table(runs, rated):
    nobody = scores(runs, rated("r1", USUAL | {"human": 2}))
    markdown, latex = opinions_markdown(nobody), opinions_latex(nobody)
    assert "Rater r1 is left out" in markdown and "|" not in markdown
    assert "Rater r1 is left out" in latex and "tabular" not in latex


def test_a_rater_who_finds_everything_bad_still_counts(tmp_path, runs):
    acme = {"acme": runs["acme"]}
    design = make([runs["acme"]], ["acme"], {}, 20, 0).design
    opinions = scores(acme, rate(tmp_path / "r.json", design, acme, {"acme": 1}))
    assert means(opinions) == {"acme": 1}
    assert "1 rater could not be checked" in printed(opinions)


def test_of_an_unfinished_file_only_whole_items_count(made, runs, rated):
    def stop(sheet):
        for trial in made.design.trials[3:]:
            del sheet["answers"][trial.clips[0]]["voice_likeness"]

    unfinished = edit(rated("r2", USUAL | {"acme": 4}), stop)
    opinions = scores(runs, rated("r1"), unfinished, rated("r3", answers={}))
    assert means(opinions) == {"acme": 2.5, "zenith": 4}
    assert "Rater r2 finished only 3 of 6 items." in printed(opinions)
    assert "Rater r3 is left out: finished no item." in printed(opinions)


def test_the_last_file_of_a_sitting_counts_once(runs, rated):
    same = {"rater": "r1", "sitting": "0" * 16}
    early, late = rated("early", revision=54, **same), rated("late", USUAL | {"acme": 3}, revision=72, **same)
    for files in ([early, late, late], [late, early]):
        opinions = scores(runs, *files)
        assert (len(opinions.raters), means(opinions)["acme"]) == (1, 3)


def test_one_rater_cannot_count_twice(runs, rated):
    with pytest.raises(InputError, match=r"Zoë.json and .*again.json are two takes of the test"):
        scores(runs, rated("Zoë"), rated("again", rater=" ZOE\u0308"))
    with pytest.raises(InputError, match="one rater's answers under two names"):
        scores(runs, rated("r1", sitting="0" * 16), rated("r2", sitting="0" * 16))


def test_files_of_two_tests_are_not_mixed(tmp_path, runs, rated):
    other = rate(tmp_path / "r2.json", make(list(runs.values()), list(runs), {}, 2, 1).design, runs, USUAL)
    with pytest.raises(InputError, match=r"r1.json and .*r2.json are from different listening tests"):
        scores(runs, rated("r1"), other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.pop("format"), "is not a file of ratings"),
        (lambda sheet: sheet.update(format="live-monitor ratings 2"), "a later live-monitor"),
        (lambda sheet: sheet.pop("rater"), "damaged: at rater, field required"),
        (lambda sheet: sheet["design"]["trials"].pop(), "its list of clips was changed"),
        (lambda sheet: sheet["answers"].update({"0" * 16: {}}), "a question that the test does not ask"),
        (lambda sheet: next(iter(sheet["answers"].values())).update(speed=3), "a question that the test does not ask"),
        (lambda sheet: next(iter(sheet["answers"].values())).update(naturalness=6), "less than or equal to 5"),
        (lambda sheet: next(iter(sheet["answers"].values())).update(naturalness=True), "a valid integer"),
    ],
)
def test_a_damaged_file_is_refused(runs, rated, change, message):
    with pytest.raises(InputError, match=f"r1.json .*{message}"):
        scores(runs, edit(rated("r1"), change))


def test_what_is_no_whole_file_of_ratings_is_refused(tmp_path, runs, rated):
    with pytest.raises(InputError, match=r"holds no file of ratings"):
        scores(runs, tmp_path)
    with pytest.raises(InputError, match="there is no"):
        scores(runs, tmp_path / "r1.json")
    (file := rated("r1")).write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match="not whole JSON"):
        scores(runs, file)
    file.write_bytes(b" " * 2**23 + b"{}")
    with pytest.raises(InputError, match="not a file of ratings"):
        scores(runs, file)


def test_a_file_that_an_editor_saved_reads_the_same(tmp_path, runs, rated):
    file, edited = rated("r1"), tmp_path / "r1.json.txt"
    edited.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert scores(runs, edited) == scores(runs, file)


def test_any_damage_gives_scores_or_a_message(tmp_path, made, runs):
    whole = saved(made.design, "r1", {clip: {"naturalness": 3} for clip in made.design.trials[0].clips})

    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(damaged_bytes(encoded(whole)) | damaged_value(whole).map(encoded))
    def check(data):
        (tmp_path / "r1.json").write_bytes(data)
        try:
            assert scores(runs, tmp_path).test == made.design.id
        except InputError as error:
            assert "r1.json" in str(error)

    check()


def test_the_terminal_shows_names_as_text_and_cuts_no_figure():
    opinions = simulated({"[red]a\x1b[2J": 2, "b" * 40: 4}, raters=5, items=10, seed=0)
    text = printed(opinions, width=80)
    assert "[red]a\\x1b[2J" in text
    for row in table(opinions).rows:
        assert all(part in text for cell in row[1:] for part in str(cell).split(" ", 1))
