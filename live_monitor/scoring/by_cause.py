"""Why an item is late: its diagnosis, and when its words passed each of the system's own stages."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from statistics import fmean

from live_monitor.analysis.captions import TextStream
from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.links.terms import spelling_of
from live_monitor.analysis.observations import Observations
from live_monitor.evidence import Diagnosis, Stage, WordLink
from live_monitor.inputs.item import AS_HEARD
from live_monitor.languages import UNSPACED, join_units, written_units
from live_monitor.metrics.diagnosis import Timeline, diagnose
from live_monitor_adapters.transports import network

Events = Sequence[tuple[float, str]]
"""When each came, and its text, if it has any."""

_PHRASE_PAUSE_S = 0.3
# A stage is timed if this share of the linked words, or of the phrases, can be found in it.
_LEAST_FOUND = 1 / 3
_SAME_S = 0.005
_UNMATCHED = "its events cannot be matched to what was said"


def diagnosis(observed: Observations, links: Sequence[WordLink]) -> Diagnosis | None:
    added = network.parse(observed.pacing.network) if observed.pacing.network else network.Condition()
    return diagnose(
        Timeline(
            observed.source.words,
            observed.output.words,
            links,
            None if observed.source_kind in (*AS_HEARD, "stream") else observed.packets.breaks,
            observed.round_trip_s,
            is_text=observed.text_only,
            network_is_uneven=bool(added.jitter_ms or added.loss or (observed.network and observed.network.lost)),
            holes_s=observed.sound.holes_s,
        )
    )


def stages(observed: Observations, links: Sequence[WordLink]) -> list[Stage]:
    """The earliest first. Empty if the system shows nothing but its output.

    Each is placed by how long before they were heard its words passed it, so that words which it lacks do not move it.
    """
    if not links or (observed.text_only and not observed.stage_events):
        return []
    words, lag_s = observed.output.words, fmean(link.lag_s for link in links)

    def timed(name: str, leads_s: Sequence[float]) -> Stage:
        if not leads_s:
            return Stage(name=name, after_s=None, reason=_UNMATCHED)
        return Stage(name=name, after_s=round(lag_s - fmean(leads_s), 6), links=len(leads_s))

    found = [timed(name, _leads_s(observed, links, events)) for name, events in observed.stage_events.items()]
    usual = {"translated text": [each.caption_to_audio_s for each in links if each.caption_to_audio_s is not None]}
    if found or usual["translated text"]:
        usual["audio"] = [] if observed.text_only else [words[e.word].start_s - words[e.word].arrived_s for e in links]
    for stage in (timed(name, leads_s) for name, leads_s in usual.items() if leads_s):
        is_named = any(abs((each.after_s or 0) - (stage.after_s or 0)) < _SAME_S for each in found)
        found += [] if is_named or stage.name in observed.stage_events else [stage]
    return sorted(found, key=lambda each: (each.after_s is None, each.after_s))


def _leads_s(observed: Observations, links: Sequence[WordLink], events: Events) -> list[float]:
    """For the linked words that can be found in a stage: how long after its event each was heard."""
    words, times_s = observed.output.words, [at_s for at_s, _ in events]
    if set(observed.packets.arrivals_s) == set(times_s):  # it is the audio itself
        return [words[link.word].start_s - words[link.word].arrived_s for link in links]
    if any(text for _, text in events):
        by_source = max((_by_text(observed, events, each) for each in _languages(observed)), key=len)
        leads_s = [words[link.word].start_s - by_source[link.source] for link in links if link.source in by_source]
        if len(leads_s) >= _LEAST_FOUND * len(links):
            return leads_s
    return _by_order(observed, links, times_s)


def _languages(observed: Observations) -> list[str]:
    return list(dict.fromkeys(filter(None, [observed.source.language, observed.settings.language])))


def _by_text(observed: Observations, events: Events, language: str) -> dict[int, float]:
    """When each source word came. A text is a fragment with its own spaces, a whole phrase, or one that grows."""
    stream, before = TextStream(language), list[str]()
    are_fragments = sum(text != text.strip() for _, text in events) > len(events) / 4
    for at_s, text in events:
        units = written_units(text, language)
        pairs = zip(map(spelling_of, before), map(spelling_of, units), strict=False)
        grows = 2 * len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) >= max(1, len(before))
        new = join_units([each.strip() for each in units[len(before) * grows :]], language)
        stream.add(at_s, text if are_fragments else new + " " * (language not in UNSPACED))
        before = units
    how = observed.source.language or language, language, encoder_for(observed.settings)
    links = link_words(observed.source.said, stream.said, *how, written=True).links
    return {link.source: stream.said[link.word].start_s for link in reversed(links)}


def _by_order(observed: Observations, links: Sequence[WordLink], times_s: Sequence[float]) -> list[float]:
    """An event with no words is a phrase's if it is the only one between that phrase and the arrival of its answer.

    An answer that comes before the phrase is over shows only the event of its first word.
    """
    source, words = observed.source.words, observed.output.words
    breaks = [at for at, (a, b) in enumerate(pairwise(source), 1) if b.start_s - a.end_s >= _PHRASE_PAUSE_S]
    edges, leads_s = [0, *breaks, len(source)], list[float]()
    phrases, found, taken = 0, 0, 0
    for at, group in groupby(sorted(links, key=lambda e: e.source), lambda link: bisect_right(breaks, link.source)):
        own = [words[link.word] for link in group]
        arrived_s, end_s = min(word.arrived_s for word in own), source[edges[at + 1] - 1].end_s
        from_s, own = (end_s, own) if arrived_s > end_s else (source[edges[at]].start_s, own[:1])
        first, last = bisect_right(times_s, from_s), bisect_right(times_s, arrived_s + _SAME_S)
        phrases += 1
        if last - max(first, min(taken, last - 1)) == 1:
            found, taken = found + 1, last
            leads_s += [word.start_s - times_s[last - 1] for word in own]
    is_one_a_phrase = found >= _LEAST_FOUND * phrases and len(times_s) <= 2 * len(edges)
    return leads_s if is_one_a_phrase else []
