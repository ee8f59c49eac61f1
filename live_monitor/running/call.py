"""Play one item: make its recording, have the probe make the call, and follow it until it ends."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Literal

import live_monitor_replay as recordings
from live_monitor import quality
from live_monitor.analysis import priority
from live_monitor.analysis.follower import Follower, transcribes_source
from live_monitor.analysis.passes import load_aligner, load_recogniser
from live_monitor.analysis.snapshot import Observer
from live_monitor.inputs.item import of_recording
from live_monitor.inputs.score_cache import ScoreCache
from live_monitor.inputs.scorer import UPDATE_INTERVAL_S, conclude
from live_monitor.listen.process import listening
from live_monitor.metrics.normalise import normaliser
from live_monitor.planning import Plan, Work
from live_monitor.probe.process import Probe, RunningCall
from live_monitor.result import Scored
from live_monitor.sentences.choice import choose
from live_monitor.sentences.embedding import load_embedder
from live_monitor.settings import NO_LIVE_ASR
from live_monitor.speech import models

log = logging.getLogger(__name__)

# One core is left to the probe, and one to the provisional pass.
_SPARE_CORES = 2
_NOTICE_INTERVAL_S = 15
_CROWDED_INTERVAL_S = 0.5


def load_models(plan: Plan, *, watching: bool = False) -> None:
    """Before the clock starts, so that nothing is downloaded during a call or found missing after it."""
    settings = plan.settings
    quality.check(settings, [work.annotations for work in plan.items])
    if settings.align == "ctc":
        load_aligner(settings)
    workers = _workers(plan, watching) or priority.workers(spare_cores=0)
    load_recogniser(settings.asr, settings, workers)
    if settings.live_asr != NO_LIVE_ASR:
        load_recogniser(models.provisional_model(settings), settings)
    for work in plan.items:
        choice = choose(settings, work.annotations, work.duration_s)
        if choice.name == "segale":
            load_embedder(settings.embedding_model)
        if transcribes_source(settings, work.annotations, choice):
            load_recogniser(settings.asr, plan.settings_of(work), workers, of_source=True)
    normaliser(settings.language, models.spellings_for(settings))


class Stopped(Exception):
    """The run was stopped while the source was being transcribed."""


@dataclass(frozen=True)
class Caller:
    """Makes the calls of one plan, from any number of threads. Setting `stop` ends those that are going on."""

    plan: Plan
    probe: Probe
    stop: threading.Event
    watching: bool = False
    """The calls have no last one, so being stopped is their normal end."""
    is_over: Callable[[], bool] = lambda: False
    """Asked ten times a second. True ends the call as `stop` does."""

    def play(
        self, work: Work, folder: Path, observer: Observer | None, shown: Callable[[], bool] = lambda: True
    ) -> Scored | None:
        """The item's score, or None if no ASR may run until timing ends. `observer` is updated while it is `shown`."""
        plan, settings, workers = self.plan, self.plan.settings_of(work), _workers(self.plan, self.watching)
        job = plan.create(work, folder)
        item = of_recording(folder)
        skim = observer is None and not workers
        with (
            recordings.Reader(folder) as reader,
            Follower(reader, settings, item.annotations, workers, skim=skim) as follower,
        ):
            if not priority.in_background(lambda: self._prepare(follower)):
                raise Stopped
            with listening(folder, plan.listen, live=True) as hear_out:
                # Started from this thread, so that the probe keeps the caller's priority.
                with self.probe.call(job) as call:
                    priority.in_background(lambda: self._follow(call, reader, follower, observer, shown))
                if call.failure:
                    log.error("The recording of %s was cut short: %s", work.id, call.failure)
                scored = conclude(follower, observer if shown() else None) if workers else None
                if not self._stopping():
                    hear_out(follower.backlog_s)
        if scored:
            ScoreCache(item, folder, settings).put(scored)
        return scored

    def _stopping(self) -> bool:
        return self.stop.is_set() or self.is_over()

    def _prepare(self, follower: Follower) -> bool:
        noticed_s = -inf
        for share in follower.prepare():
            if follower.transcript and self._stopping():
                return False
            if follower.transcript and time.monotonic() > noticed_s + _NOTICE_INTERVAL_S:
                noticed_s = time.monotonic()
                log.info("Transcribing the source before the clock starts: %.0f%%", 100 * share)
        return True

    def _follow(
        self,
        call: RunningCall,
        reader: recordings.Reader,
        follower: Follower,
        observer: Observer | None,
        shown: Callable[[], bool],
    ) -> None:
        endless = self.watching or self.plan.microphone is not None
        stopped_by: Literal["interrupted", "user"] = "user" if endless else "interrupted"
        while True:
            running = call.running
            for event in reader.events(growing=running):
                follower.feed(event)
            if not running:
                if self.watching and observer:  # how it ended is news, and scoring may take a while
                    observer.update(follower.snapshot())
                return
            if self._stopping():
                call.end(stopped_by)
            elif follower.is_quiet():
                call.call_quiet()
            follower.collect()
            if observer and shown():
                observer.update(follower.snapshot())
            time.sleep(_CROWDED_INTERVAL_S if self.plan.is_crowded and not observer else UPDATE_INTERVAL_S)


def _workers(plan: Plan, watching: bool) -> int:
    """How many pieces are recognised at once during a call. A watched microphone has no afterwards to do it in."""
    afterwards = plan.settings.live_asr == NO_LIVE_ASR and not (watching and plan.microphone is not None)
    return 0 if afterwards else priority.workers(_SPARE_CORES)
