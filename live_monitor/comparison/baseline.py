"""Each run against the first, in every metric."""

from collections import Counter
from collections.abc import Sequence

from live_monitor.comparison.cautions import cautions
from live_monitor.comparison.conclusion import conclusion
from live_monitor.comparison.pairing import Pairing
from live_monitor.comparison.records import Comparison
from live_monitor.result import Result


def compare(results: Sequence[Result], names: Sequence[str]) -> Comparison:
    """Items are paired by `source_id`. Raises an InputError for fewer than two runs, or if none shares an item with
    the first.
    """
    pairing = Pairing(results, names)
    if not any(run.shared for run in pairing.runs[1:]):
        raise pairing.nothing_shared()
    rows = {}
    for metric in pairing.measuring:
        differences = [None, *(pairing.difference(metric, 0, run) for run in range(1, len(results)))]
        rows[metric] = pairing.row(metric).model_copy(update={"differences": differences})
    having = Counter(source for ids in pairing.sources for source in ids).values()
    return Comparison(
        verdict=conclusion(pairing),
        items=sum(count > 1 for count in having),
        shared_items=sum(count == len(results) for count in having),
        runs=pairing.runs,
        metrics=rows,
        findings=cautions(pairing.runs, results, is_ranked=False),
    )
