"""Play the items of a plan, so many at a time, and score the run."""

import logging
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.analysis import priority
from live_monitor.analysis.snapshot import Observer
from live_monitor.arguments import as_input_errors
from live_monitor.errors import InputError
from live_monitor.inputs import planned
from live_monitor.inputs.item import make_failed, of_recording
from live_monitor.inputs.scorer import score_input
from live_monitor.planning import CROWD, Plan, Work
from live_monitor.result import Result, Scored
from live_monitor.running import folder, resume
from live_monitor.running.board import Board
from live_monitor.running.call import Caller, Stopped
from live_monitor.running.line import StartingLine
from live_monitor.scoring import finished
from live_monitor.wording import counted

log = logging.getLogger(__name__)


def carry_out(
    plan: Plan, output: Path | None, observer: Observer | None, stop: threading.Event, *, resuming: bool = False
) -> Result:
    """Setting `stop` ends the calls that are going on and begins no more. What was heard is still scored."""
    with as_input_errors(), folder.claimed(output, plan.name, resume=resuming) as run:
        todo = resume.still_to_play(plan, run) if resuming else plan.items
        if len(plan.items) > 1:
            folder.save(run / planned.PLAN_FILE, planned.as_json(len(plan.items)))
        if resuming:
            log.info("Resuming %s: %d of %d items are still to play", run, len(todo), len(plan.items))
        else:
            log.info("Recording to %s%s", run, "" if plan.microphone is None else ". Speak, and press Ctrl-C to finish")
        if plan.is_load_test:
            played = step_through(plan, run, observer, stop)
        else:
            if len(plan.items) < plan.parallel:
                log.info(
                    "Only %d can play at once. For more, use --repeat, or a list such as --parallel 1,%d",
                    len(plan.items),
                    plan.parallel,
                )
            played = play_all(plan, todo, run, observer, stop)
        result = score_run(plan, run, played, observer)
        folder.save(run / folder.RESULT_FILE, result.to_json())
        return result


def step_through(plan: Plan, run: Path, observer: Observer | None, stop: threading.Event) -> dict[str, Scored | None]:
    """A step begins when every call of the one before has ended."""
    played: dict[str, Scored | None] = {}
    for step in plan.steps():
        if stop.is_set():
            break
        log.info("Load test: %d at once, %d in all", step.parallel, len(step.items))
        try:
            played |= play_all(step, step.items, run, observer, stop)
        except recordings.RecordingError as error:
            if not played:
                raise
            log.error("The run cannot go on: %s", error)
    log.info("Timing is over. Recognising the speech of %s", counted(len(played), "call"))
    return played


def play_all(
    plan: Plan, todo: Sequence[Work], run: Path, observer: Observer | None, stop: threading.Event
) -> dict[str, Scored | None]:
    """By id, each item that was played, with its score unless that must wait until timing has ended."""
    probe = StartingLine(plan.parallel if plan.is_load_test else 1)
    board, caller = Board(observer, plan, todo), Caller(plan, probe, stop)
    played: dict[str, Scored | None] = {}

    def play(position: int, work: Work) -> None:
        if position and stop.is_set():
            probe.arrive()
            return
        # Following a call closely enough to show it costs about as much as making it.
        showable = observer is not None and (not plan.is_crowded or position % CROWD == 0)
        board.began(work, showable=showable)
        try:
            resume.set_aside(recording := run / work.folder_name)
            scored = caller.play(work, recording, board if showable else None, lambda: board.shows(work))
        except Stopped:
            shutil.rmtree(recording)  # nothing was played, and to score it would mean transcribing it after all
            return
        except InputError as error:
            if recording.exists():
                raise
            scored = None  # its audio was damaged further in than the check had looked
            make_failed(recording, plan.header(work, 1), str(error))
        finally:
            probe.arrive()  # the others must not wait for a call that was never made
            board.ended(work)
        played[work.id] = scored
        if scored:
            board.item_closed(scored.item)

    pool = ThreadPoolExecutor(plan.parallel, "call")
    calls = [pool.submit(play, position, work) for position, work in enumerate(todo)]
    done = priority.in_background(lambda: wait(calls, return_when=FIRST_EXCEPTION).done)  # so that Ctrl-C is seen
    failures = [error for call in done if (error := call.exception())]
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
