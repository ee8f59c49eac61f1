"""Findings about two sides that others recorded: whether they are the right way round, and on one clock."""

from collections.abc import Iterator
from statistics import median

from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.path import TIMING_ERROR_S
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.observations import Observations
from live_monitor.findings import Finding, doubtful, found, warning
from live_monitor.inputs.item import AS_HEARD, BEGAN, FLOOR_LANGUAGE, LEAK_OFFSET
from live_monitor.metrics.aggregation import LEAST_DELIVERED
from live_monitor.scoring.by_word import Accounted, total_s

# What only follows from a swap, and would hide it.
_OF_A_SWAP = ("no_translation", "incomplete", "added_output", "stopped_early", "spoke_first", "few_links")
_FEWEST_LINKS, _MORE_LINKS = 4, 1.5
_NOTABLE_S, _MUCH_SPEECH_S = 0.1, 10


def with_findings(findings: list[Finding], observed: Observations, accounted: Accounted) -> list[Finding]:
    if observed.source_kind not in AS_HEARD:
        return findings
    if observed.text_only:
        findings = [each for each in findings if not _is_last_cue(each, accounted)]
    findings = [*findings, *_clock(observed, accounted), *_language(observed)]
    if (lead_s := _lead_s(observed, accounted)) is None:
        return findings
    return [doubtful("swapped", lead_s=lead_s), *(each for each in findings if each.code not in _OF_A_SWAP)]


def _clock(observed: Observations, accounted: Accounted) -> Iterator[Finding]:
    offset_s = float(observed.notes.get(BEGAN, ["0"])[0])
    for likely_s in map(float, observed.notes.get(LEAK_OFFSET, [])):
        # A leak can come late, as all of a stream does. It cannot come before the speaker.
        if (is_early := likely_s > offset_s + _NOTABLE_S) or not observed.sound.echo:
            yield found("doubtful" if is_early else "warning", "other_offset", likely_s=likely_s, offset_s=offset_s)
    missed = [(each.start_s, min(each.end_s, offset_s)) for each in accounted.missed if each.start_s < offset_s]
    before_s = total_s(missed)
    if before_s > _MUCH_SPEECH_S:
        yield warning("began_late", offset_s=offset_s, speech_s=before_s)
    if accounted.links and (lag_s := median(link.lag_s for link in accounted.links)) < -TIMING_ERROR_S:
        yield warning("early_subtitles", lead_s=-lag_s)


def _language(observed: Observations) -> Iterator[Finding]:
    language, heard = observed.settings.language, observed.heard
    if FLOOR_LANGUAGE in observed.notes:
        yield doubtful("untranslated", sign="floor", heard=language, language=language)
    elif observed.source.language == language and 2 * sum(word.foreign for word in heard.said) > len(heard.said):
        other = max(heard.other_languages, key=heard.other_languages.__getitem__)
        yield warning("swapped_languages", language=language, heard=other)


def _is_last_cue(finding: Finding, accounted: Accounted) -> bool:
    """A subtitle that was prepared is shown as its sentence begins, so the speech always outlasts the last one."""
    ends_missed = any(each.words[1] == len(accounted.source_words) for each in accounted.missed)
    return finding.code == "stopped_early" and bool(accounted.links) and not ends_missed


def _lead_s(observed: Observations, accounted: Accounted) -> float | None:
    """By how much the speech that was heard comes first, if the source reads better as its translation."""
    source, heard = observed.source, observed.heard
    if not (accounted.source_words and source.language and heard.said):
        return None
    if accounted.links and accounted.delivered >= LEAST_DELIVERED:
        return None
    encode = encoder_for(observed.settings)
    links = link_words(heard.said, source.said, observed.settings.language, source.language, encode).links
    if len(links) < max(_FEWEST_LINKS, _MORE_LINKS * len(accounted.links)):
        return None
    lead_s = median(link.lag_s for link in links)
    return lead_s if lead_s > TIMING_ERROR_S else None
