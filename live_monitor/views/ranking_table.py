"""A ranking for the terminal and in Markdown."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from live_monitor.comparison import Ranking
from live_monitor.comparison.records import Standing
from live_monitor.languages import counted
from live_monitor.views import comparison_tables as shared
from live_monitor.views.markdown import as_markdown, bullets, markdown_line, markdown_table
from live_monitor.views.terminal.console import plain_table
from live_monitor.views.text import printable


def print_ranking(ranking: Ranking, console: Console) -> None:
    console.print(Text(printable(ranking.verdict), "bold"), end="\n\n")
    table = plain_table()
    for at, heading in enumerate(_headings(ranking)):
        table.add_column(Text(printable(heading)), justify="left" if at < 2 else "right", overflow="fold")
    for title, standings in ranking.groups():
        if title:
            table.add_row("", Text(printable(title), "bold"))
        for each in standings:
            table.add_row(*(Text(printable(cell)) for cell in _cells(ranking, each)))
    console.print(table)
    console.print()
    for note in _notes(ranking):
        console.print(Text(printable(note)))
    for line in shared.signatures(ranking):
        console.print(Text(printable(line), "dim"), soft_wrap=True)


def ranking_markdown(ranking: Ranking) -> str:
    headings = _headings(ranking)
    blocks = [markdown_line(ranking.verdict)]
    for title, standings in ranking.groups():
        rows = [_cells(ranking, each) for each in standings]
        blocks += [f"### {as_markdown(title)}"] if title else []
        blocks.append(markdown_table(headings, rows, "|--:|---|" + "--:|" * (len(headings) - 2)))
    return "\n\n".join([*blocks, bullets(list(_notes(ranking))), shared.markdown_runs(ranking)])


def _headings(ranking: Ranking) -> list[str]:
    first, *others = map(shared.label, ranking.metrics)
    return ["Rank", "System", first, "95% interval", *others, "Failed", "Pareto"]


def _cells(ranking: Ranking, standing: Standing) -> list[str]:
    first, *others = (shared.value_of(name, row, standing.run) for name, row in ranking.metrics.items())
    name, row = next(iter(ranking.metrics.items()))
    ends = (own.low, own.high) if (own := row.values[standing.run]) else ()
    interval = " to ".join(shared.number(name, end) for end in ends if end is not None)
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
    yield from shared.resampling_notes(ranking, list(ranking.metrics))
