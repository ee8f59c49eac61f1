"""The table that ends a load test."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from live_monitor.result import LoadStep
from live_monitor.views.text import milliseconds, printable, seconds

_HEADINGS = (
    "streams",
    "calls\nfailed",
    "LAAL\nmedian",
    "LAAL\nworst",
    "End Offset\nmedian",
    "we ran\nlate, p99",
    "send\nblocked",
)


def print_load(steps: Sequence[LoadStep], console: Console) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right")
    table.add_column("gave\nway")
    for step in steps:
        table.add_row(
            str(step.streams),
            Text(f"{step.failed}/{len(step.items)}", "red" if step.failed else ""),
            seconds(step.laal_s.p50),
            seconds(step.laal_s.max),
            seconds(step.end_offset_s.p50),
            Text(milliseconds(step.lateness_p99_ms), "red" if step.untrusted else ""),
            milliseconds(step.send_blocked_max_ms),
            Text(step.gave_way or "neither", "bold red" if step.gave_way else "green"),
        )
    console.print(table)
    for step in steps:
        if step.reasons:
            console.print(
                Text(printable(f"At {step.streams}: {'; '.join(step.reasons)}.")), soft_wrap=not console.is_terminal
            )
