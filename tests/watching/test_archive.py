"""The folder of a watch: what --keep removes, and what a restart carries on with."""

import json
import shutil
from math import inf

import pytest

from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.item import Input
from live_monitor.watching.archive import Archive, check
from testkit.recordings import write_recording
from testkit.speech import Script, silence
from testkit.watching import alert


def record(path, index):
    write_recording(path, silence(0.1), Script(), ended_s=0.1, index=index)


def begin(archive):
    item = archive.numbered(Input("talk", "talk", "talk", inf, Annotations(), folder_name="talk"))
    record(archive.folder / item.folder_name, item.index)
    return item.folder_name


def make_calls(archive, kinds, spared=()):
    """A letter for each: c is a call, ! one that an alert names, and - an attempt that never connects."""
    for kind in kinds:
        name = begin(archive)
        if kind != "-":
            archive.connected(name)
        if kind == "!":
            archive.alerted(name)
        archive.prune(name, spared)


def numbers(folder):
    return [int(path.name[:6]) for path in sorted(folder.glob("0*"))]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("kinds", "keep", "left"),
    [
        ("ccc---", None, [1, 2, 3, 4, 5, 6]),
        ("ccccc", 2, [4, 5]),
        ("ccc---", 3, [2, 3, 6]),
        ("ccc---", 1, [6]),
        ("c!cccc", 1, [2, 6]),
        ("!!!ccc", 2, [2, 3, 5, 6]),
    ],
)
def test_keep_leaves_the_last_calls_and_those_that_alerts_name(kinds, keep, left, restarts, tmp_path):
    for part in kinds if restarts else [kinds]:
        make_calls(Archive(tmp_path, keep), part)
    assert numbers(tmp_path) == numbers(tmp_path / ".own") == left


def test_the_recording_of_an_alert_stays_while_that_is_firing(tmp_path):
    make_calls(archive := Archive(tmp_path, 1), "!!!", spared=["000001-talk"])
    assert numbers(tmp_path) == [1, 3]
    make_calls(archive, "c")
    assert numbers(tmp_path) == [3, 4]


def test_the_call_in_which_a_watch_was_killed_is_removed_in_its_turn(tmp_path):
    begin(Archive(tmp_path, 1))
    make_calls(Archive(tmp_path, 1), "c")
    assert numbers(tmp_path) == [2]


def test_keep_removes_nothing_that_a_watch_did_not_record_there(tmp_path):
    folder = tmp_path / "watch"
    record(folder / "000001-of-another", 1)
    make_calls(Archive(folder, None), "ccccc")
    shutil.copytree(folder / "000002-talk", folder / "000002-talk-copy")
    (folder / "000003-talk").rename(folder / "000003-odd")
    (folder / "000004-talk").rename(tmp_path / "moved")
    (folder / "000004-talk").symlink_to(tmp_path / "moved")
    shutil.rmtree(folder / "000005-talk")
    (folder / "000005-talk/notes").mkdir(parents=True)
    shutil.rmtree(folder / "000006-talk")
    record(folder / "000006-talk", 0)
    before = set(tmp_path.rglob("*/*"))
    make_calls(Archive(folder, 1), "c")
    gone = {path.relative_to(folder).parts[0] for path in before - set(tmp_path.rglob("*/*"))}
    assert gone == {"000002-talk", ".own"}


def test_a_restart_needs_no_log_and_a_new_disk_counts_as_empty(tmp_path):
    (tmp_path / "lost+found").mkdir()
    check(tmp_path)
    make_calls(Archive(tmp_path, 1), "c")
    check(tmp_path)
    shutil.rmtree(tmp_path / "000001-talk")
    assert begin(Archive(tmp_path, 1)) == "000002-talk"


def test_alerts_are_numbered_on_after_a_restart_even_from_a_torn_log(tmp_path):
    archive = Archive(tmp_path, None)
    assert archive.last_alert_id() == 0
    for number in (1, 2, 1):
        archive.write(alert(number))
    with (tmp_path / "alerts.jsonl").open("ab") as file:
        file.write(b'{"type": "al\xff')
    assert Archive(tmp_path, None).last_alert_id() == 2


def test_a_log_that_cannot_be_written_is_one_warning_and_is_taken_up_again(tmp_path, caplog):
    archive = Archive(tmp_path, None)
    (blocked := tmp_path / "alerts.jsonl").mkdir()
    archive.write(alert(1))
    archive.write(alert(2))
    blocked.rmdir()
    archive.write(alert(3))
    assert len(caplog.records) == 1
    assert [json.loads(line)["id"] for line in blocked.read_text().splitlines()] == [1, 2, 3]
    assert len((tmp_path / "watch.jsonl").read_text().splitlines()) == 3
