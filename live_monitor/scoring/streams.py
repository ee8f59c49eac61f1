"""What differs for live streams that were only listened to: they are joined and left in mid-talk, and can drop."""

from dataclasses import replace
from itertools import groupby
from statistics import median

from live_monitor.analysis.account import stretch_of
from live_monitor.analysis.observations import Observations
from live_monitor.catalogue import Metrics, needing, pooled_over
from live_monitor.evidence import Added, WordLink
from live_monitor.findings import Finding, found, warning
from live_monitor.metrics.aggregation import Figures
from live_monitor.scoring.by_word import LAGS, NOT_DUE_S, Accounted

_MEASURED = {*needing("links"), *needing("sentences")} - set(pooled_over("links")) | set(LAGS)
NOT_OF_STREAMS = tuple(name for name in Metrics.model_fields if name not in _MEASURED)
_NO_FIGURE = "a live stream has no start or end, and does not show what the system sent when"
# The shares of its time off the air from which a recording is doubtful, and has failed.
_DOUBTFUL, _FAILED = 0.05, 0.5
_MOST_PLACES = 5
_OF_A_CALL = ("spoke_first", "stops_mid_sound", "no_reference", "talk_laal", "timed_by_text", "stalls")
_OF_A_DEAD_STREAM = ("no_speech", "no_text", "no_translation", "incomplete", "stopped_early", "silent_source")


def without_gaps(observed: Observations, accounted: Accounted) -> Accounted:
    """No lag spans a gap, and output is not `added` if it may translate what we did not get to hear.

    What was said while an output was down stays missed.
    """
    if observed.streams is None:
        return accounted
    gaps, said = observed.streams.gaps, observed.output.said
    if accounted.missed and not said:  # nothing was on its way either
        return replace(accounted, missed=[stretch_of(observed.source.said, range(len(observed.source.said)))])

    def spans_a_gap(link: WordLink) -> bool:
        heard_s = said[link.word].start_s
        return any(heard_s - link.lag_s < gap.start_s and gap.end_s < heard_s for gap in gaps)

    accounted = replace(accounted, links=[link for link in accounted.links if not spans_a_gap(link)])
    late_s, added = _longest_wait_s(accounted), []
    unheard = [(0.0, 0.0), *((gap.start_s, gap.end_s) for gap in gaps if gap.side == "source")]
    for each in accounted.added:
        runs = groupby(range(*each.words), lambda at: any(a <= said[at].start_s <= b + late_s for a, b in unheard))
        for words in (list(run) for is_excused, run in runs if not is_excused):
            added.append(Added(**dict(stretch_of(said, range(words[0], words[-1] + 1))), kind=each.kind))
    return replace(accounted, added=added)


def _longest_wait_s(accounted: Accounted) -> float:
    return NOT_DUE_S + median([link.lag_s for link in accounted.links] or [0])


def figures(observed: Observations) -> Figures:
    return dict.fromkeys(NOT_OF_STREAMS if observed.streams else (), _NO_FIGURE)


def with_findings(findings: list[Finding], observed: Observations, accounted: Accounted) -> list[Finding]:
    if (streams := observed.streams) is None:
        return findings
    # What was said just before we left had no time to be translated.
    wait_s = _longest_wait_s(accounted)
    findings = [each for each in findings if each.code != "stopped_early" or each.values["left_s"] > wait_s]
    findings = [each for each in findings if each.code not in _OF_A_CALL]
    for side in ("source", "output"):
        if not (gaps := [gap for gap in streams.gaps if gap.side == side]):
            continue
        share = (length_s := sum(gap.end_s - gap.start_s for gap in gaps)) / max(observed.ended_s, length_s)
        if share >= _FAILED:
            findings = [each for each in findings if each.code not in _OF_A_DEAD_STREAM]
        places_s = [(gap.start_s, gap.end_s) for gap in gaps[:_MOST_PLACES]]
        values = {"is_floor": side == "source", "length_s": length_s, "places_s": places_s, "count": len(gaps)}
        severity = "failed" if share >= _FAILED else "doubtful" if share >= _DOUBTFUL else "warning"
        findings.append(found(severity, "off_air", **values, reason=gaps[0].reason))  # type: ignore[arg-type]
    if accounted.links and streams.uncertainty_s is not None:
        transports = [streams.source_transport, streams.transport]
        findings.append(warning("live_edge", transports=transports, uncertainty_s=streams.uncertainty_s))
    return findings
