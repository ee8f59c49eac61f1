"""An item's output matched to its source's sentences: their lags, the talk's figures, and the texts for BLEU."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from live_monitor.analysis.observations import Observations
from live_monitor.analysis.sentences.lags import drift_of, invented_of, segments_of
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.sentences.segmenters import LONG_SOURCE_S, matcher
from live_monitor.catalogue import needing
from live_monitor.evidence import Segment, Stretch
from live_monitor.findings import Finding, warning
from live_monitor.languages import join_units, units
from live_monitor.metrics.aggregation import pooled_lags
from live_monitor.scoring.counting import reference_length

NAMES = needing("sentences")
# With less than this share translated, the few matches say nothing of the system's lag, and may be chance.
LEAST_COVERAGE = 0.25
NOTABLY_INCOMPLETE = 0.1
_AMPLE_LAG_S = 180


@dataclass(frozen=True)
class Matched:
    said: Sequence[TimedWord] = ()
    segments: list[Segment] = field(default_factory=list)
    invented: list[Stretch] = field(default_factory=list)

    @property
    def coverage(self) -> float:
        return sum(bool(each.text) for each in self.segments) / len(self.segments)

    @property
    def invented_share(self) -> float:
        return sum(end - start for start, end in (each.words for each in self.invented)) / max(1, len(self.said))

    def pairs(self, language: str) -> list[tuple[str, str]]:
        """Each group's hypothesis and reference. Invented words stay with the group before, so they cost BLEU."""
        groups = [list(members) for _, members in groupby(self.segments, lambda each: each.group)]
        translated = [members for members in groups if members[0].text] or groups[:1]
        edges = [0, *(members[0].words[0] for members in translated[1:]), len(self.said)]
        texts = {
            members[0].group: text_of(self.said[edges[at] : edges[at + 1]]) for at, members in enumerate(translated)
        }
        return [
            (texts.get(members[0].group, ""), join_units([each.reference or "" for each in members], language))
            for members in groups
        ]


def match(observed: Observations, said: Sequence[TimedWord]) -> Matched:
    settings, sentences = observed.settings, observed.annotations.sentences
    if observed.segmenter.name is None:
        return Matched(said)
    anchor = None if observed.source_kind == "untimed" else settings.anchor
    find = matcher(observed.segmenter, settings, observed.source_language)
    tries = (find(placed, sentences) for placed in ([said] if anchor else _placings(said, observed)))
    matches = max(tries, key=lambda found: sum(len(each.sentences) for each in found))
    length_of = partial(reference_length, observed, of_text=said is observed.captions.said)
    segments = segments_of(said, sentences, matches, settings.language, anchor, length_of)
    return Matched(said, segments, invented_of(said, matches))


def _placings(said: Sequence[TimedWord], observed: Observations) -> Iterator[list[TimedWord]]:
    """Words that have no times, over the whole source. If they are few, also over only its start, and only its end."""
    yield _spread_over(said, 0, duration_s := observed.source_duration_s)
    wanted = len(units(observed.reference or "", observed.settings.language))
    if wanted and (short_s := duration_s * (1 - len(said) / wanted)) > _AMPLE_LAG_S:
        yield from (_spread_over(said, start_s, duration_s - short_s) for start_s in (0, short_s))


def _spread_over(said: Sequence[TimedWord], start_s: float, duration_s: float) -> list[TimedWord]:
    """Late enough that each word's own sentence has surely begun."""
    times_s = (_AMPLE_LAG_S + start_s + duration_s * index / len(said) for index in range(len(said)))
    return [replace(word, start_s=at_s, end_s=at_s) for word, at_s in zip(said, times_s, strict=True)]


def figures(observed: Observations, matched: Matched) -> dict[str, float | str]:
    if observed.segmenter.name is None:
        wanted = "it needs the models extra" if observed.segmenter.lacks_extra else "see --segments and --segmenter"
        return dict.fromkeys(NAMES, f"the output was not matched to source sentences: {wanted}")
    if not matched.segments:
        return dict.fromkeys(NAMES, "no sentence was found in the source")
    shares: dict[str, float | str] = {
        "coverage": matched.coverage,
        "invented_share": matched.invented_share if matched.said else "there was no output",
    }
    translated = sum(bool(each.text) for each in matched.segments)
    played = sum(each.start_s < observed.source_sent_s or not observed.source_was_cut for each in matched.segments)
    if not translated or translated < LEAST_COVERAGE * played:
        return (
            dict.fromkeys(NAMES, f"{translated} of {played} sentences were translated, too few to give a lag") | shares
        )
    drift = drift_of(matched.segments)
    return {
        **dict.fromkeys(NAMES, "no word was heard before the last sentence ended"),
        **pooled_lags(matched.segments),
        "drift_s_per_min": "fewer than two sentences have a lag" if drift is None else drift,
        **shares,
    }


def findings(observed: Observations, matched: Matched) -> Iterator[Finding]:
    long = observed.source_duration_s > LONG_SOURCE_S and observed.source_kind != "untimed"
    if observed.segmenter.lacks_extra and (long or observed.annotations.sentences):
        yield warning("no_pytorch")
    if long and matched.said:
        yield warning("talk_laal", has_sentences=bool(matched.segments))
    if not (matched.segments and matched.said):
        return
    if matched.coverage < 1 - NOTABLY_INCOMPLETE:
        count = sum(not each.text for each in matched.segments)
        yield warning("untranslated_sentences", count=count, total=len(matched.segments))
    if matched.invented_share > NOTABLY_INCOMPLETE:
        yield warning("invented", share=matched.invented_share)
