"""A comparison for the terminal and in Markdown, and the wording that a ranking's tables share with it."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from live_monitor.comparison import Comparison, Difference, Gate, Row, Verdict
from live_monitor.comparison.records import SideBySide
from live_monitor.comparison.selection import headlines
from live_monitor.languages import counted
from live_monitor.metrics.catalogue import kind_of
from live_monitor.views.markdown import as_markdown, bullets, markdown_line, markdown_table
from live_monitor.views.terminal.console import fits, plain_table, print_warning
from live_monitor.views.text import printable

_VERDICTS: dict[Verdict, str] = {"noise": "noise", "unknown": "too few"}
_STYLES: dict[Verdict, str] = {"better": "green", "worse": "red", "noise": "dim", "unknown": "dim"}
_UNITS = {"s": " (s)", "s/min": " (s/min)", "share": " (%)"}
_DIGITS = {"s": 2, "s/min": 2, "points": 1, "share": 1, "count": 1, "words": 2, "number": 3}
_RESAMPLED = {
    "blocks": "With so few talks, blocks of sentences were resampled: the intervals hold for these talks only.",
    "repeats": "With so few items, their repeats were resampled: the intervals hold for these items only.",
}
_GATE = {"passed": ("PASSED", "green"), "worse": ("WORSE", "red"), "unknown": ("CANNOT TELL", "yellow")}


def print_comparison(comparison: Comparison, console: Console, shown: Sequence[str] = ()) -> None:
    """A table for each run after the first. `shown` names its metrics; by default it has all."""
    console.print(Text(printable(comparison.verdict), "bold"), end="\n\n")
    for index, run in enumerate(comparison.runs[1:], 1):
        names = headings = comparison.runs[0].name, run.name
        table = _table(comparison, index, shown, headings)
        if not fits(table, console):
            names, headings = (f"{names[0]} (A)", f"{names[1]} (B)"), ("A", "B")
            table = _table(comparison, index, shown, headings)
        console.print(Text(printable(_title(run.shared, *names)), "bold"))
        console.print(table)
        console.print()
        for statement in _statements(comparison, index, shown):
            console.print(Text(printable(statement)))
        console.print()
    for line in _counts(comparison):
        console.print(Text(printable(line)))
    for line in signatures(comparison):
        console.print(Text(printable(line), "dim"), soft_wrap=True)


def print_warnings(found: SideBySide, console: Console) -> None:
    for warning in found.warnings:
        print_warning(warning, console)


def print_gate(gate: Gate, console: Console) -> None:
    word, colour = _GATE[gate.outcome]
    line = Text.assemble((f"{word}: ", f"bold {colour}"), printable(" ".join(gate.statements)))
    console.print(line, soft_wrap=not console.is_terminal)


def markdown(comparison: Comparison, shown: Sequence[str] = ()) -> str:
    blocks = [markdown_line(comparison.verdict)]
    if gate := comparison.gate:
        blocks.append(f"**{_GATE[gate.outcome][0]}:** {as_markdown(' '.join(gate.statements))}")
    for index, run in enumerate(comparison.runs[1:], 1):
        headings = ["Metric", comparison.runs[0].name, run.name, "Change", "95% interval", "Items", "Verdict"]
        rows = [_cells(name, comparison.metrics[name], index) for name in shown or comparison.metrics]
        table = markdown_table(headings, rows, "|---|--:|--:|--:|--:|--:|---|")
        blocks += [f"### {as_markdown(_title(run.shared, comparison.runs[0].name, run.name))}", table]
        blocks.append(bullets(list(_statements(comparison, index, shown))))
    return "\n\n".join(block for block in [*blocks, markdown_runs(comparison)] if block)


def markdown_runs(found: SideBySide) -> str:
    warnings = [f"Warning: {warning}" for warning in found.warnings]
    return f"### Runs\n\n{bullets([*_counts(found), *warnings, *signatures(found)])}"


def _table(comparison: Comparison, index: int, shown: Sequence[str], headings: tuple[str, str]) -> Table:
    table = plain_table()
    table.add_column(overflow="fold")
    for heading in (*headings, "change", "95% interval", "items"):
        table.add_column(Text(printable(heading)), justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for name in shown or comparison.metrics:
        *cells, verdict = _cells(name, comparison.metrics[name], index)
        difference = comparison.metrics[name].differences[index]
        style = _STYLES.get(difference.verdict, "") if difference else ""
        table.add_row(*(Text(printable(cell)) for cell in cells), Text(verdict, style))
    return table


def _title(items: int, baseline: str, name: str) -> str:
    return f"{name} against {baseline}, on the {counted(items, 'item')} in common"


def label(name: str) -> str:
    return kind_of(name).label + unit_of(name)


def unit_of(name: str) -> str:
    """As it follows a label."""
    return " (ms)" if kind_of(name).in_ms else _UNITS.get(kind_of(name).unit, "")


def number(name: str, value: float, sign: str = "", more_digits: int = 0) -> str:
    kind = kind_of(name)
    digits = 1 if kind.in_ms else _DIGITS[kind.unit]
    return f"{value * kind.scale:{sign}z.{digits + more_digits}f}"


def value_of(name: str, row: Row, index: int) -> str:
    return number(name, interval.value) if (interval := row.values[index]) else "n/a"


def _change(name: str, difference: Difference) -> tuple[str, str]:
    """The difference and its interval. One that leaves out zero gets up to two more digits, to show that it does."""
    if difference.low is None or difference.high is None:
        return number(name, difference.value, "+"), ""
    nearest = min(abs(difference.low), abs(difference.high))
    more = sum(difference.significant and not float(number(name, nearest, "", more)) for more in (0, 1))
    value, low, high = (number(name, each, "+", more) for each in (difference.value, difference.low, difference.high))
    return value, f"[{low}, {high}]"


def _cells(name: str, row: Row, index: int) -> list[str]:
    if (difference := row.differences[index]) is None or difference.between is None:
        items = max(row.covered[0], row.covered[index])
        return [label(name), value_of(name, row, 0), value_of(name, row, index), "", "", str(items), ""]
    cells = [label(name), *(number(name, each) for each in difference.between)]
    withheld = difference.verdict == "unknown" and difference.low is not None
    verdict = "withheld" if withheld else _VERDICTS.get(difference.verdict, difference.verdict)
    return [*cells, *_change(name, difference), str(difference.items), verdict]


def _statements(comparison: Comparison, index: int, shown: Sequence[str]) -> Iterator[str]:
    for name in shown or headlines(comparison):
        row = comparison.metrics[name]
        if difference := row.differences[index]:
            yield difference.statement
        for run in (comparison.runs[0], comparison.runs[index]):
            if reason := row.not_measured.get(run.name):
                yield f"{run.name} has no {row.label}: {reason}."
    yield from resampling_notes(comparison, shown or list(comparison.metrics))


def resampling_notes(found: SideBySide, names: Sequence[str]) -> list[str]:
    units = {each.unit for name in names for each in found.metrics[name].values if each and each.low is not None}
    return [note for unit, note in _RESAMPLED.items() if unit in units]


def _counts(found: SideBySide) -> Iterator[str]:
    for run in found.runs:
        others = (("doubtful", run.doubtful), ("missing", run.missing), ("not trusted", run.untrusted))
        more = "".join(f", {len(ids)} {what}" for what, ids in others if ids)
        yield f"{run.name}: {counted(run.items, 'item')}, {len(run.failed)} failed{more}"


def signatures(found: SideBySide) -> list[str]:
    if len({run.signature for run in found.runs}) == 1:
        return [found.runs[0].signature]
    return [f"{run.name}: {run.signature}" for run in found.runs]
