"""The table of closed items, and the summary that ends a run."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from live_monitor.result import Item, Result
from live_monitor.views.text import points, printable, seconds

HEADLINES = {"laal_s": "LAAL", "end_offset_s": "End Offset", "asr_bleu": "ASR-BLEU"}
OTHERS = {
    "start_offset_s": "Start Offset",
    "yaal_s": "YAAL",
    "arrival_laal_s": "LAAL by arrival",
    "backlog_max_s": "Most backlog",
    "asr_chrf": "ASR-chrF",
    "text_laal_s": "Text LAAL",
    "text_bleu": "Text BLEU",
}


def figure(name: str, value: float | None) -> str:
    return seconds(value) if name.endswith("_s") else points(value)


def trust(item: Item) -> str:
    instrument = item.instrument
    return "n/a" if instrument.send_lateness_ms.max is None else "trusted" if instrument.trusted else "NOT trusted"


def item_table(items: Sequence[Item]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("item", no_wrap=True, max_width=18)
    for heading in (*HEADLINES.values(), "words"):
        table.add_column(heading, justify="right")
    table.add_column("ended by")
    table.add_column("timing")
    for item in items:
        table.add_row(
            Text(printable(item.id)),
            *(figure(name, item.metrics[name]) for name in HEADLINES),
            str(len(item.words)),
            Text(item.ended_by, "" if item.complete else "red"),
            Text(trust(item), "" if item.instrument.trusted else "red"),
        )
    return table


def print_summary(result: Result, console: Console) -> None:
    summary = result.summary
    for name, label in (HEADLINES | OTHERS).items():
        value = summary[name]
        if value is None and name not in HEADLINES:
            continue
        line = Text(f"{label:<16}{figure(name, value):>8}", "bold" if name in HEADLINES else "")
        if value is None:
            line.append(f"  {summary.not_measured[name]}", "not bold dim")
        elif summary.items > 1:
            line.append(f"  over {summary.counts[name]} of {summary.items} items", "not bold dim")
        console.print(line, soft_wrap=True)
    console.print(f"\n{summary.scored} of {summary.items} {'item' if summary.items == 1 else 'items'} scored")
    console.print(Text(printable(result.signature), "dim"), soft_wrap=True)


def print_warnings(result: Result, console: Console) -> None:
    for item in result.items:
        about = f"{item.id}: " if len(result.items) > 1 else ""
        for warning in item.warnings:
            line = Text.assemble(("warning: ", "yellow"), printable(about + warning))
            console.print(line, soft_wrap=not console.is_terminal)
