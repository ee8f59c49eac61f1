"""Score one item, from its recording or its text."""

import time
from pathlib import Path

from live_monitor.analysis import priority
from live_monitor.analysis.follower import Follower
from live_monitor.analysis.scored import score_item
from live_monitor.analysis.snapshot import Observer
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.inputs.score_cache import ScoreCache
from live_monitor.inputs.text import text_evidence
from live_monitor.listen.process import listening
from live_monitor.result import Scored
from live_monitor.settings import Settings
from live_monitor_replay import Reader, play

UPDATE_INTERVAL_S = 0.1


def score_input(item: Input, settings: Settings, workers: int | None = None) -> Scored:
    """`workers` is how many pieces of speech are recognised at once."""
    if isinstance(item.output, TextOutput):
        return score_item(text_evidence(item, item.output, settings))
    cache = ScoreCache(item, item.output, settings)
    if scored := cache.get():
        return scored
    with (
        Reader(item.output) as reader,
        Follower(reader, settings, item.annotations, workers or priority.workers(spare_cores=0)) as follower,
    ):
        for _ in follower.prepare():
            pass
        for event in reader.events():
            follower.feed(event)
            follower.collect(patient=True)
        cache.put(scored := conclude(follower, None))
    return scored


def replay_input(
    item: Input, folder: Path, settings: Settings, observer: Observer | None, speed: float, listen: str | None
) -> Scored:
    with Reader(folder) as reader, Follower(reader, settings, item.annotations, priority.workers(0)) as follower:
        for _ in follower.prepare():
            pass
        if observer:
            follower.snapshot()  # loads the provisional model before the clock starts
        with listening(folder, listen, live=False) as hear_out:
            next_update_s = 0.0
            for event in play(reader.events(), speed):
                follower.feed(event)
                follower.collect(patient=True)
                if observer and time.monotonic() >= next_update_s:
                    observer.update(follower.snapshot())
                    next_update_s = time.monotonic() + UPDATE_INTERVAL_S
            scored = conclude(follower, observer)
            hear_out(scored.item.metrics.backlog_max_s or 0)
            return scored


def conclude(follower: Follower, observer: Observer | None) -> Scored:
    """There are no more events. Wait for the last final words, and score the item."""
    follower.stop()
    settled = False
    while not settled:
        settled = follower.settled(UPDATE_INTERVAL_S)
        if observer:
            observer.update(follower.snapshot())
    return score_item(follower.evidence())
