"""What is resampled: whole items with their repeats, or blocks of sentences when there are few talks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from live_monitor.comparison.bootstrap import MIN_UNITS
from live_monitor.comparison.records import Unit
from live_monitor.comparison.samples import Indices, middle_s
from live_monitor.result import Item

ENOUGH_TALKS = 10
MIN_BLOCK_SENTENCES = 4


@dataclass(frozen=True)
class Units:
    kind: Unit
    count: int
    first: dict[str, int]
    """The first unit of each source."""
    cuts_s: dict[str, list[float]]
    """When each later unit of a source starts. Runs that cut its sentences differently still share these."""

    def of(self, source_id: str, times_s: Sequence[float]) -> Indices:
        return self.first[source_id] + np.searchsorted(self.cuts_s[source_id], times_s, side="right")


def units_of(sources: Mapping[str, Item], by_sentence: bool) -> Units:
    in_blocks = by_sentence and len(sources) < ENOUGH_TALKS
    size = _block_size([len(item.segments) for item in sources.values()])
    first, cuts_s, count = {}, {}, 0
    for source_id, item in sources.items():
        first[source_id] = count
        cuts_s[source_id] = _cuts_s(item, size) if in_blocks else []
        count += 1 + len(cuts_s[source_id])
    return Units("blocks" if count > len(sources) else "items", count, first, cuts_s)


def _block_size(sentences: Sequence[int]) -> int:
    """Lag carries over for many sentences, so blocks are long: n^(2/3) of all n, or less to have enough of them."""
    size = max(MIN_BLOCK_SENTENCES, int(sum(sentences) ** (2 / 3)))
    while size > MIN_BLOCK_SENTENCES and sum(max(1, count // size) for count in sentences) < MIN_UNITS:
        size -= 1
    return size


def _cuts_s(item: Item, size: int) -> list[float]:
    middles_s = sorted(middle_s(segment) for segment in item.segments)
    blocks = len(middles_s) // size
    starts = (block * len(middles_s) // blocks for block in range(1, blocks))
    return [(middles_s[start - 1] + middles_s[start]) / 2 for start in starts]
