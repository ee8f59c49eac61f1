"""Measure a live system: check everything, load the models, run the probe and follow what it records."""

import asyncio
import contextlib
import itertools
import logging
import os
import re
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Unpack

from pydantic import JsonValue

import live_monitor_replay as recordings
from live_monitor.analysis import priority
from live_monitor.analysis.follower import Follower
from live_monitor.analysis.passes import FinalPass, LivePass, load_recogniser
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.summary import Scored, summarise
from live_monitor.corpora import media
from live_monitor.corpora.references import read_references
from live_monitor.errors import InputError
from live_monitor.metrics.normalise import normaliser
from live_monitor.probe.job import Job
from live_monitor.probe.process import Probe
from live_monitor.result import Result
from live_monitor.scoring import UPDATE_INTERVAL_S, PathLike, as_input_errors, conclude, score_recording
from live_monitor.settings import NO_LIVE_ASR, PacingSettings, Settings, SettingsArguments, layered
from live_monitor.speech import models
from live_monitor_adapters import Adapter, choose
from live_monitor_adapters.urls import public_url

log = logging.getLogger(__name__)

RESULT_FILE = "result.json"
# One core is left to the probe, and one to the provisional pass.
_SPARE_CORES = 2


@dataclass(frozen=True)
class Plan:
    """A measurement whose inputs have all been checked."""

    adapter: Adapter
    source: Path
    source_pcm: bytes
    reference: str | None
    settings: Settings
    pacing: PacingSettings
    output: Path | None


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
    observer: Observer | None = None,
    **settings: Unpack[SettingsArguments],
) -> Result:
    """Play `source` into `system` in wall-clock time, record the call under `output`, and score it.

    Arguments are named as the options of `live-monitor run`; `options` is its `--set`. Input that
    cannot be used raises a LiveMonitorError before anything is played. A call that fails does not
    raise: see each item's `ended_by`. Cancelling ends the call and keeps its recording.
    """
    stop = threading.Event()
    pacing = {"frame_ms": frame_ms, "quiet_s": quiet_s, "max_tail_s": max_tail_s}

    def work() -> Result:
        checked = plan(system, source, output, ref, ref_file, adapter, options, pacing, settings)
        load_models(checked.settings)
        if stop.is_set():
            raise InputError("the measurement was cancelled before it began.")
        return carry_out(checked, observer, stop)

    # A thread of its own: the loop's shared pool is small, and calls gathered together would take turns.
    thread = ThreadPoolExecutor(1, "measure")
    running = asyncio.wrap_future(thread.submit(work))
    thread.shutdown(wait=False)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        stop.set()
        await asyncio.gather(running, return_exceptions=True)
        raise


def plan(
    system: str,
    source: PathLike,
    output: PathLike | None,
    ref: str | None,
    ref_file: PathLike | None,
    adapter: str | None,
    options: Mapping[str, JsonValue] | None,
    pacing: Mapping[str, object],
    settings: Mapping[str, object],
) -> Plan:
    """Check all that can be checked without a download or a connection."""
    checked = layered(Settings, settings)
    models.check_name(checked.asr, checked.language)
    if checked.live_asr != NO_LIVE_ASR:
        models.check_name(checked.live_asr, checked.language)
    with as_input_errors():
        chosen = choose(system, adapter, options)
    checked_pacing = layered(PacingSettings, {"frame_ms": chosen.frame_ms}, pacing)
    references = read_references(ref, Path(ref_file) if ref_file is not None else None, items=1)
    folder = Path(output) if output is not None else None
    _check_output(folder)
    source_pcm = media.decode(Path(source), chosen.input_rate)
    return Plan(
        chosen,
        Path(source),
        source_pcm,
        references[0] if references else None,
        checked,
        checked_pacing,
        folder,
    )


def load_models(settings: Settings) -> None:
    """Before the clock starts, so that nothing is downloaded during a call or found missing after it."""
    deferred = settings.live_asr == NO_LIVE_ASR
    load_recogniser(settings.asr, settings, priority.workers(0 if deferred else _SPARE_CORES))
    if not deferred:
        load_recogniser(settings.live_asr, settings)
    normaliser(settings.language)


def carry_out(plan: Plan, observer: Observer | None, stop: threading.Event) -> Result:
    """Make the call and score it. Setting `stop` interrupts the call; what was heard is still scored."""
    header = _header(plan)
    run = plan.output or _new_run_folder(header.id)
    _check_output(run)
    recording = run / _folder_name(header.id)
    with as_input_errors():
        recordings.create(recording, header, plan.source_pcm)
        log.info("Recording to %s", run)
        scored = _call(plan, recording, observer, stop)
    if observer:
        observer.item_closed(scored.item)
    result = summarise([scored], run)
    try:
        (run / RESULT_FILE).write_text(result.to_json() + "\n", encoding="utf-8")
    except OSError as error:
        log.warning("Could not write %s: %s", run / RESULT_FILE, error.strerror)
    return result


def _call(plan: Plan, recording: Path, observer: Observer | None, stop: threading.Event) -> Scored:
    settings, adapter = plan.settings, plan.adapter
    deferred = settings.live_asr == NO_LIVE_ASR
    final = None if deferred else FinalPass(recording, settings, priority.workers(_SPARE_CORES))
    live = LivePass(settings) if observer and not deferred else None
    job = Job(recording=recording, url=adapter.url, adapter=adapter.name, options=adapter.options.model_dump())
    with (
        recordings.Reader(recording) as reader,
        Follower(reader, settings, plan.reference, final, live) as follower,
    ):
        # Started from this thread, so that the probe keeps the caller's priority.
        with Probe(job) as probe:
            priority.in_background(lambda: _follow(reader, follower, probe, observer, stop))
            if failure := probe.failure():
                log.error("The recording was cut short: %s", failure)
        follower.stop()
        return score_recording(recording, {}) if deferred else conclude(follower, observer)


def _follow(
    reader: recordings.Reader,
    follower: Follower,
    probe: Probe,
    observer: Observer | None,
    stop: threading.Event,
) -> None:
    while True:
        running = probe.running
        for event in reader.events(growing=running):
            follower.feed(event)
        if not running:
            return
        if stop.is_set():
            probe.end("interrupted")
        elif follower.is_quiet():
            probe.end("quiet")
        follower.collect()
        if observer:
            observer.update(follower.snapshot())
        time.sleep(UPDATE_INTERVAL_S)


def _header(plan: Plan) -> recordings.Header:
    adapter = plan.adapter
    name = os.fsencode(plan.source.name).decode(errors="replace")
    return recordings.Header(
        format=recordings.FORMAT,
        id=Path(name).stem,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        source=recordings.Source(name=name, sample_rate=adapter.input_rate, samples=len(plan.source_pcm) // 2),
        output=recordings.Output(sample_rate=adapter.output_rate),
        reference=plan.reference,
        system=recordings.System(url=public_url(adapter.url), adapter=adapter.name, options=adapter.public_options()),
        pacing=recordings.Pacing(**plan.pacing.model_dump()),
        settings=plan.settings.model_dump(),
    )


def _folder_name(item_id: str) -> str:
    return re.sub(r"[^\w-]+", "_", item_id)[:60] or "item"


def _check_output(folder: Path | None) -> None:
    wanted = folder or Path("runs")
    try:
        nearest = next(path for path in (wanted, *wanted.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot record to {wanted}: {nearest} is not a writable folder. Give another with -o.")
        if nearest == folder and any(nearest.iterdir()):
            raise InputError(f"{folder} is not empty, and a run is never overwritten. Give a new folder with -o.")
    except OSError as error:
        raise InputError(f"cannot record to {wanted}: {error.strerror}. Give another folder with -o.") from error


def _new_run_folder(item_id: str) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{_folder_name(item_id)}"
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            Path("runs", name + suffix).mkdir(parents=True)
            break
    return Path("runs", name + suffix)
