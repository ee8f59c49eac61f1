"""Pacing and the instrument's account of itself, on a fake clock."""

import asyncio
import contextlib
import time
from itertools import islice
from types import SimpleNamespace

import pytest

from live_monitor.analysis.call_log import TimingLog
from live_monitor.host.timers import Clock, punctual_loop
from live_monitor.running.probe.pacing import LoopWatch, frames, pace
from live_monitor_replay import Tick, play

MS = 1_000_000


class FakeClock:
    """Wakes 1 ms late, or as late as `stalls_ms` says for a deadline."""

    def __init__(self, stalls_ms=None):
        self.time_ns, self.stalls_ms = 0, stalls_ms or {}

    def now_ns(self):
        return self.time_ns

    async def sleep_until(self, due_ns):
        if due_ns > self.time_ns:
            self.time_ns = due_ns + self.stalls_ms.get(due_ns // MS, 1) * MS


def paced(count, clock, blocked_ms=None, rate=16_000, frame_samples=320):
    sent = []

    async def send(_):
        clock.time_ns += (blocked_ms or {}).get(len(sent), 0) * MS

    asyncio.run(pace(islice(frames(b"", frame_samples), count), rate, 0, send, sent.append, clock))
    return sent


def report(sent):
    log = TimingLog()
    for event in sent:
        log.add_sent(event)
    return log.report()


@pytest.mark.parametrize("samples", [1, 319, 320, 321, 640, 1000])
def test_the_source_is_sent_once_whatever_its_length(samples):
    source = b"\x01\x02" * samples
    assert b"".join(pcm for _, pcm in islice(frames(source, 320), 5)) == source.ljust(5 * 640, b"\0")


def test_a_frame_is_due_at_the_end_of_its_interval():
    assert [event.due_ns for event in paced(3, FakeClock())] == [20 * MS, 40 * MS, 60 * MS]


def test_late_wake_ups_and_uneven_frames_never_add_up():
    last = paced(30_000, FakeClock(), rate=11_025, frame_samples=220)[-1]
    assert last.began_ns == 30_000 * 220 * 10**9 // 11_025 + MS


def test_our_own_stall_is_lateness_for_every_frame_it_delays():
    instrument = report(paced(100, FakeClock({400: 300})))
    assert instrument.send_lateness_ms.max == 300
    assert instrument.send_lateness_ms.p99 >= 280
    assert instrument.send_blocked_ms.max == 0
    assert not instrument.trusted


def test_a_blocked_send_is_not_our_lateness():
    instrument = report(paced(100, FakeClock(), blocked_ms={20: 300}))
    assert (instrument.send_lateness_ms.max, instrument.send_blocked_ms.max) == (1, 300)
    assert instrument.trusted


def test_a_lagging_loop_is_not_trusted_even_if_sends_were_on_time():
    log = TimingLog()
    log.add_sent(paced(1, FakeClock())[0])
    log.add_tick(Tick(0, (MS,) * 1000 + (150 * MS,)))
    assert not log.report().trusted


def test_replay_keeps_to_its_speed_and_catches_up():
    now_ns, times_ms = [0], []

    def sleep(seconds):
        now_ns[0] += round(seconds * 1e9)

    for event in play([Tick(at * MS) for at in (5000, 5400, 5800, 7000)], 4, lambda: now_ns[0], sleep):
        times_ms.append(now_ns[0] // MS)
        if event.at_ns == 5400 * MS:
            sleep(0.25)
    assert times_ms == [0, 100, 350, 500]


def test_a_machine_that_slept_is_not_trusted_though_the_monotonic_clock_stood_still():
    clock, log = FakeClock(), TimingLog()
    clock.asleep_ns = lambda: 60_000 * MS if clock.time_ns > 250 * MS else 0
    log.add_sent(paced(1, FakeClock())[0])
    worst_ms = []

    def record(_, tick):
        log.add_tick(tick)
        worst_ms.append(max(tick.lags_ns) // MS)
        if len(worst_ms) == 4:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        asyncio.run(LoopWatch(clock).run(record))
    assert worst_ms == [1, 1, 60_001, 1] and not log.report().trusted


def test_a_stall_as_a_call_ends_is_still_reported():
    clock = FakeClock()
    clock.asleep_ns = lambda: 0
    watch = LoopWatch(clock)
    clock.time_ns = 510 * MS
    assert watch.unrecorded()[1].lags_ns == (500 * MS,)


def test_a_coarse_monotonic_clock_gives_way_to_the_performance_counter(monkeypatch):
    """As on Windows before Python 3.13. The loop and an adapter's stamps must both move to it."""
    resolutions = {"monotonic": 0.015625, "perf_counter": 1e-7}
    monkeypatch.setattr(time, "get_clock_info", lambda name: SimpleNamespace(resolution=resolutions[name]))
    for name, reading in {
        "monotonic": 1,
        "monotonic_ns": 10**9,
        "perf_counter": 7,
        "perf_counter_ns": 7 * 10**9,
    }.items():
        monkeypatch.setattr(time, name, lambda reading=reading: reading)
    fired = []
    with contextlib.closing(punctual_loop()) as loop:
        assert (loop.time(), time.monotonic_ns(), Clock().now_ns()) == (7, 7 * 10**9, 7 * 10**9)
        loop.call_at(7.005, fired.append, "early")
        loop.call_soon(loop.stop)
        loop.run_forever()
    assert not fired
