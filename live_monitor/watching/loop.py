"""Make call after call until told to stop, and tell what happens."""

import errno
import itertools
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import live_monitor_replay as recordings
from live_monitor import quality
from live_monitor.analysis.analyser import UPDATE_INTERVAL_S
from live_monitor.analysis.snapshot import Snapshot
from live_monitor.catalogue import Metrics
from live_monitor.errors import LiveMonitorError, Stopped
from live_monitor.findings import warning
from live_monitor.host import resources
from live_monitor.inputs.item import Input, of_recording
from live_monitor.result import Item, Scored, Verdict
from live_monitor.running import folder as runs
from live_monitor.running.caller import LONGEST_RETRY_AFTER_S, Caller, load_models, refusal_in
from live_monitor.running.planning import Plan
from live_monitor.running.probe.process import Probe, RunningCall
from live_monitor.scoring.results import score_inputs
from live_monitor.settings import WatchSettings
from live_monitor.watching import archive, watch_events
from live_monitor.watching.alerts import AlertRules
from live_monitor.watching.prometheus import RENAMED_CAUSES, Exporter
from live_monitor.watching.rolling_window import FEWEST_WORDS
from live_monitor.watching.webhook import Webhook
from live_monitor.wording import in_words
from live_monitor_adapters.urls import public_url

FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 1, 60
# A microphone's call is renewed in a pause of both sides, or this share of its length later if there is none.
PAUSE_S, PAUSE_PATIENCE = 1, 0.05
RELEASE_INTERVAL_S = 60
LOADING_PATIENCE_S = 10
# Room is reckoned in seconds of a call: the least that must stay free, and the least for a microphone to begin with.
RESERVE_S, MICROPHONE_ROOM_S = 15, 60
# The spare room may be memory, so a microphone's call there is kept short.
SPARE_CALL_S = 300
_EVENT_BYTES_PER_S = 16_000


def watch_plan(
    plan: Plan, settings: WatchSettings, observer: watch_events.WatchObserver | None, stop: threading.Event
) -> watch_events.Ended:
    """Watch until `stop` is set or the duration has passed. Nothing that a system or a disk does ends it."""
    archive.check(output := plan.output)
    resources.share_one_heap()
    plans = list(plan.targets.values()) or [plan]
    first, *others = exporters = [
        Exporter(plan.budgets, _labels_of(each), quality.names(plan.settings), directions=[*each.settings.directions])
        for each in plans
    ]
    first.include(others)
    with ExitStack() as stack:
        metrics_url = stack.enter_context(first.serving(*settings.address)) if settings.address else None
        for each in plans:
            _load_models(each, stop)
        folder = stack.enter_context(runs.claimed(output, plan.name, resume=output is not None))
        post = None
        if settings.webhook:
            post = stack.enter_context(Webhook(settings.webhook, lambda: first.error("webhook"))).post
        teller = _Teller(archive.Archive(folder, None), post, observer)
        watches = [_Watch(each, settings, teller, own, stop) for each, own in zip(plans, exporters, strict=True)]
        system, served = _name_of(plan), f", with metrics at {metrics_url}" if metrics_url else ""
        for exporter in exporters:
            exporter.health.waiting()
        teller.tell(
            watch_events.Started(
                message=f"watching {system}, recording to {folder}{served}",
                system=system,
                folder=folder,
                metrics_url=metrics_url,
                outputs=list(plan.targets),
            )
        )
        ended = watch_events.of_outputs(_side_by_side(watches, stop)) if plan.targets else watches[0].run()
        teller.tell(ended)
        return ended


def _side_by_side(watches: list["_Watch"], stop: threading.Event) -> list[watch_events.Ended]:
    """Each output has a loop of its own, so that none waits for another. Only a fault of ours in one ends them all."""
    with ThreadPoolExecutor(len(watches), "watch") as pool:
        running = [pool.submit(each.run) for each in watches]
        try:
            resources.in_background(lambda: wait(running, return_when=FIRST_EXCEPTION))  # so that Ctrl-C is seen
        finally:
            stop.set()
    return [each.result() for each in running]


def _labels_of(plan: Plan) -> dict[str, str]:
    name = plan.items[0].output_name
    return {"system": _name_of(plan), "language": str(plan.settings.between or plan.settings.lang)} | (
        {"output": name} if name else {}
    )


def _name_of(plan: Plan) -> str:
    return plan.adapter.system_name or public_url(plan.adapter.url) or plan.adapter.name


def _load_models(plan: Plan, stop: threading.Event) -> None:
    """A download cannot be interrupted. Raises Stopped rather than make a service manager wait for one."""
    thread = ThreadPoolExecutor(1, "models")
    loading = thread.submit(load_models, plan, watching=True)
    thread.shutdown(wait=False)
    while not wait([loading], UPDATE_INTERVAL_S).done:
        if stop.is_set() and not wait([loading], LOADING_PATIENCE_S).done:
            raise Stopped
    loading.result()


def backoff_s(failures: int, every_s: float) -> float:
    """The wait after so many failures in a row. It doubles, up to a minute or the usual interval."""
    return float(min(FIRST_BACKOFF_S * 2 ** min(failures - 1, 30), max(LONGEST_BACKOFF_S, every_s)))


class _Teller:
    """The logs, the webhook and the observer. The outputs of a watch take turns at them."""

    def __init__(
        self,
        logs: archive.Archive,
        post: Callable[[watch_events.Alert], None] | None,
        observer: watch_events.WatchObserver | None,
    ) -> None:
        self.folder = logs.folder
        self.alert_ids = itertools.count(logs.last_alert_id() + 1)
        self._logs, self._post, self._observer = logs, post, observer
        self._lock = threading.Lock()

    def tell(self, event: watch_events.Event) -> None:
        with self._lock:
            if self._post and isinstance(event, watch_events.Alert):
                self._post(event)
            self._logs.write(event)
            if self._observer:
                self._observer.event(event)

    def show(self, status: watch_events.Status) -> None:
        with self._lock:
            if self._observer:
                self._observer.update(status)


class _Cut(Exception):
    """The end of the watch has cut a file short."""


class _Next(NamedTuple):
    """A call to make. A microphone's is `dialled` while the one before is still to be scored."""

    item: Input
    ending: ExitStack
    dialled: RunningCall | None = None


class _Watch:
    """Of a system, or of one output that is listened to."""

    def __init__(
        self, plan: Plan, settings: WatchSettings, teller: _Teller, exporter: Exporter, stop: threading.Event
    ) -> None:
        self._plan, self._settings = plan, settings
        self._exporter, self._teller, self._stop = exporter, teller, stop
        folder, self._output_name = teller.folder, plan.items[0].output_name
        own_name = plan.items[0].folder_name if self._output_name else None
        self._system, self._health = _name_of(plan), exporter.health
        self._archive = archive.Archive(folder, settings.keep, own_name)
        self._spare = archive.SpareRoom(folder, own_name)
        self._bytes_per_s = 2 * (plan.adapter.input_rate + plan.adapter.output_rate) + _EVENT_BYTES_PER_S
        self._place, self._disk_is_full = folder, False
        self._rules = AlertRules(settings, plan.budgets, self._system, self._tell, len(plan.items))
        self._rules.alerts.ids, self._rules.alerts.output_name = teller.alert_ids, self._output_name
        self._began_s = time.perf_counter()
        until_s = self._began_s + settings.duration_s if settings.duration_s else None
        probe = plan.probe or Probe()
        self._caller = Caller(
            plan, probe, stop, watching=True, is_over=self._call_is_over, hung_up=self._dial_ahead, until_s=until_s
        )
        self._ahead: _Next | None = None
        self._released_s = self._asked_wait_s = self._room_check_s = 0.0
        self._call: Snapshot | None = None
        self._recording = ""
        self._connected = self._heard = self._monitor_failed = False
        self._calls = self._failed_calls = self._failures_in_a_row = 0
        self._last_failure: str | None = None

    def run(self) -> watch_events.Ended:
        try:
            self._make_calls()
        finally:
            if self._ahead:
                self._ahead.ending.close()
        self._rules.finish()
        return self._result()

    def _make_calls(self) -> None:
        due_s = 0.0
        for item in itertools.cycle(self._plan.items):
            if not (self._ahead or self._wait_until(due_s)):
                break
            call, self._ahead = self._ahead or _Next(self._archive.numbered(item), ExitStack()), None
            if self._failures_in_a_row:
                self._exporter.reconnections.inc()
            began_s = self._now_s()
            try:
                held = self._make_call(call)
            finally:
                self._spare.clear()
            if held:
                self._failures_in_a_row, due_s = 0, began_s + self._settings.every
            elif not self._stopping():
                due_s = self._now_s() + self._back_off(lasted_s=self._now_s() - began_s)

    def update(self, snapshot: Snapshot) -> None:
        if not self._connected and snapshot.instrument.measured:
            self._connected, again = True, bool(self._failures_in_a_row)
            self._archive.connected(self._recording)
            self._rules.alerts.recording = None if self._in_spare_room else self._place / self._recording
            doing = "measuring" if self._in_spare_room else "recording"
            message = f"{'reconnected' if again else 'connected'}, {doing} {self._recording}"
            self._tell(watch_events.Connected(message=message, recording=self._recording, reconnected=again))
        self._call = snapshot
        self._health.follow(snapshot)
        self._rules.update(self._now_s(), snapshot)
        self._show()
        # Such a call does not count, so its words are waited for only if the watch has nothing else to go by.
        if snapshot.ended_by == "user" and self._plan.microphone is None and self._heard:
            raise _Cut
        if self._now_s() >= self._released_s + RELEASE_INTERVAL_S:
            self._released_s = self._now_s()
            resources.release_memory(collect=False)

    def item_closed(self, item: Item) -> None:
        """Never called: the score of a call is what `play` returns."""

    def _dial_ahead(self) -> None:
        """A speaker does not wait while a call is scored. Streams need none of this, as the probe keeps them."""
        call, home = self._call, self._archive.folder
        if call is None or self._plan.microphone is None or self._plan.tuning or self._stopping():
            return
        met_its_limit = call.ended_by == "error" and call.cause == "system" and call.now_s > LONGEST_BACKOFF_S
        needed_bytes = (MICROPHONE_ROOM_S + RESERVE_S) * self._bytes_per_s
        if (call.ended_by == "user" or met_its_limit) and archive.has_room(home, needed_bytes):
            item, ending = self._archive.numbered(self._plan.items[0]), ExitStack()
            with suppress(recordings.RecordingError):  # the call that is made in its place will say so
                self._ahead = _Next(
                    item, ending, ending.enter_context(self._caller.dial(item, home / item.folder_name))
                )

    def _make_call(self, call: _Next) -> bool:
        """Whether the connection held."""
        item = call.item
        length_s = item.duration_s if self._plan.microphone is None else MICROPHONE_ROOM_S
        needed_bytes = (length_s + RESERVE_S) * self._bytes_per_s
        self._choose_place(needed_bytes, is_at_home=call.dialled is not None)
        recording = self._place / item.folder_name
        self._recording, self._connected, self._asked_wait_s = item.folder_name, False, 0
        self._room_check_s = RESERVE_S / 3
        self._health.calling(item.duration_s)
        self._rules.clip = item.source_id
        self._caller.write_failed.clear()
        try:
            with call.ending:
                measured = self._caller.play(item, recording, self, dialled=call.dialled)
            spoke = self._caller.has_spoken
            inputs, settings = [of_recording(recording)], [self._plan.settings_of(item)]
            known = {item.id: measured} if measured else {}
            [scored] = score_inputs(recording, inputs, settings, known=known, any_spoke=spoke.is_set()).scored
            if scored.item.words:
                spoke.set()
        except Stopped:
            shutil.rmtree(recording)  # nothing was played
            return True
        except _Cut:
            if self._in_spare_room:
                self._bring_home(recording, needed_bytes)
            self._leave_unscored(item)
            held = True
        except (LiveMonitorError, recordings.RecordingError, OSError) as error:  # a full disk, or a lost clip
            if not recordings.is_recording(recording):
                shutil.rmtree(recording, ignore_errors=True)
            self._calls += 1
            why = warning("unmeasured_call", call=item.id, reason=str(error))
            self._fail("instrument", in_words(why, watch_events.OF_AN_ALERT))
            self._rules.abandon(why)
            self._exporter.abandon()
            self._disk_is_full |= _is_lack_of_room(error)
            held = False
        else:
            if self._in_spare_room:
                scored = scored.model_copy(update={"recording": self._bring_home(recording, needed_bytes)})
            elif self._caller.write_failed.is_set():
                self._disk_is_full = True
            self._close(scored)
            self._asked_wait_s = (refusal.retry_after_s or 0) if (refusal := refusal_in(recording)) else 0
            held = scored.item.ended_by not in ("error", "interrupted")
        self._call = None
        spared = [self._ahead and self._ahead.item.folder_name, *(each.recording for each in self._rules.alerts.firing)]
        for name in self._archive.prune(recording.name, spared):
            self._tell(
                watch_events.Removed(message=f"removed {name}, under --keep {self._settings.keep}", recording=name)
            )
        self._show()
        resources.release_memory(collect=True)
        return held

    @property
    def _in_spare_room(self) -> bool:
        return self._place != self._archive.folder

    def _choose_place(self, needed_bytes: float, *, is_at_home: bool) -> None:
        """Once the disk has been full, calls stay in the spare room until one of them has been copied back."""
        home, alerts = self._archive.folder, self._rules.alerts
        fits = archive.has_room(home, needed_bytes)
        spare = self._spare.take(needed_bytes) if (self._disk_is_full or not fits) and not is_at_home else None
        self._place, self._disk_is_full = spare or home, bool(spare) or not fits
        if self._disk_is_full:
            alerts.fire("disk", warning("disk_full", folder=str(home), has_spare_room=bool(spare)))
        else:
            self._has_room_again()

    def _bring_home(self, recording: Path, needed_bytes: float) -> Path | None:
        if kept := self._spare.bring_home(recording, needed_bytes):
            self._disk_is_full, self._rules.alerts.recording = False, kept if self._connected else None
            if self._connected:
                self._archive.connected(kept.name)
            self._has_room_again()
        return kept

    def _has_room_again(self) -> None:
        self._rules.alerts.clear("disk", warning("room_again", folder=str(self._archive.folder)), now_s=self._now_s())

    def _close(self, scored: Scored) -> None:
        item, endless = scored.item, self._plan.microphone is not None
        # A service manager may signal every process of the watch, and the probe then ends its call at once.
        if signalled := item.ended_by == "interrupted" and self._stop.is_set():
            item = item.model_copy(update={"ended_by": "user", "end_reason": None})
            scored = scored.model_copy(update={"item": item, "cause": "user"})
        # The end of the watch says nothing about the system, and a microphone may have had nothing to translate.
        fair_to_a_microphone = endless and (item.has_output or item.words or self._went_unanswered())
        if item.streams:  # they are left in mid-talk, so a few words at the end had no time to be translated
            had_enough = len(item.source_words) >= FEWEST_WORDS * (1 if item.has_output else 3)
            fair_to_a_microphone = had_enough or self._went_unanswered() or item.verdict.cause == "off_air"
        unfair = signalled or (item.ended_by == "user" and not fair_to_a_microphone)
        figures = {name: None if unfair else item.metrics[name] for name in item.metrics.names}
        self._calls += 1
        self._heard |= item.has_output
        self._tell(
            watch_events.CallEnded(
                message=(message := watch_events.call_message(item, figures, counted=not unfair)),
                recording=self._recording,
                source_id=item.source_id,
                ended_by=item.ended_by,
                end_reason=item.end_reason,
                counted=not unfair,
                metrics=figures,
                instrument=item.instrument,
                findings=[] if unfair else item.findings,
                warnings=[] if unfair else item.warnings,
                verdict=Verdict() if unfair else item.verdict,
                directions={
                    name: watch_events.Direction(metrics=dict(own.metrics), verdict=own.verdict)
                    for name, own in item.directions.items()
                    if not unfair
                },
            )
        )
        if not (item.complete or unfair):
            cause = item.verdict.cause or "no_speech"
            kind = "instrument" if scored.cause == "monitor" else RENAMED_CAUSES.get(cause, cause)
            self._fail(kind, message)
        sentences = self._rules.close(self._now_s(), scored, counted=not unfair, endless=endless)
        self._exporter.call_ended(item, sentences, whole_file=not (endless or unfair), counted=not unfair)

    def _leave_unscored(self, item: Input) -> None:
        """The window keeps what was measured of it while it went on."""
        assert self._call is not None
        self._calls += 1
        self._exporter.abandon("user")
        self._tell(
            watch_events.CallEnded(
                message=f"{item.id} ended by user: not counted",
                recording=self._recording,
                source_id=item.source_id,
                ended_by="user",
                end_reason=None,
                counted=False,
                metrics=dict.fromkeys([*Metrics.model_fields, *quality.names(self._plan.settings)]),
                instrument=self._call.instrument,
                warnings=[],
            )
        )

    def _went_unanswered(self) -> bool:
        return self._call is not None and self._call.silent_s >= self._settings.silence_s

    def _fail(self, kind: str, why: str) -> None:
        self._failed_calls += 1
        self._last_failure = why
        self._monitor_failed |= kind == "instrument"
        self._exporter.error(kind)

    def _back_off(self, lasted_s: float) -> float:
        # A system that ends every call after some minutes is not down.
        self._failures_in_a_row = 1 if self._connected and lasted_s > LONGEST_BACKOFF_S else self._failures_in_a_row + 1
        attempt = self._failures_in_a_row
        wait_s = max(backoff_s(attempt, self._settings.every), min(self._asked_wait_s, LONGEST_RETRY_AFTER_S))
        wait_s = 0 if self._ahead else wait_s
        asked = f", as the service asked for a wait of {self._asked_wait_s:g} s" if self._asked_wait_s else ""
        message = f"reconnecting in {wait_s:g} s (attempt {attempt}){asked}"
        self._tell(watch_events.Reconnecting(message=message, attempt=attempt, wait_s=wait_s))
        return wait_s

    def _wait_until(self, due_s: float) -> bool:
        """False if the watch is over first."""
        while not self._stopping():
            if (left_s := due_s - self._now_s()) <= 0:
                return True
            self._health.waiting()
            self._rules.tick(self._now_s())
            self._show(left_s)
            self._stop.wait(min(left_s, 2 * UPDATE_INTERVAL_S))
        return False

    def _stopping(self) -> bool:
        return self._stop.is_set() or self._now_s() >= (self._settings.duration_s or inf)

    def _call_is_over(self) -> bool:
        longest_s = inf if self._plan.tuning else self._settings.max_call_s  # the probe renews all outputs at once
        call, limit_s = self._call, min(longest_s, SPARE_CALL_S if self._in_spare_room else inf)
        if self._plan.microphone is not None and call is not None and call.now_s >= self._room_check_s:
            self._room_check_s = call.now_s + RESERVE_S / 3
            if not archive.has_room(self._place, RESERVE_S * self._bytes_per_s):
                return True
        if self._plan.microphone is None or call is None or call.now_s < limit_s:
            return self._stopping()
        spoke_s = max((end_s for _, end_s in [*call.source_speech[-1:], *call.heard_speech[-1:]]), default=0)
        paused = call.now_s >= spoke_s + PAUSE_S and not call.silent_s
        return paused or call.now_s >= limit_s * (1 + PAUSE_PATIENCE) or self._stopping()

    def _now_s(self) -> float:
        return time.perf_counter() - self._began_s

    def _tell(self, event: watch_events.Event) -> None:
        if isinstance(event, watch_events.Alert) and event.recording and event.state == "firing":
            self._archive.alerted(event.recording)
        self._teller.tell(event.model_copy(update={"output_name": self._output_name}))

    def _show(self, next_call_s: float | None = None) -> None:
        status = watch_events.Status(
            system=self._system,
            elapsed_s=self._now_s(),
            calls=self._calls,
            failed_calls=self._failed_calls,
            window_s=self._settings.window_s,
            figures=self._rules.window.figures,
            firing=self._rules.alerts.firing,
            call=self._call,
            next_call_s=next_call_s,
            directions=self._rules.by_direction,
            output_name=self._output_name,
            language=self._plan.settings.language,
        )
        self._exporter.update(status, self._rules.budgets())
        self._teller.show(status)

    def _result(self) -> watch_events.Ended:
        rules = self._rules
        failure = self._last_failure or (None if self._heard else "no speech was heard in any call")
        limits = [str(each) for each in self._plan.budgets if each.limits_failures]
        borne = limits and rules.broken.keys().isdisjoint(limits) and self._heard and not self._monitor_failed
        return watch_events.Ended(
            message=f"ended; calls: {self._calls}, failed: {self._failed_calls}, alerts: {rules.alerts.fired}",
            output_name=self._output_name,
            exit_status=3 if failure and not borne else 1 if rules.broken else 0,
            calls=self._calls,
            failed_calls=self._failed_calls,
            last_failure=failure,
            alerts=rules.alerts.fired,
            firing=rules.alerts.firing,
            summary=rules.window.figures,
            directions=rules.by_direction,
            budgets=rules.budgets(),
            broken={budget: watch_events.alert_message(how) for budget, how in rules.broken.items()},
            signature=rules.window.signature,
            folder=self._archive.folder,
        )


def _is_lack_of_room(error: BaseException) -> bool:
    cause = error.__cause__ or error
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)
