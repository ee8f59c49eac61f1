"""Several runs side by side: a comparison or a ranking, for a terminal, Markdown or LaTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from live_monitor.catalogue import kind_of
from live_monitor.comparison import Comparison, Difference, Gate, Ranking, Row, Verdict
from live_monitor.comparison.conclusion import headlines
from live_monitor.comparison.estimates import RESAMPLES
from live_monitor.comparison.records import SideBySide, Standing
from live_monitor.languages import counted
from live_monitor.views.tables import (
    Cell,
    Cells,
    Column,
    Table,
    as_latex,
    as_markdown,
    bullets,
    fits,
    for_terminal,
    in_latex,
    in_markdown,
    markdown_line,
)
from live_monitor.views.terminal import print_lines, print_warning
from live_monitor.views.text import printable

_VERDICTS: dict[Verdict, str] = {"noise": "noise", "unknown": "too few"}
_STYLES: dict[Verdict, str] = {"better": "green", "worse": "red", "noise": "dim", "unknown": "dim"}
_UNITS = {"s": " (s)", "s/min": " (s/min)", "share": " (%)"}
_DIGITS = {"s": 2, "s/min": 2, "points": 1, "share": 1, "count": 1, "words": 2, "number": 3}
_RESAMPLED = {
    "blocks": "There are too few talks to speak for others, so the intervals hold for these talks only.",
    "repeats": "With so few items, their repeats were resampled: the intervals hold for these items only.",
}
_GATE = {"passed": ("PASSED", "green"), "worse": ("WORSE", "red"), "unknown": ("CANNOT TELL", "yellow")}
_MOST_IN_ONE_COLUMN = 2


def print_comparison(comparison: Comparison, console: Console, shown: Sequence[str] = ()) -> None:
    """A table for each run after the first. `shown` names its metrics; by default it has all."""
    print_lines(console, [comparison.verdict, ""], "bold")
    for index, run in enumerate(comparison.runs[1:], 1):
        names, rest = (comparison.runs[0].name, run.name), ("change", "95% interval", "items", "verdict")
        table = _differences(comparison, index, shown, ["", *names, *rest])
        if not fits(table, console):
            names = f"{names[0]} (A)", f"{names[1]} (B)"
            table = _differences(comparison, index, shown, ["", "A", "B", *rest])
        print_lines(console, [_title(run.shared, *names)], "bold")
        console.print(for_terminal(table))
        print_lines(console, ["", *_statements(comparison, index, shown), ""])
    print_lines(console, _counts(comparison))
    print_lines(console, _signatures(comparison), "dim", whole=True)


def print_warnings(found: SideBySide, console: Console, prefix: str = "") -> None:
    for warning in found.warnings:
        print_warning(prefix + warning, console)


def print_gate(gate: Gate, console: Console, prefix: str = "") -> None:
    word, colour = _GATE[gate.outcome]
    line = Text.assemble((f"{word}: ", f"bold {colour}"), printable(prefix + " ".join(gate.statements)))
    console.print(line, soft_wrap=not console.is_terminal)


def markdown(comparison: Comparison, shown: Sequence[str] = ()) -> str:
    blocks = [markdown_line(comparison.verdict)]
    if gate := comparison.gate:
        blocks.append(f"**{_GATE[gate.outcome][0]}:** {as_markdown(' '.join(gate.statements))}")
    for index, run in enumerate(comparison.runs[1:], 1):
        headings = ["Metric", comparison.runs[0].name, run.name, "Change", "95% interval", "Items", "Verdict"]
        table = in_markdown(_differences(comparison, index, shown, headings))
        blocks += [f"### {as_markdown(_title(run.shared, comparison.runs[0].name, run.name))}", table]
        blocks.append(bullets(_statements(comparison, index, shown)))
    return "\n\n".join(block for block in [*blocks, _markdown_runs(comparison)] if block)


def _markdown_runs(found: SideBySide) -> str:
    warnings = [f"Warning: {warning}" for warning in found.warnings]
    return f"### Runs\n\n{bullets([*_counts(found), *warnings, *_signatures(found)])}"


def _differences(comparison: Comparison, index: int, shown: Sequence[str], headings: Sequence[str]) -> Table:
    metric, *figures, verdict = headings
    columns = [Column(each, right=True, squeezed="never") for each in figures]
    return Table.of(
        [Column(metric, squeezed="fold"), *columns, Column(verdict, squeezed="never")],
        (_cells(name, comparison.metrics[name], index) for name in shown or comparison.metrics),
    )


def _title(items: int, baseline: str, name: str) -> str:
    return f"{name} against {baseline}, on the {counted(items, 'item')} in common"


def label(name: str) -> str:
    return kind_of(name).label + _unit_of(name)


def _unit_of(name: str) -> str:
    """As it follows a label."""
    return " (ms)" if kind_of(name).in_ms else _UNITS.get(kind_of(name).unit, "")


def _number(name: str, value: float, sign: str = "", more_digits: int = 0) -> str:
    kind = kind_of(name)
    digits = 1 if kind.in_ms else _DIGITS[kind.unit]
    return f"{value * kind.scale:{sign}z.{digits + more_digits}f}"


def _value_of(name: str, row: Row, index: int) -> str:
    return _number(name, interval.value) if (interval := row.values[index]) else "n/a"


def _change(name: str, difference: Difference) -> tuple[str, str]:
    """The difference and its interval. One that leaves out zero gets up to two more digits, to show that it does."""
    if difference.low is None or difference.high is None:
        return _number(name, difference.value, "+"), ""
    nearest = min(abs(difference.low), abs(difference.high))
    more = sum(difference.significant and not float(_number(name, nearest, "", more)) for more in (0, 1))
    value, low, high = (_number(name, each, "+", more) for each in (difference.value, difference.low, difference.high))
    return value, f"[{low}, {high}]"


def _cells(name: str, row: Row, index: int) -> Cells:
    if (difference := row.differences[index]) is None or difference.between is None:
        items = max(row.covered[0], row.covered[index])
        return [label(name), _value_of(name, row, 0), _value_of(name, row, index), "", "", str(items), ""]
    cells = [label(name), *(_number(name, each) for each in difference.between)]
    withheld = difference.verdict == "unknown" and difference.low is not None
    verdict = "withheld" if withheld else _VERDICTS.get(difference.verdict, difference.verdict)
    return [
        *cells,
        *_change(name, difference),
        str(difference.items),
        Cell(verdict, _STYLES.get(difference.verdict, "")),
    ]


def _statements(comparison: Comparison, index: int, shown: Sequence[str]) -> Iterator[str]:
    for name in shown or headlines(comparison):
        row = comparison.metrics[name]
        if difference := row.differences[index]:
            yield difference.statement
        if name == "word_lag_s" and comparison.parts and (change := comparison.parts[index]):
            yield change.statement
        for run in (comparison.runs[0], comparison.runs[index]):
            if reason := row.not_measured.get(run.name):
                yield f"{run.name} has no {row.label}: {reason}."
    yield from _resampling_notes(comparison, shown or list(comparison.metrics))


def _resampling_notes(found: SideBySide, names: Sequence[str]) -> list[str]:
    units = {each.unit for name in names for each in found.metrics[name].values if each and each.low is not None}
    return [note for unit, note in _RESAMPLED.items() if unit in units]


def _counts(found: SideBySide) -> Iterator[str]:
    for run in found.runs:
        others = (("doubtful", run.doubtful), ("missing", run.missing), ("not trusted", run.untrusted))
        more = "".join(f", {len(ids)} {what}" for what, ids in others if ids)
        yield f"{run.name}: {counted(run.items, 'item')}, {len(run.failed)} failed{more}"


def _signatures(found: SideBySide) -> list[str]:
    if len({run.signature for run in found.runs}) == 1:
        return [found.runs[0].signature]
    return [f"{run.name}: {run.signature}" for run in found.runs]


def print_ranking(ranking: Ranking, console: Console) -> None:
    print_lines(console, [ranking.verdict, ""], "bold")
    console.print(for_terminal(_standings(ranking, Column("Rank", squeezed="fold"))))
    print_lines(console, ["", *_notes(ranking)])
    print_lines(console, _signatures(ranking), "dim", whole=True)


def ranking_markdown(ranking: Ranking) -> str:
    table = in_markdown(_standings(ranking, Column("Rank", right=True)))
    return "\n\n".join(
        filter(None, [markdown_line(ranking.verdict), table, bullets(_notes(ranking)), _markdown_runs(ranking)])
    )


def _standings(ranking: Ranking, rank: Column) -> Table:
    first, *others = map(label, ranking.metrics)
    figures = [
        Column(each, right=True, squeezed="fold") for each in (first, "95% interval", *others, "Failed", "Pareto")
    ]
    groups = [(title, [_standing(ranking, each) for each in standings]) for title, standings in ranking.groups()]
    return Table([rank, Column("System", squeezed="fold"), *figures], groups)


def _standing(ranking: Ranking, standing: Standing) -> list[str]:
    first, *others = (_value_of(name, row, standing.run) for name, row in ranking.metrics.items())
    name, row = next(iter(ranking.metrics.items()))
    ends = (own.low, own.high) if (own := row.values[standing.run]) else ()
    interval = " to ".join(_number(name, end) for end in ends if end is not None)
    failed = str(len(ranking.runs[standing.run].failed))
    return [str(standing.rank or ""), standing.name, first, interval, *others, failed, "yes" * standing.pareto]


def _notes(ranking: Ranking) -> Iterator[str]:
    yield (
        f"On {counted(ranking.items, 'item')}. A rank is shared unless every system above clearly beats every "
        f"system below, corrected for {counted(ranking.comparisons, 'comparison')}."
    )
    if ranking.latency and ranking.quality:
        yield "Pareto: no other ranked system is both as fast and as good."
    yield from (f"No system has {regime.label}." for regime in ranking.regimes if regime.label and not regime.standings)
    yield from (f"{each.name} is not ranked, since it {each.reason}." for each in ranking.unranked)
    yield from _resampling_notes(ranking, list(ranking.metrics))


def latex(comparison: Comparison, shown: Sequence[str] = ()) -> str:
    """A row for each run, with the best figures in bold. By default the columns are the headline metrics."""
    names, runs = list(shown or headlines(comparison)), range(len(comparison.runs))
    rows: list[Cells] = []
    for at in runs:
        stars = {name for name in names if (each := comparison.metrics[name].differences[at]) and each.significant}
        cells = (replace(_figure(comparison, name, at, runs), mark="*" if name in stars else "") for name in names)
        rows.append([comparison.runs[at].name, *cells])
    marks = (
        rf"The best figure is in bold, and $^{{*}}$ marks one that differs from that of "
        rf"{as_latex(comparison.runs[0].name)} on the items that both have "
        rf"(95\% paired bootstrap interval, {RESAMPLES:,} resamples)."
    )
    every = "" if comparison.shared_items == comparison.items else " that at least two systems were given"
    caption = [f"Results on {counted(comparison.items, 'item')}{every}.", marks, *_resampling_notes(comparison, names)]
    return _for_paper(comparison, names, Table.of([Column("System")], rows), caption)


def ranking_latex(ranking: Ranking) -> str:
    names = list(ranking.metrics)
    groups = [(title, [_ranked_row(ranking, each, group) for each in group]) for title, group in ranking.groups()]
    table = Table([Column("Rank", right=True), Column("System")], groups)
    caption = [
        f"Results on {counted(ranking.items, 'item')}, ranked by {as_latex(ranking.metrics[names[0]].label)}.",
        "A rank is shared unless every system above beats every system below "
        rf"(paired bootstrap, 5\% level, Holm's correction for {counted(ranking.comparisons, 'pair')}).",
        f"The best figure{' of each regime' * (len(ranking.regimes) > 1)} is in bold.",
    ]
    if any(each.pareto for _, standings in ranking.groups() for each in standings):
        caption.append(r"$^{\dagger}$ marks the Pareto front.")
    return _for_paper(ranking, names, table, caption + _resampling_notes(ranking, names))


def _ranked_row(ranking: Ranking, standing: Standing, group: Sequence[Standing]) -> Cells:
    rank = str(standing.rank) if standing.rank else Cell("", is_number=True)
    cells = (_figure(ranking, metric, standing.run, [each.run for each in group]) for metric in ranking.metrics)
    return [rank, Cell(standing.name, mark="†" if standing.pareto else ""), *cells]


def _for_paper(found: SideBySide, names: Sequence[str], table: Table, caption: list[str]) -> str:
    """The table's columns so far are those before the metrics."""
    metrics = [Column(kind_of(name).label, True, _unit_of(name).strip(), kind_of(name).better) for name in names]
    return in_latex(
        replace(table, columns=[*table.columns, *metrics]),
        [*caption, *_coverage(found, names)],
        [*_signatures(found), *found.warnings],
        wide=len(names) > _MOST_IN_ONE_COLUMN,
    )


def _figure(found: SideBySide, name: str, run: int, rivals: Sequence[int]) -> Cell:
    """All figures that print the same as the best are the best."""
    row, better = found.metrics[name], kind_of(name).better
    if not row.values[run]:
        return Cell("", is_number=True)
    text = _value_of(name, row, run)
    printed = [float(_value_of(name, row, at)) for at in rivals if found.contends(name, at)]
    best = bool(better and found.contends(name, run)) and float(text) == (min if better == "lower" else max)(printed)
    return Cell(text, is_number=True, best=best, count=row.covered[run] if row.covered[run] < found.items else None)


def _coverage(found: SideBySide, names: Sequence[str]) -> Iterator[str]:
    if any(0 < count < found.items for name in names for count in found.metrics[name].covered):
        yield "Where a figure covers fewer items, their number is in brackets."
    for at, run in enumerate(found.runs):
        troubles = [f"failed {len(run.failed):,} of its {counted(run.items, 'item')}"] if run.failed else []
        troubles += ["has doubtful figures"] if run.doubt else []
        troubles += [f"lacks {counted(len(run.missing), 'item')} that another has"] if run.missing else []
        if troubles:
            yield f"{as_latex(run.name)} {' and '.join(troubles)}{', so it is never in bold' * bool(run.unfit)}."
        if short := found.shortfall(at):
            yield f"{as_latex(run.name)} {as_latex(short.in_words())}, so its delay is never in bold."
    if any(run.failed for run in found.runs):
        yield "A failed item has no latency, and counts as an empty translation."
