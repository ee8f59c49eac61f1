"""An item's numbers: which were said, and the share of them that reached the listener."""

from collections.abc import Sequence
from statistics import fmean

from live_monitor.analysis.numbers_kept import numbers_kept
from live_monitor.analysis.observations import Observations
from live_monitor.evidence import SpokenNumber
from live_monitor.metrics.aggregation import Figures
from live_monitor.scoring.by_word import Accounted


def numbers(observed: Observations, accounted: Accounted) -> list[SpokenNumber]:
    source, said = observed.source, observed.output.said
    links = [(link.source, link.word) for link in accounted.links]
    return numbers_kept(source.said, said, links, accounted.missed, source.language or "", observed.settings.language)


def figures(found: Sequence[SpokenNumber], delivered: float | str) -> Figures:
    if isinstance(delivered, str):
        return {"numbers_kept_share": delivered}
    return {"numbers_kept_share": fmean(each.kept for each in found) if found else "the source has no number"}
