"""Measure a live system from Python."""

import asyncio
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

from pydantic import JsonValue

from live_monitor.analysis.snapshot import Observer
from live_monitor.arguments import PathLike, given_of, listen_device, optional_path
from live_monitor.errors import InputError
from live_monitor.planning import plan
from live_monitor.result import Result
from live_monitor.running import folder
from live_monitor.running.call import load_models
from live_monitor.running.items import carry_out
from live_monitor.running.resume import check_resumable
from live_monitor.settings import SettingsArguments


async def measure(
    system: str,
    source: PathLike,
    *,
    output: PathLike | None = None,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    segments: PathLike | None = None,
    source_text: PathLike | None = None,
    ref_audio: PathLike | None = None,
    adapter: str | None = None,
    options: Mapping[str, JsonValue] | None = None,
    frame_ms: float | None = None,
    quiet_s: float | None = None,
    max_tail_s: float | None = None,
    limit: int | None = None,
    repeat: int = 1,
    parallel: int | Sequence[int] = 1,
    resume: bool = False,
    budgets: Sequence[str] = (),
    listen: bool | str = False,
    observer: Observer | None = None,
    stop: threading.Event | None = None,
    **settings: Unpack[SettingsArguments],
) -> Result:
    """Play `source` into `system` in wall-clock time, record each call under `output`, and score the run.

    Arguments are named as the options of `live-monitor run`; `options` is its `--set`, and a list for
    `parallel` gives the steps of a load test. Input that cannot be used raises a LiveMonitorError before
    anything is played. A call that fails does not raise: see each item's `ended_by`. Setting `stop` acts as
    Ctrl-C does, and is how a microphone ends. Cancelling also ends the calls and keeps their recordings,
    but returns nothing.
    """
    stopping = stop or threading.Event()

    def work() -> Result:
        checked = plan(
            system,
            source,
            given_of(ref, ref_file, segments, source_text, ref_audio),
            adapter=adapter,
            options=options,
            listen=listen_device(listen),
            budgets=budgets,
            limit=limit,
            repeat=repeat,
            parallel=parallel,
            pacing={"frame_ms": frame_ms, "quiet_s": quiet_s, "max_tail_s": max_tail_s},
            settings=settings,
        )
        folder.check(optional_path(output), resume=resume)
        check_resumable(checked, resume)
        load_models(checked)
        if stopping.is_set():
            raise InputError("the measurement was stopped before it began.")
        return carry_out(checked, optional_path(output), observer, stopping, resuming=resume)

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
