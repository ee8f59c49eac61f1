"""Play the items of a plan, so many at a time, and score the run."""

import logging
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.analysis.snapshot import Observer
from live_monitor.errors import InputError
from live_monitor.inputs.item import make_failed, of_recording
from live_monitor.inputs.scorer import score_input
from live_monitor.planning import Plan, Work
from live_monitor.probe.process import Probe
from live_monitor.result import Result, Scored
from live_monitor.running import folder, resume
from live_monitor.running.board import Board
from live_monitor.running.call import Caller, Stopped
from live_monitor.scoring import as_input_errors, finished

log = logging.getLogger(__name__)

# Calls that began together would send their frames together, and meet the system at its busiest.
STAGGER_S = 0.0513


def carry_out(
    plan: Plan, output: Path | None, observer: Observer | None, stop: threading.Event, *, resuming: bool = False
) -> Result:
    """Setting `stop` ends the calls that are going on and begins no more. What was heard is still scored."""
    with as_input_errors(), folder.claimed(output, plan.name, resume=resuming) as run:
        todo = resume.still_to_play(plan, run) if resuming else plan.items
        if resuming:
            log.info("Resuming %s: %d of %d items are still to play", run, len(todo), len(plan.items))
        else:
            log.info("Recording to %s%s", run, "" if plan.microphone is None else ". Speak, and press Ctrl-C to finish")
        result = score_run(plan, run, play_all(plan, todo, run, observer, stop), observer)
        folder.save(run / folder.RESULT_FILE, result.to_json())
        return result


def play_all(
    plan: Plan, todo: Sequence[Work], run: Path, observer: Observer | None, stop: threading.Event
) -> dict[str, Scored | None]:
    """By id, each item that was played, with its score unless that must wait until timing has ended."""
    board, caller = Board(observer, plan, todo), Caller(plan, Probe(), stop)
    played: dict[str, Scored | None] = {}

    def play(position: int, work: Work) -> None:
        if position and stop.wait(position * STAGGER_S if position < plan.parallel else 0):
            return
        board.began(work)
        try:
            resume.set_aside(recording := run / work.folder_name)
            scored = caller.play(work, recording, board if observer else None, lambda: board.shows(work))
        except Stopped:
            shutil.rmtree(recording)  # nothing was played, and to score it would mean transcribing it after all
            return
        except InputError as error:
            if recording.exists():
                raise
            scored = None  # its audio was damaged further in than the check had looked
            make_failed(recording, plan.header(work, 1), str(error))
        finally:
            board.ended(work)
        played[work.id] = scored
        if scored:
            board.item_closed(scored.item)

    pool = ThreadPoolExecutor(plan.parallel, "call")
    calls = [pool.submit(play, position, work) for position, work in enumerate(todo)]
    failures = [error for call in wait(calls, return_when=FIRST_EXCEPTION).done if (error := call.exception())]
    if failures:
        stop.set()
    pool.shutdown()
    if failures and not (played and isinstance(failures[0], recordings.RecordingError)):
        raise failures[0]
    if failures:
        log.error("The run cannot go on: %s", failures[0])
    return played


def score_run(plan: Plan, run: Path, played: dict[str, Scored | None], observer: Observer | None) -> Result:
    works = [work for work in plan.items if work.id in played or recordings.is_recording(run / work.folder_name)]
    if not works:
        raise InputError("the measurement was stopped before it began.")
    inputs = [of_recording(run / work.folder_name) for work in works]
    scored = []
    for work, item in zip(works, inputs, strict=True):
        scored.append(played.get(work.id) or score_input(item, plan.settings_of(work)))
        if observer and not played.get(work.id):
            observer.item_closed(scored[-1].item)
    result = finished(scored, inputs, plan.settings, plan.budgets, run)
    return result.model_copy(update={"unplayed": len(plan.items) - len(works)})
