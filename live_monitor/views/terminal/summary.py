"""What ends a run: the table of items, the summary, a talk's sentences, a load test's table, and the warnings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from functools import partial

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from live_monitor.catalogue import is_latency, kind_of, needing
from live_monitor.evidence import Segment
from live_monitor.inputs.samples import NAME as SAMPLE
from live_monitor.languages import counted
from live_monitor.metrics import headlines
from live_monitor.metrics.aggregation import BY_TURN
from live_monitor.metrics.wording import (
    how_far_behind,
    parts_of_lag,
    stages_passed,
    troubles,
    what_is_missed,
    what_would_help,
    where_time_goes,
    who_follows,
    why_late,
)
from live_monitor.result import Budget, Item, LoadStep, Result, Summary
from live_monitor.views import outputs
from live_monitor.views.tables import Cell, Cells, Column, Table, fits, for_terminal
from live_monitor.views.terminal import print_lines, print_warning
from live_monitor.views.text import milliseconds, printable, seconds

PROVISIONAL = "italic cyan"
MOST_SENTENCES = 20
MOST_WARNINGS = 30
MOST_PASSAGES = 3
_ID_WIDTH = 18
_STYLES = {"ok": "", "doubtful": "yellow", "failed": "red"}


def trust(item: Item) -> str:
    instrument = item.instrument
    return "n/a" if not instrument.measured else "trusted" if instrument.trusted else "NOT trusted"


def item_table(items: Sequence[Item]) -> rich.table.Table:
    """Delivered takes the room of `words` and `timing`. Timing that is not trusted is then told under `ended by`."""
    names = headlines.of_items(items)
    crowded = len(names) > len(headlines.OF_SPEECH) and any(len(item.id) > 10 or item.verdict.cause for item in items)
    is_full = "delivered_share" in names

    def row(item: Item) -> Cells:
        figures = _short_id(printable(item.id)), *(kind_of(name).show(item.metrics[name]) for name in names)
        ending = Cell(item.verdict.cause or item.ended_by, _STYLES[item.verdict.state])
        if is_full:
            return *figures, Cell(ending.text, "red", trust(item)) if item.instrument.untrusted else ending
        return *figures, str(len(item.output_words)), ending, Cell(trust(item), "red" * item.instrument.untrusted)

    ended_by = Column("ended by", squeezed="never" if is_full else "wrap")
    columns = [
        Column("item", squeezed="never", max_width=_ID_WIDTH),
        *(Column(kind_of(name).label, right=True) for name in names),
        *([ended_by] if is_full else [Column("words", right=True), ended_by, Column("timing")]),
    ]
    return for_terminal(Table.of(columns, map(row, items)), crowded=crowded, stacked=True)


def _short_id(name: str) -> str:
    """Among several systems it is `SYSTEM: ID`, and each part must still tell one row from another."""
    system, colon, item = name.partition(": ")
    if colon:
        system = _without_middle(system, max(_ID_WIDTH // 2 - 1, _ID_WIDTH - cell_len(colon + item)))
        return system + colon + _without_middle(item, _ID_WIDTH - cell_len(system + colon))
    return _without_middle(name, _ID_WIDTH)


def _without_middle(text: str, width: int) -> str:
    """Most of what is kept is the end, where names tend to differ."""
    shown, kept = text, min(len(text), width)
    while cell_len(shown) > width:
        kept -= 1
        shown = f"{text[: kept // 3]}…{text[len(text) - kept + kept // 3 :]}"
    return shown


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def print_summary(result: Result, console: Console, *, verbose: bool = False) -> None:
    """Several outputs or directions get one table. Their pooled figures would hide the worst, and are never shown."""
    if not (parts := outputs.parts_of(result)):
        _print_troubles({"": result}, console)
        _print_figures(result, console, verbose=verbose)
        _print_ending(result, console, verbose=verbose)
        return
    for name, part in parts.items() if verbose else ():
        _say(console, name, "bold underline")
        _print_figures(part, console, verbose=True)
        console.print()
    _print_troubles(parts, console)
    _say(console, f"{outputs.sentence(parts)}.", "bold")
    console.print()
    table = outputs.table(parts)
    console.print(for_terminal(table, crowded=not fits(table, console), stacked=not fits(table, console)))
    for note in table.notes:
        _say(console, note, "dim")
    if not verbose and (reasons := outputs.reasons(parts)):
        print_lines(console, ["", *reasons], whole=not console.is_terminal)
    _print_ending(result, console, verbose=verbose)


def _print_troubles(parts: outputs.Parts, console: Console) -> None:
    if lines := [(name and f"{name}: ", *each) for name, part in parts.items() for each in troubles(part)]:
        for prefix, state, line in lines:
            _say(console, prefix + line, f"bold {_STYLES[state]}")
        console.print()


def _print_figures(result: Result, console: Console, *, verbose: bool) -> None:
    summary, say = result.summary, partial(_say, console)
    missed = what_is_missed(summary)
    if answer := how_far_behind(summary):
        say(f"{who_follows(result)} is {answer}.", "bold")
        if why := why_late(summary):
            say(why)
        if missed:
            say(f"Of the words that arrive, 9 in 10 do so within {max(0, summary.word_lag_p90_s or 0):.1f} s.", "dim")
        details = [parts_of_lag(summary.diagnosis), stages_passed(summary.stages), *where_time_goes(summary)]
        for line in filter(
            None, [what_would_help(summary.diagnosis), *_spread("word_lag_s", summary), *details * verbose]
        ):
            say(line, "dim")
        console.print()
    elif missed:
        say(f"{who_follows(result)} {missed}.", "bold")
        console.print()
    names = _shown(result, verbose=verbose)
    width = max([12, *(len(kind_of(name).label) + 1 for name in names)])
    optional = summary.model_extra or ()
    spreads = {name: _spread(name, summary) for name in names if kind_of(name).gloss or name in optional}
    longest = max((len(line) for lines in spreads.values() for line in lines), default=0)
    indent = " " * (width + 10 if width + 10 + longest <= console.width else 2)
    for name in names:
        console.print(_line(name, result, width), soft_wrap=not console.is_terminal)
        for line in spreads.get(name, ()):
            say(indent + line, "dim")
    if len(result.items) == 1 and summary.delivered_share:
        _print_missed(result.items[0], console)
    if verbose and len(result.items) == 1 and (segments := result.items[0].segments):
        console.print("", sentence_table(segments[-MOST_SENTENCES:], console.width), sep="\n")
        if len(segments) > MOST_SENTENCES:
            say(f"The last {MOST_SENTENCES} of {len(segments)} sentences. All are in --json and in a report.", "dim")


def _print_ending(result: Result, console: Console, *, verbose: bool) -> None:
    summary, say = result.summary, partial(_say, console)
    unplayed = f", and {result.unplayed} more not played" if result.unplayed else ""
    console.print()
    say(f"{summary.scored} of {counted(summary.items, 'item')} scored{unplayed}. {_connection(summary)}".strip())
    # If Ctrl-C stopped every item, what was heard until then is scored.
    if summary.failed_by_cause and summary.failed_by_cause.get("interrupted") != summary.items:
        say("A failed item counts as an empty translation, and stays out of the delays.")
    if summary.played_again:
        say(f"{counted(summary.played_again, 'call')} had failed before, and --resume replaced them.", "yellow")
    if any(item.source_name == SAMPLE for item in result.items):
        say("The sample's voice is synthetic. To decide anything, play your own recordings.", "dim")
    for label, style, text in _budget_lines(result):
        line = Text.assemble((printable(f"budget {label}: "), style), printable(text))
        console.print(line, soft_wrap=not console.is_terminal)
    if verbose:
        console.print(Text(printable(result.signature), "dim"), soft_wrap=True)


def _budget_lines(result: Result) -> Iterator[tuple[str, str, str]]:
    """The outputs that meet a budget share a line, and those that do not come last."""
    parts, meeting = result.several, defaultdict(list)
    for budget in result.budgets:
        if parts and budget.met:
            meeting[str(budget)].append(str(budget.output_name))
    yield from ((f"met for {', '.join(dict.fromkeys(names))}", "green", text) for text, names in meeting.items())
    for name, part in (parts or {"": result}).items():
        for budget in part.budgets:
            if not budget.met:
                label = ("NOT JUDGED" if budget.doubt else "BROKEN") + (name and f" for {name}")
                yield label, "bold red", verdict(budget, part.summary)
            elif not parts:
                yield "met", "green", verdict(budget, part.summary)


def _print_missed(item: Item, console: Console) -> None:
    """The longest passages, in the order in which they were said."""
    if not (longest := sorted(item.missed, key=lambda each: -each.count)[:MOST_PASSAGES]):
        return
    some = f", the longest {len(longest)} of {len(item.missed)} passages" if item.missed[MOST_PASSAGES:] else ""
    console.print(Text(f"\nMissed{some}:"))
    for each in sorted(longest, key=lambda each: each.start_s):
        line = Text.assemble((f"  {clock(each.start_s)} to {clock(each.end_s)}  ", "dim"), printable(each.text))
        line.truncate(console.width, overflow="ellipsis")
        console.print(line)


def _shown(result: Result, *, verbose: bool) -> list[str]:
    """The headlines and what was asked for. A figure that shows a fault is never hidden."""
    summary = result.summary
    names = [] if headlines.are_streams(result.items) else headlines.of_summary(summary, by_text=result.is_by_text)
    is_by_word = summary.laal_words is None and any(each.settings.word_lag for each in result.scored)
    # An earlier release saved neither the share nor a reason.
    if summary.delivered_share is not None or (is_by_word and summary.not_measured.get("delivered_share")):
        names = ["delivered_share", *headlines.faults(dict(summary)), *names]
    if is_by_word and summary.word_lag_s is None:
        names.insert(0, "word_lag_s")
    names += headlines.of_turns(result.items)
    if summary.coverage is not None:
        names += needing("sentences") if verbose else headlines.of_talk(summary)
    names += [*(summary.model_extra or ()), *(name for name in ("erasure", "stall_count") if summary[name])]
    meaningless = BY_TURN if headlines.are_talks(result.items) else ()
    names += [name for name in summary.names if verbose and summary[name] is not None and name not in meaningless]
    return list(dict.fromkeys(names))


def _spread(name: str, summary: Summary) -> list[str]:
    if (p90 := headlines.P90_OF_TURNS.get(name)) and summary[name] is not None:
        within = f"9 turns in 10 within {kind_of(p90).show(summary[p90])}"
        overlap = kind_of(name).below_zero if (summary[name] or 0) < 0 else ""
        return [*[f"below 0, so {overlap}"] * bool(overlap), summary.not_measured.get(p90) or within]
    if (spread := summary.over_items.get(name)) is None:
        return []
    kind = kind_of(name)
    tail = "p10" if kind.better == "higher" else "p90"  # the bad one
    values = (spread.median, getattr(spread, tail), spread.low, spread.high)
    median, worst, low, high = (kind.show(each).removesuffix(" s") for each in values)
    interval = "" if spread.low is None else f"95% interval {low} to {high}; "
    return [f"{interval}{spread.items} items: median {median}, {tail} {worst}"]


def _connection(summary: Summary) -> str:
    times = {"connected in": summary.connect_s, "ready in": summary.ready_s}
    parts = [f"{what} {milliseconds(1000 * took_s)}" for what, took_s in times.items() if took_s is not None]
    if summary.packet_loss is not None:
        parts.append(f"{summary.packet_loss:.1%} of packets lost")
    return f"{', '.join(parts).capitalize()}." if parts else ""


def verdict(budget: Budget, summary: Summary) -> str:
    if budget.direction and budget.direction not in summary.directions:
        return f"{budget}, and it has no value: nobody spoke {budget.direction.partition('-')[0]}"
    summary = summary.directions.get(budget.direction or "", summary)
    if budget.value is None:
        return f"{budget}, and it has no value: {summary.not_measured.get(budget.metric, 'it was not measured')}"
    if budget.doubt:
        return f"{budget}, and its value of {budget.value:g} is doubtful. {budget.doubt}"
    is_left_out = is_latency(budget.metric) and budget.metric not in BY_TURN
    failed = sum(summary.failed_by_cause.values()) if is_left_out and summary.items > 1 else 0
    return f"{budget}, and it is {budget.value:g}" + (f" without the {failed} that failed" if failed else "")


def print_warnings(result: Result, console: Console, prefix: str = "") -> None:
    """A warning that several items share is printed once."""
    sharing = defaultdict(list)
    for item in result.items:
        for warning in item.warnings:
            sharing[warning].append(item.id)
    lines = [
        warning if len(result.items) == 1 else f"{ids[0]}{f' and {len(ids) - 1} more' if ids[1:] else ''}: {warning}"
        for warning, ids in sharing.items()
    ]
    if len(result.items) > 1 and len(lines) > MOST_WARNINGS:
        lines[MOST_WARNINGS:] = [f"there are {len(lines) - MOST_WARNINGS} more. All are in --json and in a report."]
    for line in lines:
        print_warning(prefix + line, console)


def _line(name: str, result: Result, width: int) -> Text:
    summary, kind = result.summary, kind_of(name)
    number, _, unit = kind.show(summary[name]).partition("/m")
    style = "bold" if name in ("delivered_share", *headlines.OF_SPEECH) else ""
    line = Text(f"{printable(kind.label):<{width}}{number:>8}{'/m' + unit if unit else ''}", style)
    details = result.items[0].details.get(name)
    if summary[name] is None:
        line.append(f"  {printable(summary.not_measured[name])}", "not bold dim")
    elif kind.gloss:
        line.append(f"  {kind.gloss}", "not bold")
    elif summary.items > 1:
        how = "over" if kind.pooled or kind.unit == "points" else "mean of"
        line.append(f"  {how} {summary.counts[name]} of {summary.items} items", "not bold dim")
        if name == "backlog_max_s" and name in summary.over_items:
            line.append(f", and at most {kind.show(summary.over_items[name].max)}", "not bold dim")
    elif isinstance(details, dict) and "summary" in details:
        line.append(f"  {printable(str(details['summary']))}", "dim")
    return line


_LOAD_COLUMNS = (
    Column("streams", right=True),
    Column("calls", right=True, under="failed"),
    Column("word", right=True, under="lag"),
    Column("LAAL", right=True, under="median"),
    Column("LAAL", right=True, under="worst"),
    Column("End", right=True, under="Offset"),
    Column("we ran", right=True, under="late, p99"),
    Column("send", right=True, under="blocked"),
    Column("gave", under="way"),
)


def print_load(steps: Sequence[LoadStep], console: Console) -> None:
    rows: Iterable[Cells] = (
        (
            str(step.streams),
            Cell(f"{step.failed}/{len(step.items)}", "red" if step.failed else ""),
            *map(seconds, (step.word_lag_s.p50, step.laal_s.p50, step.laal_s.max, step.end_offset_s.p50)),
            Cell(milliseconds(step.lateness_p99_ms), "red" if step.untrusted else ""),
            milliseconds(step.send_blocked_max_ms),
            Cell(step.gave_way or "neither", "bold red" if step.gave_way else "green"),
        )
        for step in steps
    )
    console.print(for_terminal(Table.of(_LOAD_COLUMNS, rows), crowded=True))
    for step in steps:
        if step.reasons:
            console.print(
                Text(printable(f"At {step.streams}: {'; '.join(step.reasons)}.")), soft_wrap=not console.is_terminal
            )


def clock(at_s: float) -> str:
    return str(timedelta(seconds=max(0, int(at_s)))).removeprefix("0:")


def sentence_table(
    settled: Sequence[Segment], width: int, provisional: Sequence[Segment] = (), waiting: Sequence[Segment] = ()
) -> rich.table.Table:
    """A line for each. Brackets mark what may still change."""
    table = rich.table.Table.grid(padding=(0, 1))
    start_width = max([5, *(len(clock(each.start_s)) for each in [*settled, *provisional, *waiting])])
    text_width = max(4, (width - start_width - 12) // 2)
    for column_width in (start_width, 9):
        table.add_column(width=column_width, justify="right", no_wrap=True)
    for _ in range(2):
        table.add_column(width=text_width, no_wrap=True, overflow="ellipsis")
    for segments, form, style in ((settled, "{} ", ""), (provisional, "‹{}›", PROVISIONAL), (waiting, "", "dim")):
        for each in segments:
            nothing = Text("…", "dim") if segments is waiting else Text("untranslated", style or "red")
            table.add_row(
                Text(clock(each.start_s), "dim"),
                Text(form.format(seconds(each.lag_s)) if each.lag_s is not None else "", style),
                Text(printable(each.source_text or each.reference or ""), "dim"),
                Text(printable(each.text), style) if each.text else nothing,
            )
    return table
