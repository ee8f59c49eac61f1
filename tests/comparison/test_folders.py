"""The folder of a run of several systems stands for their runs."""

import json

import pytest

from live_monitor.api import named_runs
from live_monitor.errors import InputError
from live_monitor.running.folder import runs_in
from testkit.recordings import write_recording
from testkit.speech import Script, silence
from tests.comparison.runs import steady


def record(run, second):
    return write_recording(run / "a", silence(0.1), Script([]), ended_s=0.1, created=f"2026-01-01T10:00:{second}+00:00")


def test_the_system_that_was_played_first_comes_first(tmp_path):
    record(tmp_path / "old", 10), record(tmp_path / "new", 20)
    (tmp_path / "notes").mkdir()
    assert runs_in(tmp_path) == [tmp_path / "old", tmp_path / "new"]


def test_one_run_stands_for_itself_whatever_else_it_holds(tmp_path):
    recording = record(tmp_path, 20)
    record(tmp_path / "failed.attempts", 10)
    for path in (tmp_path, recording, recording / "header.json", tmp_path / "absent"):
        assert runs_in(path) == [path]


def test_translations_and_logs_are_not_taken_for_a_run_that_lies_among_them(tmp_path):
    record(tmp_path / "old", 10)
    assert list(named_runs(tmp_path, None, {"test_set": tmp_path / "set.jsonl"}).values()) == [tmp_path]
    (tmp_path / "instances.log").touch()
    assert list(named_runs(tmp_path, None, {}).values()) == [tmp_path]


def test_a_system_whose_turn_never_came_is_not_passed_over(command, save, tmp_path):
    save({"out/a": steady(1), "out/b": steady(2)})
    (tmp_path / "out/c").mkdir()
    (tmp_path / "out/c/plan.json").write_text('{"items": 10}')
    with pytest.raises(InputError, match=r"out.c holds no recording"):
        command("out")


def test_compare_takes_the_folder_as_it_takes_its_runs(command, save):
    runs = save({"out/a": steady(1), "out/b": steady(2)})
    status, printed, _ = command("out", "--json")
    assert (status, printed) == command(*runs, "--json")[:2]
    assert json.loads(printed)["verdict"].startswith("a is faster than b by 1.00 s")


@pytest.mark.parametrize("options", [["--fail-on-worse"], ["--name", "x", "--name", "y"]])
def test_what_depends_on_the_order_needs_each_run_given(command, save, options):
    save({"out/a": steady(1), "out/b": steady(2)})
    with pytest.raises(InputError, match=rf"{options[0]} depends on the order .* out.a out.b$"):
        command("out", *options)
