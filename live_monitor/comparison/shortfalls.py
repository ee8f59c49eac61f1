"""Which runs deliver less than which. Leaving words out makes any lag shorter, so such a run's speed wins nothing."""

from collections.abc import Sequence
from functools import cached_property
from math import comb
from statistics import fmean

from live_monitor.comparison.estimates import LEVEL, Estimate, Estimator, Repeats
from live_monitor.comparison.records import Shortfall
from live_monitor.metrics.aggregation import TOLERATED_SHARE
from live_monitor.result import Result

DELIVERED = "delivered_share"
# A smaller loss may be the account's own error.
LEAST_LOSS = 0.02
# A loss of the first size is plain, whatever its interval says. In a few clips, chance can take a phrase or two, so
# there it must also come to so many words, or else be of the second size.
PLAIN_LOSS, GROSS_LOSS, _PLAIN_WORDS = 0.1, 0.2, 20


class Shortfalls:
    """Over the calls that did not fail, as a lag is: one run's failures must not hide what another leaves out."""

    def __init__(self, results: Sequence[Result], names: Sequence[str]) -> None:
        self._names = names
        self._runs = [[each for each in result.scored if each.item.complete] for result in results]
        self._words = [{each.item.source_id: len(each.item.source_words) for each in run} for run in self._runs]
        self._delivered = Estimator(DELIVERED, self._runs)
        self._known = [self._delivered.repeats(run).keys() for run in range(len(results))]

    @cached_property
    def _linked(self) -> Estimator:
        return Estimator("linked_share", self._runs)

    def of(self, run: int) -> list[Shortfall]:
        """The surest first, and of those the largest."""
        others = (other for other in range(len(self._runs)) if other != run)
        found = (self._measured(run, other) or self._inferred(run, other) for other in others)
        return sorted(filter(None, found), key=lambda each: (each.by != "delivered", -each.share))

    def unaccounted(self, run: int, other: int) -> int:
        """On how many items it has no figure where the other has one, unless they are too few to matter."""
        count = len((self._known[other] - self._known[run]) & self._words[run].keys())
        return count if count > TOLERATED_SHARE * len(self._known[other]) else 0

    def _measured(self, run: int, other: int) -> Shortfall | None:
        repeats = self._delivered.repeats(run, [other])
        if not ((own := self._delivered.of(run, repeats)) and (theirs := self._delivered.of(other, repeats))):
            return None
        loss = theirs - own
        words = sum(self._words[run][source] * count for source, count in repeats.items())
        plain = PLAIN_LOSS if loss.resampled is None else min(GROSS_LOSS, max(PLAIN_LOSS, _PLAIN_WORDS / words))
        share, than = round(loss.value, 6), self._names[other]
        if share < plain and not (share > LEAST_LOSS and self._is_clear(loss)):
            return None
        return Shortfall(than=than, share=share, by="delivered", p_value=loss.p_value(), is_plain=share >= plain)

    def _inferred(self, run: int, other: int) -> Shortfall | None:
        """Where either has no figure, as in a result that an earlier release saved, the words linked stand in."""
        shared = self._words[run].keys() & self._words[other].keys()
        unknown = shared - (self._known[run] & self._known[other])
        if len(unknown) <= TOLERATED_SHARE * len(shared):
            return None
        shares = [each.item.metrics.delivered_share for each in self._runs[run] if each.item.source_id in unknown]
        missed = None if None in shares else 1 - fmean(share or 0 for share in shares)
        if missed is not None and missed < PLAIN_LOSS:
            return None
        repeats: Repeats = {key: count for key, count in self._linked.repeats(run, [other]).items() if key in unknown}
        own, theirs, than = self._linked.of(run, repeats), self._linked.of(other, repeats), self._names[other]
        if own and theirs and theirs.value:
            share = 1 - own.value / theirs.value
            is_less = share >= GROSS_LOSS or (share >= PLAIN_LOSS and self._is_clear(theirs - own))
            return Shortfall(than=than, share=round(share, 6), by="linked") if is_less else None
        is_less = missed is not None and missed >= GROSS_LOSS
        return Shortfall(than=than, share=round(missed or 0, 6), by="missed") if is_less else None

    def _is_clear(self, loss: Estimate) -> bool:
        """Every pair of runs is tested, so they share the risk of a false alarm."""
        return (p_value := loss.p_value()) is not None and p_value * comb(len(self._runs), 2) < LEVEL
