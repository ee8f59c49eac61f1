"""Decide when each alert fires and resolves. No clock is read: times are seconds on the watch's own."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from math import ceil, inf
from pathlib import Path
from statistics import median

from live_monitor.analysis.call_log import MAX_LIMIT_MS
from live_monitor.analysis.live_sentences import count_due
from live_monitor.analysis.sentences.lags import lags_of
from live_monitor.analysis.snapshot import FOREIGN_WORDS, Course, Snapshot, Talk, WordLag
from live_monitor.evidence import Instrument, Segment
from live_monitor.findings import Finding, warning
from live_monitor.languages import written_units
from live_monitor.metrics import budgets as limits
from live_monitor.metrics.aggregation import BY_TURN, Points, points_of, turn_points
from live_monitor.metrics.headlines import lag_of_call
from live_monitor.result import CUT_SHORT, Budget, Item, Scored
from live_monitor.settings import WatchSettings
from live_monitor.watching import drift
from live_monitor.watching.falls import Delivery, Spoken
from live_monitor.watching.rolling_window import BY_PART, FEWEST_WORDS, RollingWindow
from live_monitor.watching.watch_events import Alert, AlertKind, Figures, alert_message
from live_monitor_replay import Cause, EndedBy

# A connection has come back once it has lasted this long. A system that accepts and hangs up is still down.
STEADY_S = 10
# Before this, a call has too few sends for their 99th percentile to mean much.
FIRST_TRUST_S = 10
# Recognition that is this far behind makes the other alerts late, and its queue holds ever more audio.
MOST_BEHIND_S = 60
MOST_POINTS = 400
# The words of one phrase share most of their lag, so those of this much source make one point.
PHRASE_S = 4
_MOST_WORDS_PER_S = 8
UNLINKED_WORDS = 80
_AFTER_A_GAP_S = 60
_OF_THE_OUTPUT = ("untranslated", "wrong_language", "sample_rate")
# A doubt of these may be ours, or rest on a phrase or two.
_IF_FAILED = ("no_translation", "incomplete")
_OF_SILENCE = {"no_speech", "no_audio", "no_text"}


@dataclass
class _Raised:
    alert: Alert
    clear_since_s: float | None = None


class Alerts:
    """What is firing. A condition is raised or cleared any number of times, and only a change is told."""

    def __init__(self, system: str, tell: Callable[[Alert], None]) -> None:
        self.fired = 0
        self.recording: Path | None = None
        """That of the call which is being judged, once it has connected."""
        self.into_s = 0.0
        """How far that call has got, while it goes on."""
        self.ids = count(1)
        """The outputs of a watch share them."""
        self.output_name: str | None = None
        self._system = system
        self._tell = tell
        self._raised: dict[tuple[AlertKind, str | None], _Raised] = {}

    @property
    def firing(self) -> list[Alert]:
        return [raised.alert for raised in self._raised.values()]

    def fire(self, kind: AlertKind, finding: Finding, budget: str | None = None, recording: Path | None = None) -> None:
        """It names `recording`, or else that of the present call."""
        if raised := self._raised.get((kind, budget)):
            raised.clear_since_s = None
            return
        self.fired += 1
        recording = recording or self.recording
        alert = Alert(
            alert=kind,
            state="firing",
            id=next(self.ids),
            output_name=self.output_name,
            budget=budget,
            system=self._system,
            message=alert_message(finding, recording, self.into_s),
            finding=finding,
            recording=recording.name if recording else None,
        )
        self._raised[kind, budget] = _Raised(alert)
        self._tell(alert)

    def clear(
        self, kind: AlertKind, finding: Finding, budget: str | None = None, *, now_s: float, for_s: float = 0
    ) -> None:
        """It resolves once it has been clear `for_s`."""
        if raised := self._raised.get((kind, budget)):
            if raised.clear_since_s is None:
                raised.clear_since_s = now_s
            if now_s >= raised.clear_since_s + for_s:
                del self._raised[kind, budget]
                resolved = {"state": "resolved", "message": alert_message(finding), "finding": finding}
                self._tell(Alert.model_validate(raised.alert.model_dump(exclude={"time"}) | resolved))


class _Trend:
    """One series of lags, and whether it is climbing."""

    def __init__(self, least_rise_s: float) -> None:
        self.climb: drift.Climb | None = None
        self._least_rise_s = least_rise_s
        self._since_s = -inf

    def judge(self, points: Sequence[drift.Point]) -> None:
        points = [point for point in points if point.at_s >= self._since_s]
        if self.climb is None:
            self.climb = drift.rising(points, self._least_rise_s)
        elif (since_s := drift.level_since(points, self.climb)) is not None:
            self.climb, self._since_s = None, since_s  # or the climb that has ended would be found again


class AlertRules:
    """The conditions of the alerts. Give it each call's snapshots, then its score, and `tick` it between calls."""

    def __init__(
        self,
        settings: WatchSettings,
        budgets: Sequence[Budget],
        system: str,
        tell: Callable[[Alert], None],
        clips: int = 1,
    ) -> None:
        self.alerts = Alerts(system, tell)
        self.window = RollingWindow(settings.window_s, budgets)
        self.directions = defaultdict[str, RollingWindow](lambda: RollingWindow(settings.window_s, budgets))
        """Of two-way calls, a window for each direction."""
        self.broken: dict[str, Finding] = {}
        self.clip = ""
        """The id of the source that is being played."""
        self._settings = settings
        self._delivery = Delivery()
        self._has_account = True
        """The last call with output had a `delivered_share`. If not, we cannot tell in the next one either."""
        self._budgets = budgets
        self._hold_s = settings.window_s / 10
        self._within, self._across = _Trend(settings.drift_s), _Trend(settings.drift_s)
        self._calls: deque[drift.Point] = deque(maxlen=max(MOST_POINTS, 4 * clips))
        self._zero_s: float | None = None
        self._talk: Talk | None = None
        self._course: Course | None = None
        self._length_s = self._now_s = 0.0
        self._seen_s: list[float] = []
        self._trusted = True
        self._has_dropped = False
        self._silent_direction: str | None = None
        self._bad_output = False
        """The last call was found wanting, so only a whole good one will do."""

    def update(self, now_s: float, call: Snapshot) -> None:
        if call.phase != "connecting":
            if self._zero_s is None:
                self._zero_s, self._seen_s = now_s - call.now_s, []
            self._length_s = self.alerts.into_s = call.now_s
            self._judge_connection(now_s, call)
            self._judge_silence(now_s, call)
            self._judge_output(now_s, call)
            self._judge_timing(call)
            if call.talk is not self._talk or call.course is not self._course:
                self._follow(now_s, self._zero_s, call)
        self.tick(now_s)

    def close(self, now_s: float, scored: Scored, *, counted: bool, endless: bool) -> list[Segment]:
        """Returns the sentences that had their chance to be translated. Only they count, unless it is `counted`."""
        item, zero_s = scored.item, now_s if self._zero_s is None else self._zero_s
        sentences, self.alerts.into_s = _due(item, self._length_s), 0
        words = _word_lags(item)
        for window, own in [
            (self.window, scored),
            *((self.directions[name], own) for name, own in scored.directions.items()),
        ]:
            _close_window(window, now_s, zero_s, own, _due(own.item, self._length_s), counted=counted)
        self._close_account(now_s, zero_s, item, counted=counted)
        if item.ended_by == "error":
            self._failed(scored.cause, item.end_reason)
        elif item.ended_by == "interrupted":
            self._distrust(warning("probe_stopped"))
        elif item.ended_by != "user":
            self.alerts.clear("connection", warning("whole_call"), now_s=now_s)
            codes = {item.verdict.cause, *(each.code for each in item.findings)}
            if codes & _OF_SILENCE and item.source_speech and not item.heard_speech:
                self.alerts.fire("silence", warning("silent_call", call=item.id, sent_text="no_audio" in codes))
        if counted:
            self._judge_verdict(now_s, item)
        if counted and not endless and item.instrument.measured and not _broke_off(item.ended_by, scored.cause):
            self._trust(item.instrument)
        name = lag_of_call(item, endless=endless)
        if counted and item.complete and item.verdict.state == "ok" and (lag_s := item.metrics[name]) is not None:
            self._calls.append(drift.Point(zero_s, lag_s, f"{name} {item.source_id}"))
            self._across.judge(self._calls)
        self._within.judge(points := _points(zero_s, words, sentences))
        if self._within.climb and item.complete and counted and self._rose_little(points):
            self._within.climb = None
        self._judge_drift(now_s)
        self._zero_s, self._talk, self._course, self._length_s = None, None, None, 0.0
        self.tick(now_s)
        self.alerts.recording = None
        return sentences

    def abandon(self, why: Finding) -> None:
        """A call could not be recorded or scored."""
        self._zero_s, self._talk, self._course, self._length_s = None, None, None, 0.0
        self._distrust(why)
        self.alerts.recording, self.alerts.into_s = None, 0

    def _failed(self, cause: Cause | None, reason: str | None) -> None:
        if cause == "monitor":
            self._distrust(warning("monitor_failed", reason=reason))
        else:
            self.alerts.fire("connection", warning("call_failed", reason=reason))

    def _distrust(self, why: Finding) -> None:
        self._trusted = False
        self.alerts.fire("instrument", why)

    def tick(self, now_s: float) -> None:
        """Time has passed. A figure that hovers at its limit must stay on the right side for a while."""
        self._now_s = now_s
        if self._trusted:
            self.alerts.clear("instrument", warning("trusted_again"), now_s=now_s, for_s=self._hold_s)
        for budget in self.budgets():
            if budget.met:
                met = warning("budget_met", **self._values(budget))
                self.alerts.clear("budget", met, str(budget), now_s=now_s, for_s=self._hold_s)
            elif budget.figure in self._window_of(budget).figures:
                self._break(budget)

    def finish(self) -> None:
        """The watch is over, so a figure that is not due yet never will be."""
        for budget in self.budgets():
            if not budget.met:
                self._break(budget)

    def budgets(self) -> list[Budget]:
        windows = ((budget, self._window_of(budget)) for budget in self._budgets)
        return [limits.judged(budget, window.figures.get(budget.figure), window.doubt) for budget, window in windows]

    @property
    def by_direction(self) -> dict[str, Figures]:
        return {name: window.figures for name, window in self.directions.items()}

    def _window_of(self, budget: Budget) -> RollingWindow:
        return self.directions[budget.direction] if budget.direction else self.window

    def _break(self, budget: Budget) -> None:
        self.broken.setdefault(str(budget), finding := warning("budget_broken", **self._values(budget)))
        is_new = all(alert.budget != str(budget) for alert in self.alerts.firing)
        worst = self._window_of(budget).worst_recording(budget) if is_new and self._zero_s is None else None
        self.alerts.fire("budget", finding, str(budget), worst)

    def _values(self, budget: Budget) -> dict[str, object]:
        why_missing = self._window_of(budget).reasons.get(budget.metric) if budget.value is None else None
        filled_s = min(self._settings.window_s, ceil(self._now_s))
        return budget.model_dump() | {"window_s": filled_s, "why_missing": why_missing}

    def _judge_connection(self, now_s: float, call: Snapshot) -> None:
        if call.ended_by == "error":
            self._failed(call.cause, call.end_reason)
        elif call.off_air:
            self._has_dropped = True
            self.alerts.fire("connection", warning("stream_down", side=call.off_air, reason=call.off_air_reason))
        elif self._has_dropped:
            self.alerts.clear("connection", warning("stream_back"), now_s=now_s, for_s=STEADY_S)
        elif call.ended_by is None and call.now_s >= STEADY_S and call.last_heard_s is not None:
            self.alerts.clear("connection", warning("call_held", held_s=STEADY_S), now_s=now_s)

    def _judge_silence(self, now_s: float, call: Snapshot) -> None:
        if call.silent_s >= self._settings.silence_s:
            self._silent_direction = call.silent_direction or self._silent_direction
            finding = warning("unanswered", silent_s=call.silent_s)
            self.alerts.fire("silence", finding.model_copy(update={"direction": call.silent_direction}))
        elif self._silent_direction:  # that the other is heard, as in the next call, says nothing of it
            own = call.course.directions.get(self._silent_direction) if call.course else None
            self._silent_direction = None if own and own.lag_s is not None else self._silent_direction
        elif call.last_heard_s is not None and call.last_heard_s >= call.on_air_s and not call.off_air:
            self.alerts.clear("silence", warning("heard_again"), now_s=now_s)

    def _judge_output(self, now_s: float, call: Snapshot) -> None:
        """In a long call. Unlinked words tell only once this call has shown that its languages can be linked."""
        course = call.course if call.course and len(call.course.settled) >= FEWEST_WORDS else None
        latest = [*course.settled[-1:], *course.provisional] if course else []
        if call.off_air or (latest and latest[-1].at_s < call.on_air_s > call.now_s - _AFTER_A_GAP_S):
            return  # with no floor, no word could be linked
        if call.foreign_words >= FOREIGN_WORDS:
            self.alerts.fire("output", warning("foreign_words", count=call.foreign_words, language=call.language))
        elif course and course.unlinked_words >= UNLINKED_WORDS:
            self.alerts.fire("output", warning("unlinked_words", count=course.unlinked_words))
        elif course and course.lag_s is not None and not (call.foreign_words or self._bad_output):
            self.alerts.clear("output", warning("translating_again"), now_s=now_s)

    def _judge_verdict(self, now_s: float, item: Item) -> None:
        verdict = item.verdict
        is_padded = verdict.cause == "added_output" and sum(each.count for each in item.added) >= FEWEST_WORDS
        is_one_way = verdict.cause == "no_speech" and any(each.has_output for each in item.directions.values())
        has_failed = verdict.state == "failed" and (verdict.cause in _IF_FAILED or is_one_way)
        if verdict.cause in _OF_THE_OUTPUT or is_padded or has_failed:
            self._bad_output = True
            self.alerts.fire("output", warning("bad_output", call=item.id, **verdict.model_dump()))
        elif verdict.state == "ok":
            self._bad_output = False
            self.alerts.clear("output", warning("translating_again"), now_s=now_s)

    def _judge_timing(self, call: Snapshot) -> None:
        instrument = call.instrument
        worst_ms = max(instrument.send_lateness_ms.max or 0, instrument.loop_lag_ms.max or 0)
        decided = worst_ms > MAX_LIMIT_MS or call.now_s >= FIRST_TRUST_S
        if call.behind_s > MOST_BEHIND_S:
            self._distrust(warning("recognition_behind", behind_s=call.behind_s))
        elif decided and instrument.measured and not _broke_off(call.ended_by, call.cause):
            self._trust(instrument)

    def _trust(self, instrument: Instrument) -> None:
        self._trusted = instrument.trusted
        if not instrument.trusted:
            sends, loop = instrument.send_lateness_ms, instrument.loop_lag_ms
            late = {
                "send_max_ms": sends.max,
                "send_p99_ms": sends.p99,
                "loop_max_ms": loop.max,
                "loop_p99_ms": loop.p99,
            }
            self._distrust(warning("untrusted", **{name: ms or 0 for name, ms in late.items()}))

    def _follow(self, now_s: float, zero_s: float, call: Snapshot) -> None:
        self._talk, self._course = call.talk, call.course
        sentences = [*call.talk.settled, *call.talk.provisional] if call.talk else []
        words = [*call.course.settled, *call.course.provisional] if call.course else []
        self.window.follow(zero_s, sentences)
        self.window.follow_words(zero_s, words, call.last_heard_s or 0)
        if call.course:
            self.window.follow_shares(zero_s, _of_turns(call.course))
            for name, own in call.course.directions.items():
                if lags := [*own.settled, *own.provisional]:
                    self.directions[name].follow_words(zero_s, lags, lags[-1].heard_s)
                    self.directions[name].follow_shares(zero_s, {"delivered_share": [*own.delivered], **_of_turns(own)})
        self._within.judge(_points(zero_s, words, sentences))
        self._judge_drift(now_s)
        if call.course and call.course.delivered and self._has_account:
            delivered: Points = [*call.course.delivered]
            self.window.follow_shares(
                zero_s, {"delivered_share": delivered, "added_share": self._added(call, call.course)}
            )
            self._delivery.follow(_spoken(zero_s, delivered, self.clip))
            self._judge_delivery(now_s)

    def _added(self, call: Snapshot, course: Course) -> Points:
        """For each word of the output, when it was first seen and whether it is no translation."""
        words = len(call.final_words) + len(call.provisional_words) or len(
            written_units(call.system_text, call.language)
        )
        self._seen_s[words:] = [call.now_s] * (words - len(self._seen_s))
        added = {at for each in course.added for at in range(*each.words)}
        return [(seen_s, at in added) for at, seen_s in enumerate(self._seen_s)]

    def _close_account(self, now_s: float, zero_s: float, item: Item, *, counted: bool) -> None:
        delivered = points_of("delivered_share", item)
        if item.has_output and item.source_words:
            self._has_account = bool(delivered)
        # A call that failed in another way has an alert of its own.
        is_whole = counted and (item.complete or item.verdict.cause == "incomplete")
        self._delivery.close(_spoken(zero_s, delivered if is_whole else _reached(item), item.source_id))
        self._judge_delivery(now_s)

    def _judge_delivery(self, now_s: float) -> None:
        if fall := self._delivery.fall:
            self.alerts.fire("delivery", warning("delivery_fell", share=fall.share, words=fall.words, usual=fall.usual))
        else:
            self.alerts.clear("delivery", warning("delivery_back"), now_s=now_s)

    def _rose_little(self, points: Sequence[drift.Point]) -> bool:
        """A whole call that is too short to show a level stretch can still show that it has no such climb."""
        climb = self._within.climb
        if climb is None or len(points) < drift.FEWEST_POINTS or points[-1].at_s - points[0].at_s < climb.over_s:
            return False
        return drift.is_level(points, climb)

    def _judge_drift(self, now_s: float) -> None:
        if climb := self._within.climb or self._across.climb:
            values = {"rise_s": climb.rise_s, "over_s": climb.over_s, "s_per_min": climb.s_per_min}
            self.alerts.fire("drift", warning("lag_rising", **values, within_call=bool(self._within.climb)))
        else:
            self.alerts.clear("drift", warning("lag_level"), now_s=now_s)


def _close_window(
    window: RollingWindow, now_s: float, zero_s: float, scored: Scored, sentences: Sequence[Segment], *, counted: bool
) -> None:
    item, words = scored.item, _word_lags(scored.item)
    window.close_words(zero_s, words, words[-1].heard_s if words else now_s - zero_s, counted=counted)
    parts = {name: points_of(name, item) for name in BY_PART}
    if item.ended_by in CUT_SHORT:  # the rest of its source would lie in the time of the calls to come
        parts = {name: [each for each in own if zero_s + each[0] <= now_s] for name, own in parts.items()}
    if not counted:  # it may have failed only by being stopped
        parts["delivered_share"] = _reached(item)
        parts |= {name: turn_points(name, item.turns if item.links else []) for name in BY_TURN}
    window.close_shares(zero_s, parts, counted=counted)
    window.close(zero_s, now_s, sentences, scored if counted else None)


def _word_lags(item: Item) -> list[WordLag]:
    return [WordLag(item.source_words[link.source].start_s, link.lag_s) for link in item.links]


def _reached(item: Item) -> Points:
    """Where a call was cut, what follows its last link may have been on its way."""
    return points_of("delivered_share", item)[: max((link.source + 1 for link in item.links), default=0)]


def _of_turns(course: Course) -> dict[str, Points]:
    return {name: turn_points(name, course.turns) for name in BY_TURN}


def _broke_off(ended_by: EndedBy | None, cause: Cause | None) -> bool:
    """Whether the probe stopped in the middle of the call. Its punctuality until then must not clear an alert."""
    return ended_by == "interrupted" or cause == "monitor"


def _spoken(zero_s: float, words: Points, clip: str) -> list[Spoken]:
    return [Spoken(zero_s + at_s, bool(delivered), clip) for at_s, delivered in words]


def _points(zero_s: float, words: Sequence[WordLag], sentences: Sequence[Segment]) -> list[drift.Point]:
    """The lag through a call: by its linked words, or else by its sentences."""
    if words:
        latest = sorted(words[-MOST_POINTS * PHRASE_S * _MOST_WORDS_PER_S :])
        phrases = [list(phrase) for _, phrase in groupby(latest, lambda word: word.at_s // PHRASE_S)][-MOST_POINTS:]
        return [drift.Point(zero_s + each[0].at_s, median(word.lag_s for word in each)) for each in phrases]
    return [drift.Point(zero_s + start_s, lag_s) for start_s, lag_s in lags_of(sentences[-MOST_POINTS:])]


def _due(item: Item, length_s: float) -> list[Segment]:
    """Without those that a cut call never played, or that the system may still have been translating."""
    if item.ended_by in ("quiet", "system", "deadline"):
        return item.segments
    sentences = item.segments[: count_due(item.segments, length_s)]
    # The last one heard may have been cut in the middle, which would falsify its lag.
    return [each for each in sentences if not each.text or each.group != sentences[-1].group]
