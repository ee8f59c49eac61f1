"""The table of several outputs and the sentence above it, for the terminal and the report."""

from collections.abc import Mapping, Sequence

from live_monitor.catalogue import kind_of
from live_monitor.comparison.conclusion import joined
from live_monitor.inputs.names import unique_ids
from live_monitor.metrics.headlines import BLEUS, lag_metric, published_lag
from live_monitor.metrics.outputs import has_failed, slowest_first
from live_monitor.metrics.wording import notably_missed, what_is_missed
from live_monitor.result import Result, Summary
from live_monitor.views.tables import Cell, Column, Table

Parts = Mapping[str, Result]
"""Each output as a result of its own, by name, in the order of the table."""

_HEADINGS = {"word_lag_p90_s": "at p90"}


def sentence(parts: Parts) -> str:
    """What is wrong comes first. Only outputs whose lag can be believed are called slow or fast."""
    lag = lag_metric(*parts.values())
    states = {name: _state(each.summary, lag) for name, each in parts.items()}
    clauses = []
    for state, one, several in (
        ("failed", "failed", "failed"),
        ("failing", "failed on some items", "failed on some items"),
        ("doubtful", "is doubtful", "are doubtful"),
        ("untimed", "has no lag to compare", "have no lag to compare"),
    ):
        if names := [name for name in parts if states[name] == state]:
            clauses.append(f"{joined(names)} {several if names[1:] else one}")
    sound = {name: each.summary for name, each in parts.items() if states[name] == "ok"}
    if lags := [(name, f"{max(0.0, summary[lag] or 0):.1f} s") for name, summary in sound.items()]:
        (slowest, most), (fastest, least) = lags[0], lags[-1]
        if most == least:
            clauses.append(f"{joined(list(sound))} {'are' if lags[1:] else 'is'} {most} behind the speaker")
        else:
            clauses.append(f"listeners are from {least} behind the speaker in {fastest} to {most} in {slowest}")
            clauses[0] = clauses[0] if clauses[1:] else clauses[0].replace("l", "L", 1)
    clauses += [f"{name} {missed}" for name, summary in sound.items() if (missed := what_is_missed(summary))]
    return "; ".join(clauses)


def _state(summary: Summary, lag: str) -> str:
    if has_failed(summary):
        return "failing" if sum(summary.failed_by_cause.values()) < summary.items and summary.scored else "failed"
    return "doubtful" if summary.doubt else "untimed" if summary[lag] is None else "ok"


def table(parts: Parts) -> Table:
    """A column that no output has a figure for is left out."""
    results = list(parts.values())
    wanted = "word_lag_s", "word_lag_p90_s", "delivered_share", published_lag(results)
    names = [name for name in wanted if any(each.summary[name] is not None for each in results)]
    has_bleu = any(_bleu(each) is not None for each in results)

    def row(name: str, result: Result) -> list[Cell]:
        summary = result.summary
        cells = {each: Cell(kind_of(each).show(summary[each])) for each in names}
        if notably_missed(summary):
            cells["delivered_share"] = Cell(cells["delivered_share"].text, "yellow")
        bleu = [Cell(kind_of(BLEUS[0]).show(_bleu(result)))] * has_bleu
        title = Cell(name, "bold", "text" if result.is_by_text else "")
        return [title, *cells.values(), *bleu, _verdict(result)]

    columns = [
        Column("output", squeezed="fold"),
        *(Column(_HEADINGS.get(name, kind_of(name).label), right=True, squeezed="never") for name in names),
        *[Column("BLEU", right=True, squeezed="never")] * has_bleu,
        Column("verdict"),
    ]
    is_mixed = len({each.scored[0].language for each in results}) > 1
    notes = ["BLEU cannot be compared between languages."] * (has_bleu and is_mixed)
    return Table(columns, [("", [row(*each) for each in parts.items()])], notes=notes)


def _bleu(result: Result) -> float | None:
    return result.summary["text_bleu" if result.is_by_text else "asr_bleu"]


def _verdict(result: Result) -> Cell:
    summary = result.summary
    if failed := sum(not item.complete for item in result.items):
        some = f" {failed} of {summary.items}" if failed < summary.items else ""
        return Cell(f"FAILED{some}", "bold red", next(iter(summary.failed_by_cause), ""))
    if summary.doubt:
        return Cell("DOUBTFUL", "bold yellow", next(iter(summary.doubtful_by_cause), "incomplete"))
    if not all(each.met for each in result.budgets):
        return Cell("budget BROKEN", "bold red")
    if any(item.instrument.untrusted for item in result.items):
        return Cell("timing NOT trusted", "yellow")
    return Cell("ok")


def apart(results: Sequence[Result], names: Sequence[str]) -> tuple[list[Result], list[str]]:
    """A result and a name for each output of these runs, the worst first. A report draws each as it does a run."""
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
