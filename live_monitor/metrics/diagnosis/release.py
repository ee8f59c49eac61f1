"""Find the rule by which a system lets its speech go, from the moments at which its phrases begin.

    ready = delay + slowness * cue

The cue is when the word was said or, for a system that waits, when the speaker next paused. A phrase can begin later
than it is ready, behind earlier speech, but never sooner. Each rule is charged for its misses, and the cheapest wins.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from live_monitor.metrics.diagnosis.timeline import SHORTEST_PAUSE_S, Flags, Steps, Turns
from live_monitor.metrics.statistics import Floats, drift

# About the error of a word's time. A miss costs the logarithm of its size in these, as under a Cauchy distribution.
_ERROR_S = 0.1
# The most that a late phrase costs, if it may have been queued. It is twice as much after a long silence.
_QUEUED_COST = 1.15
# The differences in cost that decide for and against a rule.
_FOR, _AGAINST = 3, -3
# After a shorter silence, the output was still busy with what came before.
IDLE_S, _LONG_IDLE_S = 0.45, 0.65
# Audio that arrives this long before it is played was not paced by the system.
_EARLY_S = 0.2
_PAUSES_S = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 1e5)
_MOST_TRIED = 64
_FEWEST_MARKS, _LEAST_GROWTH_S = 4, 0.3
# Growth must be so many times the usual miss, and so many times the wandering between these few stretches.
_OVER_MISS, _OVER_WANDERING, _STRETCHES = 4, 8, 4
# One mark fewer will do if the lag grows by this much.
_PLAIN_GROWTH_S = 2
# Two rates that are closer cannot be told apart.
_ALIKE = 0.04
_WRONGLY_LINKED = 0.05


@dataclass(frozen=True)
class Rule:
    delay_s: float
    slowness: float = 1
    turns: Turns | None = None
    """Those whose ends it waits for, if it does."""
    cost: float = 0
    miss_s: float = 0
    """The median, where the output was idle before."""
    by_arrival: bool = False

    @property
    def is_exact(self) -> bool:
        return self.miss_s < 1.5 * _ERROR_S


@dataclass(frozen=True)
class Release:
    rule: Rule
    or_waiting: Rule | None = None
    """A rule of waiting that fits as well."""
    or_slow: bool = False
    """What seems a long voice may as well be slow computing."""


@dataclass(frozen=True)
class _Marks:
    """Moments of the output, each with its step and the moment of the source that it answers."""

    steps: NDArray[np.intp]
    at_s: Floats
    cue_s: Floats
    is_free: Flags
    """Nothing was in its way, so it shows when the system was ready."""
    most_cost: Floats
    """Of being late."""
    is_idle: Flags
    by_arrival: bool

    def only(self, kept: Flags) -> "_Marks":
        return replace(self, **{name: value[kept] for name, value in vars(self).items() if name != "by_arrival"})


def is_free(steps: Steps) -> Flags:
    """Whether the output paused for longer than the speaker, and so had nothing left to say."""
    own_s, speakers_s = steps.heard.pause_s, steps.said.pause_s
    free: Flags = (own_s >= IDLE_S) & (own_s > max(1, steps.length) * speakers_s + SHORTEST_PAUSE_S)
    free[0] = True
    return free


def is_unpaced(steps: Steps) -> bool:
    """Whether audio waits in the player, by the end of a phrase at least. If not, arrivals only repeat playback."""
    queued_s = steps.heard.at_s - steps.heard.arrived_s
    return bool(np.median(queued_s[np.append(steps.said.pause_s[1:] > 0, True)]) > _EARLY_S)


def release_of(steps: Steps) -> Release:
    series = [] if steps.is_text else [_marks(steps, by_arrival=False)]
    if steps.is_text or is_unpaced(steps):
        series.append(_marks(steps, by_arrival=True))
    # Arrivals show more, unless they come in chunks so long that playback is the more regular.
    streaming = min((_fit(steps, marks) for marks in series), key=lambda rule: rule.miss_s - _ERROR_S * rule.by_arrival)
    or_slow = not (streaming.by_arrival and streaming.is_exact) and _idles_while_behind(steps, streaming)
    gain, waiting = max(_waiting(steps, series), key=lambda found: found[0], default=(-np.inf, None))
    if waiting and gain > _FOR:
        return Release(waiting)
    if waiting and waiting.turns and gain > _AGAINST:
        is_closer = waiting.is_exact and waiting.miss_s < streaming.miss_s / 2 and not streaming.is_exact
        if is_closer or _too_soon(steps, waiting.turns) <= _WRONGLY_LINKED:
            return Release(streaming, or_waiting=waiting, or_slow=or_slow)
    return Release(streaming, or_slow=or_slow or (not steps.shows_arrivals and _is_all_stretched(steps)))


def _marks(steps: Steps, *, by_arrival: bool) -> _Marks:
    """Where either side resumes after a pause. Arrivals are also marked at the last word before one."""
    said, heard, free = steps.said, steps.heard, is_free(steps)
    begins = (said.pause_s > 0) | free
    lead_s = heard.at_s - heard.resumed_s
    is_paired = (said.pause_s > 0) & (heard.pause_s > 0) & (abs(said.at_s - said.resumed_s - lead_s) < 1)
    cue_s = np.where(is_paired, said.resumed_s, said.at_s - lead_s)
    marked = begins | (by_arrival & np.append(begins[1:], True))
    at_s = heard.resumption_arrived_s if by_arrival else heard.resumed_s
    idle = (heard.pause_s >= IDLE_S) | (by_arrival & (heard.at_s - heard.arrived_s > _EARLY_S))
    is_hurried = ~idle & (heard.pause_s < said.pause_s - SHORTEST_PAUSE_S)
    most = np.select([free, is_hurried, heard.pause_s > _LONG_IDLE_S], [np.inf, 0, 2 * _QUEUED_COST], _QUEUED_COST)
    return _Marks(np.arange(len(free)), at_s, cue_s, free, most, idle, by_arrival).only(marked)


def _waiting(steps: Steps, series: list[_Marks]) -> Iterator[tuple[float, Rule]]:
    """For each set of pauses that it may wait for: how much cheaper that rule is than not waiting, and the rule."""
    for turns in _possible_turns(steps, by_arrival=series[-1].by_arrival):
        gain, rules = 0.0, []
        for marks in series:
            # Inside a turn, speech goes on from where it was under either rule.
            telling = marks.only(marks.by_arrival | marks.is_free | turns.begins[marks.steps])
            rule, other = _fit(steps, replace(telling, cue_s=turns.ends_s[telling.steps])), _fit(steps, telling)
            if _outruns(steps, other):
                other = _with_delay(telling, 1)
            gain += other.cost - rule.cost
            rules.append((rule, other))
        rule, other = min(rules, key=lambda pair: pair[0].miss_s - _ERROR_S * pair[0].by_arrival)
        if rule.delay_s > -_ERROR_S and _too_soon(steps, turns) < 0.25:
            # A rule that is only the less bad of two is no more than a doubt.
            if not (rule.is_exact or rule.miss_s < other.miss_s / 2):
                gain = min(gain, _FOR if gain > 0 or is_free(steps).sum() < _FEWEST_MARKS else _AGAINST)
            yield gain, replace(rule, turns=turns)


def _possible_turns(steps: Steps, *, by_arrival: bool) -> Iterator[Turns]:
    """A system hears pauses in its own way, so no one length need give its turns. Bursts of audio show them."""
    said, heard = steps.said, steps.heard
    for _, alike_s in groupby(_PAUSES_S, lambda pause_s: len(said.turn_ends_s(pause_s))):
        yield said.turns(next(alike_s))
    if by_arrival:
        yield said.turns_at(np.diff(heard.arrived_s, prepend=-np.inf) > heard.speech_s + SHORTEST_PAUSE_S)


def _outruns(steps: Steps, rule: Rule) -> bool:
    """Whether most words were heard before a system that does not wait, and is so slow, could have had them ready."""
    early_s = rule.delay_s + rule.slowness * steps.said.at_s - steps.heard.at_s
    return rule.slowness > 1 and float(np.median(early_s)) > _LEAST_GROWTH_S + _OVER_MISS * rule.miss_s


def _too_soon(steps: Steps, turns: Turns) -> float:
    """The share of the words that were heard before their turn ended."""
    return float((steps.heard.at_s < turns.ends_s).mean())


def _fit(steps: Steps, marks: _Marks) -> Rule:
    best = _with_delay(marks, 1)
    for shown in (marks.is_idle, marks.is_free):
        sample = marks.only(shown & (np.cumsum(shown) % (1 + shown.sum() // _MOST_TRIED) == 0))
        if (count := len(set(sample.cue_s))) < _FEWEST_MARKS - 1:
            continue
        slowness = (drift(list(sample.cue_s), list(sample.at_s)) or 0) / 60
        rule = _with_delay(marks, slowness)
        least_s = _PLAIN_GROWTH_S if count < _FEWEST_MARKS else _LEAST_GROWTH_S
        chance_s = max(_OVER_MISS * rule.miss_s, _OVER_WANDERING * _wandering_s(sample, slowness))
        grows = (slowness - 1) * np.ptp(sample.cue_s) > max(least_s, chance_s)
        is_better = rule.cost < best.cost - _FOR * (best.slowness == 1)
        if grows and is_better and _grows_throughout(sample, slowness) and _is_not_the_voice(steps, sample, rule):
            best = rule
    return best


def _wandering_s(marks: _Marks, slowness: float) -> float:
    """How far the lag would stray by chance, if its changes from one stretch to the next were random and added up."""
    misses_s = marks.at_s - slowness * marks.cue_s
    changes_s = np.diff([each.mean() for each in np.array_split(misses_s, min(len(misses_s), _STRETCHES))])
    return float(np.linalg.norm(changes_s))


def _grows_throughout(marks: _Marks, slowness: float) -> bool:
    """From each third to the next, at half the rate at least. A lag that jumps once does not."""
    cues_s, lags_s = (
        np.diff([np.median(third) for third in np.array_split(each, 3)])
        for each in (marks.cue_s, marks.at_s - marks.cue_s)
    )
    return bool((lags_s > (slowness - 1) / 2 * cues_s).all())


def _with_delay(marks: _Marks, slowness: float) -> Rule:
    delays_s = marks.at_s - slowness * marks.cue_s
    tried_s = np.sort(delays_s)[:: 1 + len(delays_s) // _MOST_TRIED]
    misses_s = delays_s - tried_s[:, np.newaxis]
    costs = np.log1p((misses_s / _ERROR_S) ** 2) / 2
    costs = np.where(misses_s > 0, np.minimum(costs, marks.most_cost), 2 * costs).sum(axis=1)
    best = int(costs.argmin())
    miss_s = np.median(abs(misses_s[best, marks.is_free | (marks.by_arrival & marks.is_idle)]))
    return Rule(float(tried_s[best]), slowness, None, float(costs[best]), float(miss_s), marks.by_arrival)


def _is_not_the_voice(steps: Steps, marks: _Marks, rule: Rule) -> bool:
    """A long voice makes the lag grow too. It is told from slow computing by what the pauses do."""
    voice = steps.length - steps.holes
    if voice < rule.slowness - max(_ALIKE, (rule.slowness - 1) / 3):
        return True
    if rule.by_arrival:
        return rule.miss_s < _ERROR_S
    if_copied_s = _typical(steps.heard.pause_s[marks.steps] - steps.said.pause_s[marks.steps])
    if_slow_s = _typical(marks.at_s - rule.delay_s - rule.slowness * marks.cue_s)
    return if_slow_s < min(_ERROR_S, if_copied_s) / 2 and abs(voice - rule.slowness) > _ALIKE


def _idles_while_behind(steps: Steps, rule: Rule) -> bool:
    """A voice with a backlog does not run dry, and pauses by habit: always as long, or as the speaker did."""
    said, heard = steps.said, steps.heard
    is_behind = heard.at_s - rule.delay_s - rule.slowness * said.at_s > _LEAST_GROWTH_S
    if (is_behind & (heard.stalled_s > 0)).sum() >= _FEWEST_MARKS:
        return True
    idle = (is_behind & (heard.pause_s >= IDLE_S))[1:]
    own_s, speakers_s = heard.pause_s[1:][idle], said.pause_s[1:][idle]
    if len(own_s) < _FEWEST_MARKS - 1:
        return False
    return (
        min(_typical(own_s - each_s) for each_s in (np.median(own_s), speakers_s, steps.length * speakers_s)) > _ERROR_S
    )


def _typical(misses_s: Floats) -> float:
    return float(np.median(abs(misses_s)))


def _is_all_stretched(steps: Steps) -> bool:
    said_s, heard_s = steps.said.silent_s.sum(), steps.heard.silent_s.sum()
    return bool(steps.length > 1 + _ALIKE and heard_s >= said_s * (1 + (steps.length - 1) / 2))
