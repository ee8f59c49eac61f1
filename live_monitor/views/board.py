"""How each output of a call or a watch stands now. The terminal and the wall both draw this."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

from live_monitor.analysis.live_links import MOST_UNLINKED_WORDS
from live_monitor.analysis.snapshot import FOREIGN_WORDS, LONG_SILENCE_S, Snapshot
from live_monitor.errors import InputError
from live_monitor.metrics import budgets as limits
from live_monitor.result import Budget, Item
from live_monitor.settings import WatchSettings
from live_monitor.watching.watch_events import Alert, Status, duration

Level = Literal["good", "idle", "warn", "bad", "stale"]
WORST_FIRST: tuple[Level, ...] = "bad", "stale", "warn", "idle", "good"
# An output is stale after this long without news. Preparing a call and scoring it give none.
NO_NEWS_S, NO_NEWS_BETWEEN_CALLS_S = 5, 60
# Or when analysis is this far behind, or the latest link is this much older than the latest speech.
MOST_BEHIND_S, OLDEST_LINK_S = 15, 45
# After so long with no speech, the last lag says nothing. The speaker may have paused, or their microphone be dead.
BREAK_S = 30
# With no window, delivery is that of the latest words: five minutes of them, so that a good hour cannot hide a fall.
RECENT_WORDS, FEWEST_WORDS = 750, 20
LITTLE_DELIVERED = 0.6
# A trend has a point for each second that had a lag, which makes ten minutes unless calls are far apart.
TREND_POINTS = 590
_BRIDGED_S = 3
_SPANS_S = 60, 120, 300, 600, 900, 1800, 3600, 3 * 3600, 6 * 3600, 24 * 3600
# Each lag that a view may show, with the figures whose budget is its line.
_LAGS = {
    "word lag": ("word_lag_s", "word_lag_p90_s"),
    "sentence lag": ("lag_p50_s", "lag_p90_s"),
    "running LAAL": ("laal_s",),
    "lag": ("lag_p50_s", "laal_s"),
}
# An alert's own message may quote an address or a path. These can go on a wall.
_ALERTS = {
    "connection": "no connection",
    "silence": "nothing is heard",
    "output": "not a translation",
    "delivery": "delivery fell",
    "budget": "budget broken",
    "drift": "lag keeps rising",
    "instrument": "monitor in trouble",
    "disk": "disk full",
}


class State(NamedTuple):
    level: Level
    words: str
    detail: str = ""
    """Like `words`, it holds nothing that a system or a user wrote."""


def budgets_in(texts: Iterable[object]) -> list[Budget]:
    """Those that a view can draw. What is wrong with any other is told where the run is planned."""
    found = []
    for text in texts:
        with suppress(InputError):
            found += limits.parse([str(text)])
    return found


def lag_of(call: Snapshot) -> tuple[str, float | None]:
    """The best figure that the call has, with its name. A break has none, nor has speech in the wrong language."""
    name, lag_s = ("sentence lag", call.talk.lag_s) if call.talk else ("running LAAL", call.laal_s)
    if call.course:
        name, lag_s = "word lag", call.word_lag_s
    elif call.silent_s >= LONG_SILENCE_S:
        name, lag_s = "lag", call.lag_s
    return name, None if call.foreign_words >= FOREIGN_WORDS or call.off_air or _is_break(call) else lag_s


def alert_words(alert: Alert) -> str:
    return _ALERTS.get(alert.alert, alert.alert)


@dataclass(frozen=True)
class Tile:
    """One output at one moment. A stale one has no figures."""

    name: str
    state: State
    call: Snapshot | None
    """None between the calls of a watch."""
    latest: Snapshot | None
    """Of this call, or else of the one before."""
    lag_name: str
    lag_s: float | None
    budget_s: float | None
    delivered_share: float | None
    firing: Sequence[Alert]
    points: Sequence[tuple[float, float]]
    now_s: float
    """On the clock of the trend's `points`."""

    def trend(self, columns: int) -> tuple[int, list[float | None]]:
        """The span in seconds that ends now, and the median lag in each part of it."""
        age_s = self.now_s - self.points[0][0] if self.points else 0
        span_s = next((each for each in _SPANS_S if each >= age_s), _SPANS_S[-1])
        step_s = span_s / columns
        first = math.floor(self.now_s / step_s) + 1 - columns
        parts: list[list[float]] = [[] for _ in range(columns)]
        for (at_s, lag_s), (next_s, _) in pairwise([*self.points, (self.now_s + step_s, 0)]):
            until_s = next_s if next_s <= at_s + _BRIDGED_S + step_s else at_s
            begin, stop = (math.floor(each / step_s) - first for each in (at_s, until_s))
            for column in range(max(begin, 0), min(max(begin + 1, stop), columns)):
                parts[column].append(lag_s)
        return span_s, [median(each) if each else None for each in parts]


def furthest(tiles: Sequence[Tile]) -> Snapshot | None:
    """The call that knows the speaker's latest word. One that has ended or hung may be far along an earlier clock."""

    def rank(tile: Tile) -> tuple[bool, list[float]]:
        is_fresh = tile.call is not None and _is_live(tile.call) and tile.state.level != "stale"
        return is_fresh, [word.start_s for word in tile.latest.source_words[-1:]] if tile.latest else []

    return max(known, key=rank).latest if (known := [each for each in tiles if each.latest]) else None


class _Output:
    def __init__(self, name: str | None, told_s: float) -> None:
        self.name, self.told_s = name, told_s
        self.call: Snapshot | None = None
        self.latest: Snapshot | None = None
        self.status: Status | None = None
        self.item: Item | None = None
        """The result of `call`, once it has one."""
        self.points: deque[tuple[float, float]] = deque(maxlen=TREND_POINTS)
        self.now_s = 0.0
        self.zero_s = math.inf
        """When the call began by the board's clock, going by the promptest snapshot."""

    @property
    def has_ended(self) -> bool:
        return bool(self.item or (self.call and self.call.ended_by and not self.status))

    def follow(self, call: Snapshot | None, status: Status | None, clock_s: float) -> None:
        if not (call and self.call and call.id == self.call.id and call.now_s >= self.call.now_s):
            self.zero_s, self.item = math.inf, None
            if status is None:  # the next item of a run may be another system's
                self.points.clear()
        self.call, self.latest, self.status, self.told_s = call, call or self.latest, status, clock_s
        self.now_s = status.elapsed_s if status else call.now_s if call else 0
        if call and _is_live(call):
            self.zero_s = min(self.zero_s, clock_s - call.now_s)


class Board:
    """Give it the snapshots of a run, or the statuses of a watch. It is not thread-safe.

    Unless the calls are in `real_time`, one that takes longer than it lasted is not thought to be behind.
    """

    def __init__(
        self, budgets: Sequence[Budget] = (), *, real_time: bool = True, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._budgets, self._real_time, self._clock = budgets, real_time, clock
        self._outputs: dict[str | None, _Output] = {}
        self._expected: list[str] = []

    def expect(self, names: Iterable[str]) -> None:
        """These get a tile, in this order, even if nothing is ever told of them. Others follow by name."""
        self._expected = list(names)
        for name in self._expected:
            self._outputs.setdefault(name, _Output(name, self._clock()))

    def update(self, news: Snapshot | Status) -> None:
        name, clock_s = news.output_name, self._clock()
        if name not in self._outputs:  # those of a run that have ended took their turn before it
            self._outputs = {key: each for key, each in self._outputs.items() if not each.has_ended}
        output = self._outputs.setdefault(name, _Output(name, clock_s))
        call, status = (news.call, news) if isinstance(news, Status) else (news, None)
        output.follow(call, status, clock_s)
        is_due = not output.points or math.floor(output.now_s) > output.points[-1][0]
        if is_due and call and _is_live(call) and not self._behind(output):
            is_known = _is_timed(call) or call.silent_s >= LONG_SILENCE_S  # or each call would begin with a dip
            if is_known and (lag_s := lag_of(call)[1]) is not None:
                output.points.append((output.now_s, lag_s))

    def item_closed(self, item: Item) -> None:
        if (output := self._outputs.get(item.output_name)) and output.call and output.call.id == item.id:
            output.item = item

    def tiles(self) -> list[Tile]:
        names = [*self._expected, *sorted(self._outputs.keys() - self._expected, key=str)]
        return [self._tile(self._outputs[name]) for name in names if name in self._outputs]

    def _tile(self, output: _Output) -> Tile:
        call, status = output.call, output.status
        figures = status.figures if status else dict(output.item.metrics) if output.item else {}
        lag_name, lag_s = lag_of(call) if call and not output.item else _past_lag(figures, call)
        delivered = figures.get("delivered_share") if status or output.item else _recently_delivered(call)
        budget_s = self._limit("<", _LAGS[lag_name])
        firing = sorted(status.firing if status else (), key=lambda each: [*_ALERTS, each.alert].index(each.alert))
        stale = self._unheard_of(output) or self._behind(output)
        if call and call.off_air and not self._unheard_of(output):
            state = State(
                "bad", "off air", f"the {'speaker' if call.off_air == 'source' else 'output'}'s stream is down"
            )
        elif firing and not self._unheard_of(output):
            state = State("bad", alert_words(firing[0]))
        elif not (call and _is_live(call)):
            state = stale or _at_rest(output)
        else:
            state = stale or _fault(call) or self._standing(call, lag_s, budget_s, delivered)
        if status and state.level == "idle" and (past := _past_lag(figures, call))[1] is not None:
            lag_name, lag_s = f"recent {past[0]}", past[1]
        if stale or (state.level == "bad" and not (call and _is_live(call) and not call.off_air)):
            lag_s = delivered = None
        latest, points = output.latest, [*output.points]
        name = output.name or (latest.language if latest else status and status.language) or ""
        return Tile(name, state, call, latest, lag_name, lag_s, budget_s, delivered, firing, points, output.now_s)

    def _limit(self, side: str, names: Sequence[str]) -> float | None:
        fitting = [each for each in self._budgets if each.comparison.startswith(side) and each.limit > 0]
        return next((each.limit for name in names for each in fitting if each.metric == name), None)

    def _unheard_of(self, output: _Output) -> State | None:
        age_s = self._clock() - output.told_s
        allowed_s = NO_NEWS_S if output.call and _is_live(output.call) else NO_NEWS_BETWEEN_CALLS_S
        if age_s > allowed_s and not output.item:
            return State("stale", "stale", f"no news for {duration(round(age_s))}")
        return None

    def _behind(self, output: _Output) -> State | None:
        """Snapshots keep coming when the probe or a recogniser hangs."""
        if not ((call := output.call) and _is_live(call)):
            return None
        behind_s = max(call.behind_s, output.told_s - output.zero_s - call.now_s if self._real_time else 0)
        if behind_s > MOST_BEHIND_S:
            return State("stale", "stale", f"analysis is {duration(round(behind_s))} behind")
        if (course := call.course) and course.unlinked_words <= MOST_UNLINKED_WORDS:
            timed_s = max((each.heard_s for each in [*course.settled[-1:], *course.provisional]), default=0)
            age_s = (call.last_heard_s or 0) - timed_s
            if age_s > OLDEST_LINK_S and _speech_s(call, timed_s) > OLDEST_LINK_S / 2:
                return State("stale", "stale", f"no word has been timed for {duration(round(age_s))}")
        return None

    def _standing(self, call: Snapshot, lag_s: float | None, budget_s: float | None, delivered: float | None) -> State:
        least = self._limit(">", ["delivered_share"]) or LITTLE_DELIVERED
        if lag_s is not None and budget_s is not None and lag_s > budget_s:
            return State("warn", "over budget")
        if delivered is not None and delivered < least:
            return State("warn", "missing speech", f"under {least:.0%} is delivered")
        if call.trust == "NOT trusted":
            return State("warn", "timing in doubt", "this machine was too busy")
        if _is_break(call):
            return State("idle", "nobody speaks", f"for {duration(round(_quiet_s(call)))}")
        if call.last_heard_s is None:
            return State("idle", "nothing heard yet")
        if lag_s is None or not _is_timed(call):
            return State("idle", "measuring")
        return State("good", "live" if budget_s is None else "within budget")


def _is_live(call: Snapshot) -> bool:
    return call.phase not in ("connecting", "finishing")


def _quiet_s(call: Snapshot) -> float:
    return call.now_s - max([call.last_heard_s or 0, *(end_s for _, end_s in call.source_speech[-1:])])


def _is_break(call: Snapshot) -> bool:
    return call.phase == "listening" and call.silent_s < LONG_SILENCE_S and _quiet_s(call) > BREAK_S


def _is_timed(call: Snapshot) -> bool:
    """Until then, a lag is only the age of what is owed."""
    return (call.course.lag_s if call.course else call.talk.lag_s if call.talk else call.laal_s) is not None


def _speech_s(call: Snapshot, since_s: float) -> float:
    """How much has been heard since, or said if the output is text. After a break, the first links take a while."""
    return sum(end - max(start, since_s) for start, end in call.heard_speech or call.source_speech if end > since_s)


def _fault(call: Snapshot) -> State | None:
    if call.foreign_words >= FOREIGN_WORDS:
        return State("bad", "wrong language", f"the last {call.foreign_words} words were not in {call.language}")
    if call.silent_s >= LONG_SILENCE_S:
        level: Level = "bad" if call.silent_s >= WatchSettings.silence_s else "warn"
        which = f" in {call.silent_direction}" if call.silent_direction else ""
        return State(level, "silent", f"nothing heard{which} for {duration(round(call.silent_s))} of source")
    if call.course and (count := call.course.unlinked_words) > MOST_UNLINKED_WORDS and call.word_lag_s is None:
        return State("bad", "no translation", f"the last {count} words match nothing in the source")
    return None


def _at_rest(output: _Output) -> State:
    call, status, item = output.call, output.status, output.item
    if item and item.verdict.cause:
        return State("bad" if item.verdict.state == "failed" else "warn", item.verdict.state, item.verdict.cause)
    if call and call.ended_by == "error":
        return State("bad", "call failed")
    if call:
        return State("idle", "ended" if item else call.phase)
    if status and status.next_call_s is not None:
        return State("idle", "between calls", f"next in {duration(math.ceil(status.next_call_s))}")
    return State("idle", "connecting")


def _past_lag(figures: Mapping[str, float | None], call: Snapshot | None) -> tuple[str, float | None]:
    known = ((name, lag_s) for name, (figure, *_) in _LAGS.items() if (lag_s := figures.get(figure)) is not None)
    return next(known, (lag_of(call)[0] if call else "word lag", None))


def _recently_delivered(call: Snapshot | None) -> float | None:
    words = call.course.delivered[-RECENT_WORDS:] if call and call.course else ()
    return sum(delivered for _, delivered in words) / len(words) if len(words) >= FEWEST_WORDS else None
