"""Measure a live system: load the models, run the probe and follow what it records."""

import asyncio
import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, Unpack

from pydantic import JsonValue

from live_monitor.analysis import priority
from live_monitor.analysis.follower import Follower
from live_monitor.analysis.passes import FinalPass, LivePass, load_recogniser
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.summary import summarise
from live_monitor.errors import InputError
from live_monitor.listen.process import listening
from live_monitor.metrics.normalise import normaliser
from live_monitor.planning import Plan, plan
from live_monitor.probe.process import Probe
from live_monitor.result import Result, Scored
from live_monitor.scoring import UPDATE_INTERVAL_S, PathLike, as_input_errors, conclude, listen_device, score_recording
from live_monitor.settings import NO_LIVE_ASR, Settings, SettingsArguments
from live_monitor_replay import Reader

log = logging.getLogger(__name__)

RESULT_FILE = "result.json"
# One core is left to the probe, and one to the provisional pass.
_SPARE_CORES = 2


async def measure(
    system: str,
    source: PathLike,
    *,
    output: PathLike | None = None,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    adapter: str | None = None,
    options: Mapping[str, JsonValue] | None = None,
    frame_ms: float | None = None,
    quiet_s: float | None = None,
    max_tail_s: float | None = None,
    listen: bool | str = False,
    observer: Observer | None = None,
    stop: threading.Event | None = None,
    **settings: Unpack[SettingsArguments],
) -> Result:
    """Play `source` into `system` in wall-clock time, record the call under `output`, and score it.

    Arguments are named as the options of `live-monitor run`; `options` is its `--set`. Input that
    cannot be used raises a LiveMonitorError before anything is played. A call that fails does not
    raise: see each item's `ended_by`. Setting `stop` acts as Ctrl-C does, and is how a microphone
    ends. Cancelling also ends the call and keeps its recording, but returns nothing.
    """
    stopping = stop or threading.Event()

    def work() -> Result:
        checked = plan(
            system,
            source,
            output=output,
            ref=ref,
            ref_file=ref_file,
            adapter=adapter,
            options=options,
            listen=listen_device(listen),
            pacing={"frame_ms": frame_ms, "quiet_s": quiet_s, "max_tail_s": max_tail_s},
            settings=settings,
        )
        load_models(checked.settings)
        if stopping.is_set():
            raise InputError("the measurement was stopped before it began.")
        return carry_out(checked, observer, stopping)

    # A thread of its own: the loop's shared pool is small, and calls gathered together would take turns.
    thread = ThreadPoolExecutor(1, "measure")
    running = asyncio.wrap_future(thread.submit(work))
    thread.shutdown(wait=False)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stopping.set()
        await asyncio.gather(running, return_exceptions=True)
        raise


def load_models(settings: Settings) -> None:
    """Before the clock starts, so that nothing is downloaded during a call or found missing after it."""
    deferred = settings.live_asr == NO_LIVE_ASR
    load_recogniser(settings.asr, settings, priority.workers(0 if deferred else _SPARE_CORES))
    if not deferred:
        load_recogniser(settings.live_asr, settings)
    normaliser(settings.language)


def carry_out(plan: Plan, observer: Observer | None, stop: threading.Event) -> Result:
    """Make the call and score it. Setting `stop` ends the call; what was heard is still scored."""
    with as_input_errors():
        recording = plan.new_recording()
        run = recording.parent
        log.info("Recording to %s%s", run, "" if plan.microphone is None else ". Speak, and press Ctrl-C to finish")
        with listening(recording, plan.listen, live=True) as hear_out:
            scored = _call(plan, recording, observer, stop)
            if not stop.is_set():
                hear_out(scored.item.metrics.backlog_max_s or 0)
    if observer:
        observer.item_closed(scored.item)
    result = summarise([scored], run)
    try:
        (run / RESULT_FILE).write_text(result.to_json() + "\n", encoding="utf-8")
    except OSError as error:
        log.warning("Could not write %s: %s", run / RESULT_FILE, error.strerror)
    return result


def _call(plan: Plan, recording: Path, observer: Observer | None, stop: threading.Event) -> Scored:
    settings = plan.settings
    deferred = settings.live_asr == NO_LIVE_ASR
    final = None if deferred else FinalPass(recording, settings, priority.workers(_SPARE_CORES))
    live = LivePass(settings) if observer and not deferred else None
    stopped_by: Literal["interrupted", "user"] = "interrupted" if plan.microphone is None else "user"

    def follow() -> None:
        while True:
            running = probe.running
            for event in reader.events(growing=running):
                follower.feed(event)
            if not running:
                return
            if stop.is_set():
                probe.end(stopped_by)
            elif follower.is_quiet():
                probe.call_quiet()
            follower.collect()
            if observer:
                observer.update(follower.snapshot())
            time.sleep(UPDATE_INTERVAL_S)

    with Reader(recording) as reader, Follower(reader, settings, plan.reference, final, live) as follower:
        # Started from this thread, so that the probe keeps the caller's priority.
        with Probe(plan.job(recording)) as probe:
            priority.in_background(follow)
            if failure := probe.failure():
                log.error("The recording was cut short: %s", failure)
        follower.stop()
        return score_recording(recording, {}) if deferred else conclude(follower, observer)
