"""What ends a run or a watch, on a terminal of 80 columns."""

import io
import os
from pathlib import Path

import pytest
from rich.console import Console

from live_monitor.result import Verdict
from live_monitor.scoring.results import over_items
from live_monitor.views.terminal.summary import item_table, print_summary
from live_monitor.views.terminal.watch import WatchView
from live_monitor.views.text import wrapped
from live_monitor.watching.watch_events import Ended
from testkit.results import clip
from tests.comparison.runs import TEXT, steady

LONG = "watching ws://127.0.0.1:8765, and recording all of its calls to the folder runs/my-long-watch from now on"


def terminal():
    return Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None, _environ={"TERM": "xterm"})


def summary_of(result):
    print_summary(result, console := terminal())
    return console.file.getvalue()


def end_of_watch(failed_calls=0, message="ended"):
    empty = {"alerts": 0, "firing": [], "summary": {}, "budgets": [], "broken": {}, "signature": "", "folder": Path()}
    ended = Ended(message=message, exit_status=0, calls=2, failed_calls=failed_calls, last_failure=None, **empty)
    WatchView(console := terminal()).event(ended)
    return console.file.getvalue()


def test_a_summary_says_how_failures_count_only_if_they_do():
    stopped = Verdict(state="failed", cause="interrupted", reason="It was stopped.")
    runs = steady(1, 2, odd=[0]), steady(1, 2), steady(1, 1, odd=[0], verdict=stopped)
    assert ["counts as an empty translation" in summary_of(run) for run in runs] == [True, False, False]
    assert ["counts as an empty translation" in end_of_watch(failed) for failed in (1, 0)] == [True, False]


def test_the_intervals_of_a_summary_share_one_indent():
    result = steady(1, 6, reference=TEXT)
    summary = result.summary.model_copy(update={"over_items": over_items(result)})
    lines = summary_of(result.model_copy(update={"summary": summary})).splitlines()
    indents = [line.index("95%") for line in lines if "95% interval" in line]
    assert len(indents) == 2 and len(set(indents)) == 1 and max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("acme: short", "acme: short"),
        ("globex: dr5-ftlg0-si483", "globex: dr5…-si483"),
        ("127.0.0.1:8765: dr5-ftlg0-si483", "12…:8765: dr…si483"),
        ("a-long-name-of-a-clip-0042", "a-lon…-a-clip-0042"),
        ("会議の録音その一の後半部分", "会議…一の後半部分"),
    ],
)
def test_a_long_name_loses_its_middle(name, shown):
    (console := terminal()).print(item_table([clip(name).item]))
    assert console.file.getvalue().splitlines()[1].startswith(f"{shown} ")


def test_a_watch_breaks_its_lines_at_spaces():
    text = end_of_watch(message=LONG)
    assert max(map(len, text.splitlines())) <= 80 and LONG in " ".join(text.split())


def test_a_notice_is_broken_at_spaces_on_a_terminal_and_not_in_a_log(tmp_path, monkeypatch):
    with (tmp_path / "log").open("w") as file:
        assert wrapped(LONG, file) == LONG
        monkeypatch.setattr(os, "get_terminal_size", lambda *_: os.terminal_size((88, 24)))
        assert wrapped(LONG, file) == LONG.replace(" runs/", "\nruns/")
