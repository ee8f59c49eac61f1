"""When a watch counts as stuck, on a fake clock, and that a stop does not wait for a download."""

import threading
from math import inf
from types import SimpleNamespace

import pytest

import live_monitor
from live_monitor.errors import Stopped
from live_monitor.watching import loop
from live_monitor.watching.prometheus import Health
from testkit.servers import refusing
from testkit.watching import moment


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0)


@pytest.fixture
def health(clock):
    return Health(lambda: clock.now_s)


def first_problem(health, clock, step):
    """Takes a step each second, for an hour at most. Returns when the watch first was stuck."""
    for clock.now_s in range(3600):
        step(clock.now_s)
        if health.problem:
            return clock.now_s
    return None


def test_a_watch_is_healthy_once_it_has_started_and_for_as_long_as_it_gets_on(health, clock):
    assert "loading" in health.problem
    assert first_problem(health, clock, lambda _: health.waiting()) is None
    assert first_problem(health, clock, lambda at_s: health.follow(moment(at_s, silent_s=at_s))) is None
    clock.now_s += 61
    assert health.problem == "The watch is stuck: it has made no progress for 61 s, while in a call."


def test_a_call_whose_time_stands_still_is_stuck_though_snapshots_come(health, clock):
    health.calling(30)
    assert first_problem(health, clock, lambda at_s: health.follow(moment(min(at_s, 10)))) == 71


@pytest.mark.parametrize(("source_s", "call_s", "stuck_s"), [(30, 40, 421), (600, 5, 2101), (inf, 1000, 3301)])
def test_scoring_may_take_longer_the_longer_the_call(source_s, call_s, stuck_s, health, clock):
    health.calling(source_s)
    assert first_problem(health, clock, lambda _: health.follow(moment(call_s, phase="finishing"))) == stuck_s


def test_a_stop_does_not_wait_for_a_download(source_file, tmp_path, monkeypatch):
    stop, downloaded = threading.Event(), threading.Event()
    monkeypatch.setattr(loop, "load_models", lambda *_, **__: stop.set() or downloaded.wait(60))
    monkeypatch.setattr(loop, "LOADING_PATIENCE_S", 0)
    with refusing() as url, pytest.raises(Stopped):
        live_monitor.watch(url, source_file, output=tmp_path / "watch", stop=stop)
    downloaded.set()
    assert not (tmp_path / "watch").exists()
