"""On a page, each of a run's several outputs is drawn as a run is. They are set side by side, and not compared."""

from collections.abc import Sequence

from live_monitor.inputs.names import unique_ids
from live_monitor.metrics.outputs import slowest_first
from live_monitor.result import Result


def apart(results: Sequence[Result], names: Sequence[str]) -> tuple[list[Result], list[str]]:
    """A result and a name for each output of these runs, the worst first. A run's name is said if there are several."""
    parts, labels = list[Result](), list[str]()
    for result, name in zip(results, names, strict=True):
        for at, (output, alone) in enumerate((result.several or {"": result}).items()):
            # What was not played is known only for the whole run, and is said once.
            parts.append(_by_source(alone, unplayed=0 if at else result.unplayed))
            labels.append(": ".join(filter(None, [name if len(results) > 1 else "", output])))
    by_label = dict(zip(unique_ids(labels), parts, strict=True))
    order = slowest_first(by_label)
    return [by_label[label] for label in order], order


def _by_source(result: Result, unplayed: int) -> Result:
    """Items with one id share a chart, and lead to each other."""
    ids = unique_ids([item.source_id for item in result.items])
    scored = [each.with_item(id=own) for each, own in zip(result.scored, ids, strict=True)]
    return result.with_scored(scored, unplayed=unplayed)
