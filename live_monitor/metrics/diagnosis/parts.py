"""Split the mean lag into its parts, name the cause, and estimate what would help. Each part is what taking its cause
away would save, from the listener backwards: a long voice, stalls, waiting for pauses, slow computing, the network.
"""

from collections.abc import Sequence
from statistics import fmean, mode

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from live_monitor.evidence import Diagnosis, Estimates, LagCause, Parts
from live_monitor.metrics.diagnosis.release import IDLE_S, Rule, is_free, release_of
from live_monitor.metrics.diagnosis.timeline import SHORTEST_PAUSE_S, Flags, Steps, Timeline
from live_monitor.metrics.statistics import Floats

_FEWEST_STEPS = 3
# A part names the cause if it is the largest beside the steady one, and is this share of the lag or a second long.
_NOTABLE_SHARE, _LEAST_S, _ALWAYS_S = 0.2, 0.2, 1
# Up to this, a difference in length is the error of word times.
_SAME_LENGTH = 1.03
# A steady lag stays within this much of its lower level, or within half of that level.
_WAVERS_S = 0.3
_SMOOTHED_STEPS = 9
_ON_CUE_S = 0.4
_FEWEST_CLIPS = 4
_TOO_FEW = "too few words were timed"
_IS_TEXT = "the output is text"
_MAY_BE_SLOW = "what seems a long voice may be slow computing"
_MAY_WAIT = "the recording does not show whether the system waits for a pause"
_UNEXPLAINED = "too much of the lag is unexplained"
_CAUSES: dict[str, LagCause] = {
    "waits_for_pause_s": "waits_for_pause",
    "speaks_longer_s": "speaks_longer",
    "falls_behind_s": "falls_behind",
    "network_s": "network",
    "unexplained_s": "unclear",
}


def diagnose(timeline: Timeline) -> Diagnosis | None:
    """None if there are no links."""
    if not timeline.links:
        return None
    lag_s, trip_s, steps = fmean(link.lag_s for link in timeline.links), timeline.round_trip_s, Steps(timeline)
    if len(steps.said.at_s) < _FEWEST_STEPS:
        parts = _adding_up(lag_s, network_s=trip_s or 0, unexplained_s=lag_s - (trip_s or 0))
        return _named(lag_s, len(timeline.links), parts, Estimates(), _TOO_FEW)
    release = release_of(steps)
    replay = _Replay(steps, release.rule)
    parts_s = replay.parts_s(network_is_uneven=timeline.network_is_uneven)
    maybe_s = 0.0
    if release.or_slow:
        parts_s["unexplained_s"] += parts_s.pop("speaks_longer_s")
    if release.or_waiting:
        maybe_s = max(0, lag_s - sum(parts_s.values()) - release.or_waiting.delay_s)
        parts_s["unexplained_s"] += maybe_s
    parts_s["network_s"] += trip_s or 0
    parts = _adding_up(lag_s, **parts_s)

    savings_s = {} if trip_s is None else {"no_network_s": parts.network_s}
    reasons = {
        _IS_TEXT: timeline.is_text,
        _MAY_BE_SLOW: release.or_slow,
        _MAY_WAIT: release.or_waiting and not release.rule.by_arrival,
        _UNEXPLAINED: _is_notable(parts.unexplained_s - maybe_s, lag_s),
    }
    if not (reason := next((reason for reason, holds in reasons.items() if holds), None)):
        savings_s |= replay.savings_s()
    estimates = Estimates(**{name: round(lag_s - saved_s, 6) for name, saved_s in savings_s.items()})
    return _named(lag_s, len(timeline.links), parts, estimates, reason, maybe_s, *replay.hidden_s())


class _Replay:
    """An item's steps, played again under its rule with one thing changed."""

    def __init__(self, steps: Steps, rule: Rule) -> None:
        self._steps, self._rule, self._waits = steps, rule, rule.turns is not None
        self._free = _rests(steps, rule)
        self._delay_s, self._ready_s, self._into_s = _ready(steps, rule, self._free)
        self._takes_s = steps.heard.speech_s + _needed_pauses(steps, self._free)
        self._length = _length(steps)
        self._as_long_s = steps.heard.at_s
        """When each word would be heard if the voice took no longer than the speaker."""
        if self._length > 1:
            self._as_long_s = self._at(
                self._length, self._ready_s, self._takes_s + steps.heard.stalled_s * self._length
            )

    def parts_s(self, *, network_is_uneven: bool) -> dict[str, float]:
        """All but the steady part and the round trip."""
        steps, rule, said_s, heard = self._steps, self._rule, self._steps.said.at_s, self._steps.heard
        stalled_s = uneven_s = waiting_s = np.zeros(len(said_s))
        if heard.stalled_s.any():
            # Audio that stalled and then caught up is waiting in the player, so the system is not behind.
            saved_s = self._as_long_s - self._at(self._length, self._ready_s, self._takes_s)
            stalled_s = np.minimum(saved_s, heard.arrived_s - self._ready_s).clip(0)
        if network_is_uneven:
            uneven_s, stalled_s = stalled_s, uneven_s
            if rule.by_arrival and rule.is_exact and not self._waits:
                uneven_s = (self._as_long_s - self._delay_s - rule.slowness * said_s).clip(0)
        behind_s = (rule.slowness - 1) * said_s + stalled_s
        rest_s = self._as_long_s - said_s - behind_s - uneven_s
        if rule.turns:
            answered_s = (self._ready_s - self._delay_s) / rule.slowness
            waiting_s = rest_s - self._delay_s - _overdue(steps, answered_s, rule.turns.ends_s)
        return {
            "speaks_longer_s": steps.mean(heard.at_s - self._as_long_s),
            "waits_for_pause_s": steps.mean(waiting_s),
            "falls_behind_s": steps.mean(behind_s),
            "network_s": steps.mean(uneven_s),
            "unexplained_s": _unsteady(steps, rest_s - waiting_s),
        }

    def savings_s(self) -> dict[str, float]:
        """A system that does not wait has only the backlog that was found to work off."""
        heard = self._steps.heard
        ready_s = self._ready_s if self._waits else np.minimum(heard.arrived_s, self._as_long_s)
        trimmed_s = np.minimum(self._takes_s, heard.speech_s + heard.silent_s - heard.spare_s)
        changed_s = {
            "faster_10_s": self._at(1.1, ready_s, self._takes_s),
            "faster_20_s": self._at(1.2, ready_s, self._takes_s),
            "pauses_trimmed_s": self._at(1, ready_s, trimmed_s),
        }
        return {name: self._steps.mean(heard.at_s - at_s) for name, at_s in changed_s.items()}

    def hidden_s(self) -> tuple[float, float]:
        """Since the voice last rested, only audio that came early shows that the system could have spoken sooner.

        The second figure is the most of that which could be slow computing. It loses time evenly, and never regains it.
        """
        steps, is_since = self._steps, np.arange(len(self._free)) >= np.flatnonzero(self._free)[-1]
        lost_s, elapsed_s = (steps.heard.arrived_s - self._as_long_s).clip(0), steps.said.at_s - steps.said.at_s[0]
        rate = ((lost_s + _WAVERS_S) / elapsed_s.clip(SHORTEST_PAUSE_S)).min()
        return steps.mean(is_since * lost_s), steps.mean(is_since * np.minimum(lost_s, rate * elapsed_s))

    def _at(self, speed: float, ready_s: Floats, takes_s: Floats) -> Floats:
        """A phrase that began with nothing in its way begins no sooner."""
        heard = self._steps.heard
        soonest_s = np.where(self._free, heard.resumed_s + (heard.at_s - heard.resumed_s) / speed, -np.inf)
        return self._steps.replayed(np.maximum(ready_s + self._into_s / speed, soonest_s), takes_s / speed)


def _length(steps: Steps) -> float:
    """If pauses are stretched like the speech, the whole shows by how much. A small error there would add up."""
    if steps.length <= _SAME_LENGTH:
        return 1
    whole = float((steps.heard.speech_s + steps.heard.silent_s).sum() / np.ptp(steps.said.at_s))
    return whole if 1 < whole / steps.length < _SAME_LENGTH else steps.length


def _rests(steps: Steps, rule: Rule) -> Flags:
    """Whether the output had nothing left to say. A turn that begins on cue after a silence shows that too."""
    free, heard = is_free(steps), steps.heard
    if rule.turns is None:
        return free
    begun_s = heard.resumption_arrived_s if rule.by_arrival else heard.resumed_s
    is_on_cue = abs(begun_s - rule.delay_s - rule.slowness * rule.turns.ends_s) < 2 * _ON_CUE_S
    is_prompt = heard.resumed_s - begun_s < _ON_CUE_S + (heard.resumed_s - begun_s)[free].min()
    rests: Flags = free | (rule.turns.begins & (heard.pause_s >= IDLE_S) & is_on_cue & is_prompt)
    return rests


def _ready(steps: Steps, rule: Rule, free: Flags) -> tuple[float, Floats, Floats]:
    """The delay as it is heard; when each step's speech could first have been played; and how far into that speech
    its word is. The rule is set right wherever the output was seen to be free.
    """
    said, heard = steps.said, steps.heard
    latest = np.maximum.accumulate(np.where(free, np.arange(len(free)), 0))
    if rule.turns is None:
        # A long voice has already lost time on the words before the first linked one of a phrase.
        seen_s = heard.resumed_s + (heard.at_s - heard.resumed_s) / _length(steps)
        ruled_s = rule.delay_s + rule.slowness * said.at_s
        ruled_s += 0 if rule.is_exact else (seen_s - ruled_s)[latest]
        return rule.delay_s, np.where(free, seen_s, np.minimum(ruled_s, heard.at_s)), 0 * ruled_s
    # A synthesiser leaves some silence before each phrase.
    lead_s = float(np.median((heard.resumed_s - heard.resumption_arrived_s)[free]))
    cue_s = rule.turns.ends_s
    # The rule gives the soonest that a turn begins. The steady delay is the usual time.
    delay_s = float(np.median((heard.resumed_s - rule.slowness * cue_s)[free & rule.turns.begins]))
    ruled_s = np.minimum(delay_s + rule.slowness * cue_s, heard.resumption_arrived_s + lead_s)
    ready_s = np.where(cue_s == cue_s[latest], heard.resumed_s[latest], ruled_s)
    return delay_s, ready_s, np.where(free | rule.turns.begins, heard.at_s - heard.resumed_s, 0)


def _needed_pauses(steps: Steps, free: Flags) -> Floats:
    """A pause in which the system had nothing to say is no part of its speech. It needs only its usual one."""
    heard = steps.heard
    own_s = heard.pause_s[~free & (steps.said.pause_s > heard.pause_s) & (heard.pause_s > 0)]
    usual_s = float(np.quantile(own_s, 0.25)) if len(own_s) else SHORTEST_PAUSE_S
    return np.where(free, np.minimum(heard.silent_s, usual_s), heard.silent_s)


def _overdue(steps: Steps, answered_s: Floats, cue_s: Floats) -> Floats:
    """How much later than the rule a turn began, unless that is because it waited for a later pause."""
    pauses_s = steps.said.turn_ends_s(SHORTEST_PAUSE_S)
    nearest_s = pauses_s[np.searchsorted(pauses_s, answered_s + _ON_CUE_S).clip(1) - 1]
    return np.where(answered_s - nearest_s > _ON_CUE_S, (answered_s - cue_s).clip(0), 0)


def _unsteady(steps: Steps, rest_s: Floats) -> float:
    """What is left of the lag is steady only as far as it keeps to one level."""
    reach = max(1, min(_SMOOTHED_STEPS, len(rest_s) // 2) // 2)
    level_s = np.median(sliding_window_view(np.pad(rest_s, reach, "reflect"), 2 * reach + 1), axis=1)
    lower_s = float(np.quantile(level_s, 0.2))
    return steps.mean(np.where(level_s - lower_s > max(_WAVERS_S, lower_s / 2), level_s - lower_s, 0))


def _adding_up(lag_s: float, **parts_s: float) -> Parts:
    """The steady part is the rest. If the others come to more than the lag, they shrink alike."""
    parts_s = {name: max(0, value) for name, value in parts_s.items()}
    scale = min(1, max(0, lag_s) / total_s) if (total_s := sum(parts_s.values())) else 1
    parts_s = {name: round(scale * value, 6) for name, value in parts_s.items()}
    return Parts(steady_s=round(lag_s - sum(parts_s.values()), 6) + 0.0, **parts_s)


def _is_notable(part_s: float, lag_s: float) -> bool:
    return part_s >= min(_ALWAYS_S, max(_LEAST_S, _NOTABLE_SHARE * lag_s))


def _named(
    lag_s: float,
    links: int,
    parts: Parts,
    estimates: Estimates,
    not_estimated: str | None,
    maybe_s: float = 0,
    hidden_s: float = 0,
    slow_s: float = 0,
) -> Diagnosis:
    if (hidden_s := min(hidden_s, parts.speaks_longer_s)) < _LEAST_S:
        hidden_s = 0
    slow_s = min(slow_s, hidden_s)
    largest = max(_CAUSES, key=lambda name: getattr(parts, name))
    cause = _CAUSES[largest] if _is_notable(getattr(parts, largest), lag_s) else "steady"
    may_be_larger = slow_s and parts.falls_behind_s + slow_s > parts.speaks_longer_s - slow_s
    return Diagnosis(
        cause="unclear" if cause == "speaks_longer" and may_be_larger else cause,
        mean_lag_s=round(lag_s, 6),
        links=links,
        parts=parts,
        estimates=estimates,
        not_estimated=not_estimated,
        may_be_waiting_s=round(min(maybe_s, parts.unexplained_s), 6),
        may_be_hidden_s=round(hidden_s, 6),
        may_be_slow_s=round(slow_s, 6),
    )


def pooled(diagnoses: Sequence[Diagnosis]) -> Diagnosis | None:
    """Over all their links. None if there are none."""
    if len(diagnoses) < 2:
        return next(iter(diagnoses), None)
    weights = [each.links for each in diagnoses]

    def mean(values: Sequence[float]) -> float:
        return fmean(values, weights)

    lag_s, maybe_s = mean([each.mean_lag_s for each in diagnoses]), mean([each.may_be_waiting_s for each in diagnoses])
    parts_s = {name: mean([getattr(each.parts, name) for each in diagnoses]) for name in _CAUSES}
    if maybe_s and (waits := _clips_wait(diagnoses)) is not None:
        parts_s["unexplained_s"] -= maybe_s
        parts_s["waits_for_pause_s"] += maybe_s * waits
        maybe_s = 0
    estimates = {}
    for name in Estimates.model_fields:
        known = [each for each in diagnoses if getattr(each.estimates, name) is not None]
        if 10 * sum(each.links for each in known) >= 9 * sum(weights):
            saved_s = [each.mean_lag_s - getattr(each.estimates, name) for each in known]
            estimates[name] = round(lag_s - fmean(saved_s, [each.links for each in known]), 6)
    reasons = [each.not_estimated for each in diagnoses if each.not_estimated]
    reason = mode(reasons) if reasons and "faster_10_s" not in estimates else None
    hidden_s = mean([each.may_be_hidden_s for each in diagnoses]), mean([each.may_be_slow_s for each in diagnoses])
    return _named(lag_s, sum(weights), _adding_up(lag_s, **parts_s), Estimates(**estimates), reason, maybe_s, *hidden_s)


def _clips_wait(diagnoses: Sequence[Diagnosis]) -> bool | None:
    """One sentence that is answered after its end shows nothing. Sentences of several lengths do: either the time from
    their ends is the same for all, or the time from their starts is. None if neither is the more even by far.
    """
    if len(diagnoses) < _FEWEST_CLIPS:
        return None
    steady_s, maybe_s = np.array([(each.parts.steady_s, each.may_be_waiting_s) for each in diagnoses]).T
    if_waiting_s, if_not_s = (np.median(abs(each - np.median(each))) for each in (steady_s, steady_s + maybe_s))
    if max(if_waiting_s, if_not_s) < max(SHORTEST_PAUSE_S, 2 * min(if_waiting_s, if_not_s)):
        return None
    return bool(if_waiting_s < if_not_s)
