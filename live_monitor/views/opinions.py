"""A listening test's scores in the terminal, in Markdown and in LaTeX."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from live_monitor import opinion
from live_monitor.views.latex_table import as_latex, booktabs, latex_row
from live_monitor.views.markdown import bullets, markdown_table
from live_monitor.views.terminal.console import fits, plain_table
from live_monitor.views.text import printable


def print_opinions(opinions: opinion.Opinions, console: Console) -> None:
    found = opinion.table(opinions)
    console.print(Text(printable(found.heading), "bold"))
    if found.rows:
        table = _table(found, " ")
        if not fits(table, console):
            table = _table(found, "\n")
        console.print(table)
        console.print()
    for note in found.notes:
        console.print(Text(printable(note)))


def opinions_markdown(opinions: opinion.Opinions) -> str:
    found = opinion.table(opinions)
    tables = [markdown_table(found.columns, found.rows, "|---" * len(found.columns) + "|")] if found.rows else []
    return "\n\n".join([f"### {found.heading}", *tables, bullets(found.notes)])


def opinions_latex(opinions: opinion.Opinions) -> str:
    found = opinion.table(opinions)
    caption = [as_latex(each) for each in (f"{found.heading}.", *found.notes)]
    if not found.rows:  # a table with no columns does not compile
        return " ".join(caption)
    heading, *rows = (latex_row([as_latex(cell) for cell in cells]) for cells in [found.columns, *found.rows])
    return booktabs([], "l" * len(found.columns), [heading, r"\midrule", *rows], caption, wide=True)


def _table(found: opinion.Table, before_interval: str) -> Table:
    table = plain_table()
    for heading in found.columns:
        table.add_column(heading, overflow="fold")
    for label, *cells in found.rows:
        parts = (cell.partition(" ") for cell in cells)
        texts = (Text.assemble(value, (interval and before_interval + interval, "dim")) for value, _, interval in parts)
        table.add_row(Text(printable(label)), *texts)
    return table
