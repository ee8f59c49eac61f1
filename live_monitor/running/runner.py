"""Play the items of a plan, so many at a time, into one system or several, and score each run."""

import logging
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.analysis.snapshot import Observer, Progress, Snapshot
from live_monitor.errors import InputError, Stopped
from live_monitor.host import resources
from live_monitor.inputs import names
from live_monitor.inputs.item import Input, of_recording
from live_monitor.languages import counted
from live_monitor.result import Item, Result
from live_monitor.running import folder
from live_monitor.running.caller import Admission, Caller
from live_monitor.running.planning import CROWD, Plan
from live_monitor.running.probe.process import StartBarrier, processes_for
from live_monitor.scoring import results
from live_monitor.scoring.results import score_inputs
from live_monitor.scoring.verdict import Measured, judged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    plan: Plan
    folder: Path
    todo: Sequence[Input]
    label: str = ""
    """Among several systems, it goes before each id that the observer is shown."""
    played: dict[str, Measured | None] = field(default_factory=dict)
    """By id, each item that was played, with what was measured unless that must wait until timing has ended."""
    unreadable: list[InputError] = field(default_factory=list)


def check_folders(plans: Sequence[Plan]) -> None:
    first = plans[0]
    if len(plans) > 1 and (first.is_load_test or first.microphone is not None):
        raise InputError(f"{'a load test' if first.is_load_test else 'a microphone'} is for one system. Give one.")
    folder.check(first.output, resume=first.resume)
    if len({plan.system_name for plan in plans}) < len(plans):
        alike = "two systems have the same name, so only their order tells them apart"
        if first.resume:
            raise InputError(f"cannot resume: {alike}. Resume each alone, with its own subfolder as -o.")
        log.info("Since %s, the later has a number added. A profile can give each a name.", alike)
    if first.resume and first.output:
        folder.check_same_systems(first.output, list(_subfolders(plans).values()) if len(plans) > 1 else [])


def _subfolders(plans: Sequence[Plan]) -> dict[str, str]:
    """By the name of each system."""
    systems, top = names.unique_ids([plan.system_name for plan in plans]), plans[0].output
    held = folder.subfolders_by_address(top) if top and plans[0].resume else {}
    new = names.folder_names([re.sub(r"[^\w-]+", "-", each) for each in systems])
    return {name: held.get(name, subfolder) for name, subfolder in zip(systems, new, strict=True)}


def run_plans(plans: Sequence[Plan], observer: Observer | None, stop: threading.Event) -> dict[str, Result]:
    """By the name of each system, its result. The plans differ only in their systems, and each gets a subfolder.

    Setting `stop` ends the calls that are going on and begins no more. What was heard is still scored.
    """
    first, systems = plans[0], _subfolders(plans)
    with folder.claimed(first.output, first.name, resume=first.resume) as top, ExitStack() as stack:
        if len(plans) == 1:
            runs = [_begun(first, top, "")]
        else:
            claims = (folder.claimed(top / each, "", resume=first.resume) for each in systems.values())
            runs = list(map(_begun, plans, map(stack.enter_context, claims), [f"{name}: " for name in systems]))
        if not first.resume:
            how = ". Press Ctrl-C to finish" if first.tuning else ". Speak, and press Ctrl-C to finish"
            log.info("Recording to %s%s", top, "" if first.microphone is None else how)
        if first.probe:
            _listen(runs[0], Caller(first, first.probe, stop), observer)
        elif first.is_load_test:
            _step_through(runs[0], observer, stop)
        else:
            if (calls := len(first.items) * len(plans)) < first.parallel:
                log.info(
                    "Only %d can play at once. For more, use --repeat, or a list such as --parallel 1,%d",
                    *(calls, first.parallel),
                )
            _play_all(runs, observer, stop)
        found = {name: each for name, run in zip(systems, runs, strict=True) if (each := _score_run(run, observer))}
    if not found:
        raise next((error for run in runs for error in run.unreadable), Stopped())
    never = len(first.items) * (len(runs) - len(found))  # a system whose turn never came must not pass for measured
    return {name: each.model_copy(update={"unplayed": each.unplayed + never}) for name, each in found.items()}


def _begun(plan: Plan, place: Path, label: str) -> _Run:
    todo = folder.still_to_play(plan, place) if plan.resume else plan.items
    if len(plan.items) > 1:
        folder.save(place / results.PLAN_FILE, results.Planned(items=len(plan.items)).model_dump_json())
    if plan.resume and not todo:
        log.warning(
            "Nothing was played for %s, which is already complete: its figures are those of the earlier recordings. "
            "To measure again, give a new folder with -o.",
            place,
        )
    elif plan.resume:
        log.info("Resuming %s: %d of %d items are still to play", place, len(todo), len(plan.items))
    return _Run(plan, place, todo, label)


def _step_through(run: _Run, observer: Observer | None, stop: threading.Event) -> None:
    """A step begins when every call of the one before has ended."""
    for step in run.plan.steps():
        if stop.is_set():
            break
        log.info("Load test: %d at once, %d in all", step.parallel, len(step.items))
        try:
            _play_all([replace(run, plan=step, todo=step.items)], observer, stop)
        except recordings.RecordingError as error:
            if not run.played:
                raise
            log.error("The run cannot go on: %s", error)
    log.info("Timing is over. Recognising the speech of %s", counted(len(run.played), "call"))


def _listen(run: _Run, caller: Caller, observer: Observer | None) -> None:
    """Every output at once, and each is shown."""
    shown = _InTurn(observer) if observer else None

    def listen(item: Input) -> None:
        try:
            run.played[item.id] = measured = caller.play(item, run.folder / item.folder_name, shown)
        except BaseException:
            caller.stop.set()
            raise
        if measured and shown:
            shown.item_closed(judged(measured).item)

    resources.share_one_heap()
    with ThreadPoolExecutor(len(run.todo), "call") as pool:
        listening = [pool.submit(listen, item) for item in run.todo]
        resources.in_background(lambda: [each.result() for each in listening])  # so that Ctrl-C is seen


@dataclass(frozen=True)
class _InTurn:
    observer: Observer
    lock: threading.Lock = field(default_factory=threading.Lock)

    def update(self, snapshot: Snapshot) -> None:
        with self.lock:
            self.observer.update(snapshot)

    def item_closed(self, item: Item) -> None:
        with self.lock:
            self.observer.item_closed(item)


def interleaved(todos: Sequence[Sequence[Input]]) -> list[tuple[int, Input]]:
    """Each item goes to every system before the next one does, and the systems take turns to be first."""
    calls = [(system, item) for system, todo in enumerate(todos) for item in todo]
    turns = {index: turn for turn, index in enumerate(sorted({item.index for _, item in calls}))}
    return sorted(calls, key=lambda call: (call[1].index, (call[0] - turns[call[1].index]) % len(todos)))


def _play_all(runs: Sequence[_Run], observer: Observer | None, stop: threading.Event) -> None:
    plan, calls = runs[0].plan, interleaved([run.todo for run in runs])
    barrier = StartBarrier(plan.parallel if plan.is_load_test else 1, processes_for(min(plan.parallel, len(calls))))
    # In a load test a refusal is a finding.
    admissions = [None if plan.is_load_test else Admission(plan.calls_per_min, patient=len(calls) > 1) for _ in runs]
    callers = [Caller(run.plan, barrier, stop, admission=each) for run, each in zip(runs, admissions, strict=True)]
    tracker = ProgressTracker(observer, plan, [item for _, item in calls], len(plan.items) * len(runs))

    def play(position: int, run: _Run, caller: Caller, item: Input) -> None:
        if position and (stop.is_set() or (caller.admission and caller.admission.closed)):
            barrier.arrive()
            return
        # Following a call closely enough to show it costs about as much as making it.
        showable = observer is not None and (not plan.is_crowded or position % CROWD == 0)
        shown, watcher = replace(item, id=run.label + item.id), _Labelled(tracker, run.label)
        tracker.began(shown, showable=showable)
        try:
            folder.set_aside(recording := run.folder / item.folder_name)
            measured = caller.play(item, recording, watcher if showable else None, lambda: tracker.shows(shown))
        except Stopped:
            shutil.rmtree(recording)  # nothing was played, and to score it would mean transcribing it after all
            return
        except InputError as error:
            if recording.exists():
                raise
            # Its audio was lost or changed after the check, which says nothing of the system.
            log.error("%s was not played: %s Then use --resume.", shown.id, error)
            run.unreadable.append(error)
            return
        finally:
            barrier.arrive()  # the others must not wait for a call that was never made
            tracker.ended(shown)
        run.played[item.id] = measured
        if measured:
            watcher.item_closed(judged(measured, any_spoke=caller.has_spoken.is_set()).item)

    before = sum(len(run.played) for run in runs)
    pool = ThreadPoolExecutor(plan.parallel, "call")
    playing = [pool.submit(play, at, runs[system], callers[system], item) for at, (system, item) in enumerate(calls)]
    done = resources.in_background(lambda: wait(playing, return_when=FIRST_EXCEPTION).done)  # so that Ctrl-C is seen
    failures = [error for call in done if (error := call.exception())]
    if failures:
        stop.set()
    pool.shutdown()
    played = sum(len(run.played) for run in runs) > before
    if failures and not (played and isinstance(failures[0], recordings.RecordingError)):
        raise failures[0]
    if failures:
        log.error("The run cannot go on: %s", failures[0])


@dataclass(frozen=True)
class _Labelled:
    observer: Observer
    label: str

    def update(self, snapshot: Snapshot) -> None:
        self.observer.update(replace(snapshot, id=self.label + snapshot.id))

    def item_closed(self, item: Item) -> None:
        self.observer.item_closed(item.model_copy(update={"id": self.label + item.id}))


def _score_run(run: _Run, observer: Observer | None) -> Result | None:
    plan, played = run.plan, run.played
    items = [each for each in plan.items if each.id in played or recordings.is_recording(run.folder / each.folder_name)]
    if not items:
        return None
    inputs = [of_recording(run.folder / item.folder_name) for item in items]
    known = {id: each for id, each in played.items() if each}
    watcher = _Labelled(observer, run.label) if observer else None
    result = score_inputs(run.folder, inputs, list(map(plan.settings_of, items)), plan.budgets, known, watcher)
    result = result.model_copy(update={"unplayed": len(plan.items) - len(items)})
    folder.save(run.folder / folder.RESULT_FILE, result.to_json())
    return result


# Until an item has shown how long this system takes: its lag, and connecting.
_USUAL_EXTRA_S = 5


class ProgressTracker:
    """Tells the observer how far the run has got, and shows it the oldest call in progress. It is thread-safe."""

    def __init__(
        self,
        observer: Observer | None,
        plan: Plan,
        todo: Sequence[Input],
        total: int,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._observer = observer
        self._clock = clock
        self._total, self._parallel = total, plan.parallel
        self._waiting, self._waiting_s = len(todo), sum(item.duration_s for item in todo)
        self._running: dict[str, tuple[float, float]] = {}
        """When each began, and the length of its source."""
        self._showable: list[str] = []
        self._extra_s, self._timed = plan.pacing.least_quiet_s + _USUAL_EXTRA_S, 0
        self._lock = threading.RLock()

    def began(self, item: Input, *, showable: bool) -> None:
        with self._lock:
            if showable:
                self._showable.append(item.id)
            self._waiting, self._waiting_s = self._waiting - 1, self._waiting_s - item.duration_s
            self._running[item.id] = self._clock(), item.duration_s

    def ended(self, item: Input) -> None:
        with self._lock:
            self._showable = [each for each in self._showable if each != item.id]
            began_s, duration_s = self._running.pop(item.id)
            if (extra_s := self._clock() - began_s - duration_s) > 0:  # a call that failed early says nothing
                self._timed += 1
                self._extra_s += (extra_s - self._extra_s) / self._timed

    def shows(self, item: Input) -> bool:
        with self._lock:
            return self._showable[:1] == [item.id]

    def progress(self) -> Progress:
        with self._lock:
            now_s = self._clock()
            running_s = [
                max(0, began_s + length_s + self._extra_s - now_s) for began_s, length_s in self._running.values()
            ]
            work_s = sum(running_s) + self._waiting_s + self._waiting * self._extra_s
            done = self._total - self._waiting - len(self._running)
            return Progress(done, self._total, max([work_s / self._parallel, *running_s]))

    def update(self, snapshot: Snapshot) -> None:
        with self._lock:
            if self._observer:
                self._observer.update(replace(snapshot, progress=self.progress()) if self._total > 1 else snapshot)

    def item_closed(self, item: Item) -> None:
        with self._lock:
            if self._observer:
                self._observer.item_closed(item)
