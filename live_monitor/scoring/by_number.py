"""An item's numbers: which were said, and the share of them that reached the listener."""

from bisect import bisect_right
from collections.abc import Sequence
from statistics import fmean

from live_monitor.analysis.numbers_kept import numbers_kept
from live_monitor.analysis.observations import Observations
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import SpokenNumber
from live_monitor.metrics.aggregation import Figures
from live_monitor.scoring.by_word import Accounted


def numbers(observed: Observations, accounted: Accounted, as_written: Sequence[TimedWord]) -> list[SpokenNumber]:
    """`as_written` is what was heard before its numbers were spelt out, which loses a time's colon and the like."""
    source, said = observed.source, observed.output.said
    links = [(link.source, link.word) for link in accounted.links]
    if said and not observed.text_only:
        starts_s = [word.start_s for word in as_written]
        said, links = list(as_written), [(at, bisect_right(starts_s, said[word].start_s) - 1) for at, word in links]
    return numbers_kept(source.said, said, links, accounted.missed, source.language or "", observed.settings.language)


def figures(found: Sequence[SpokenNumber], delivered: float | str) -> Figures:
    if isinstance(delivered, str):
        return {"numbers_kept_share": delivered}
    return {"numbers_kept_share": fmean(each.kept for each in found) if found else "the source has no number"}
