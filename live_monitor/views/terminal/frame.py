"""One frame of the live view, laid out to the room there is: a single output in full, or a row for each of several.

Words always end their line. A terminal that reorders right-to-left text then has no figure to move among them.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.segment import Segment, SegmentLines
from rich.text import Text

from live_monitor.analysis.snapshot import Course, Snapshot, Talk
from live_monitor.catalogue import kind_of
from live_monitor.result import Item
from live_monitor.views import latest_words
from live_monitor.views.board import WORST_FIRST, Level, Tile, furthest
from live_monitor.views.latest_words import Piece
from live_monitor.views.terminal import charts
from live_monitor.views.terminal.charts import ADDED, MISSED, SOURCE, Row
from live_monitor.views.terminal.summary import PROVISIONAL, clock, sentence_table
from live_monitor.views.text import milliseconds, printable, seconds
from live_monitor.watching.watch_events import duration

LABEL_WIDTH = 8
CLOSED_WORD_LINES = 4
_COLOURS: dict[Level, str] = {"good": "green", "idle": "default", "warn": "yellow", "bad": "red", "stale": "magenta"}
_MARKS: dict[Level, str] = {"good": "●", "idle": "○", "warn": "▲", "bad": "×", "stale": "?"}
# Brackets mark a kind of word where there is no colour.
_KINDS = {"": ("", "", ""), "ahead": ("", "", "bold"), "provisional": ("‹", "›", PROVISIONAL)}
_STATE_WIDTH = 22
_BLANK: Row = "", Text()
# The parts of a single output's frame, in the order that they get lines. One that does not fit is passed over.
_WISHES = """
    head:1 title:1 heard:1 said:1 probe:1 played:1 figures:1 chart:3 account:1 heard:1 said:1 timeline:3 text:1
    sentences:2 trend:1 account:1 gap:2 chart:1 sentences:2 heard:1 said:1 gap:2 large:1 chart:2 heard:1 said:1 gap:2
    chart:2 trend:2 heard:1 said:1 chart:2 heard:1 said:1 text:1 chart:2 heard:2 said:2 trend:2 chart:4 heard:2 said:2
"""


def frame(tiles: Sequence[Tile], console: Console, height: int, top: Sequence[Text] = ()) -> SegmentLines:
    """In at most `height` lines, of which `top` are the first."""
    room = height - len(top)
    below = _several(tiles, console, room) if len(tiles) > 1 else _single(tiles[0], console, room) if tiles else []
    return _lines([*top, *below][: max(1, height)], console)


def last_frame(call: Snapshot, item: Item, console: Console) -> SegmentLines:
    """What stays on the screen above the result, and agrees with it."""
    course, width = Course(missed=item.missed, added=item.added), _width(console)
    call = replace(call, course=course, instrument=item.instrument, phase="finishing")
    rows = [
        *_said(call, width, CLOSED_WORD_LINES, padded=False),
        *_heard(call, width, CLOSED_WORD_LINES, padded=False),
        *_text(call, width, 1),
        _BLANK,
        *charts.timeline(call, width),
        _health(call, is_final=True),
    ]
    return _lines([_title(call, console.width, closed=True), *map(_labelled, rows)], console)


def _width(console: Console) -> int:
    return max(4, console.width - LABEL_WIDTH)


def _labelled(row: Row) -> Text:
    return Text.assemble((f"{row[0]:<{LABEL_WIDTH}}", "dim"), row[1])


def _lines(lines: Sequence[Text], console: Console) -> SegmentLines:
    def rendered(line: Text) -> list[Segment]:
        line.rstrip()
        line.truncate(console.width, overflow="ellipsis")
        return list(Text.assemble(line).render(console))

    return SegmentLines(map(rendered, lines), new_lines=True)


def _shares(room: int, absent: Collection[str]) -> Counter[str]:
    lines = Counter[str]()
    for part, _, count in (wish.partition(":") for wish in _WISHES.split()):
        if part not in absent and lines.total() + int(count) <= room:
            lines[part] += int(count)
    return lines


def _single(tile: Tile, console: Console, room: int) -> list[Text]:
    call, width = tile.call, _width(console)
    if call is None:
        rows = [("", _headline(tile, width)), _BLANK, *_trend(tile, width, min(max(room - 3, 1), 8))]
        return list(map(_labelled, rows))
    is_charted = bool(call.course or call.talk)
    has_past = bool(tile.points) and (tile.now_s - tile.points[0][0]) > min(call.now_s, width / charts.CELLS_PER_S)
    present = {
        "said": call.course or call.source_words,
        "text": latest_words.speaks(call) and call.system_text,
        "account": call.course,
        "sentences": call.talk,
        "trend": is_charted and has_past,
        "large": width >= 70,
    }
    lines = _shares(room, [part for part, is_present in present.items() if not is_present])
    if is_charted:
        chart = charts.bars(charts.lags_on_timeline(call, width), lines["chart"] or 1, tile.budget_s, _ink(tile))
        chart[0] = chart[0][0] or "lag", chart[0][1]
    else:
        chart = _trend(tile, width, lines["chart"])

    *tracks, axis = charts.timeline(call, width)

    def gap(rank: int) -> list[Row]:
        return [_BLANK] * (lines["gap"] >= rank)

    rows = [
        *[_progress(call, width)] * lines["played"],
        *gap(5),
        *_head(tile, call, width, lines),
        *gap(1),
        *_said(call, width, lines["said"]),
        *gap(3),
        *_heard(call, width, lines["heard"]),
        *_text(call, width, lines["text"]),
        *gap(2),
        *chart[: lines["chart"]],
        *[axis, *tracks][: lines["timeline"]],
        *gap(6),
        *_trend(tile, width, lines["trend"]),
        *gap(4)[: lines["trend"] or lines["gap"] < 6],
        *_account(call.course or Course())[: lines["account"]],
        *_sentences(call.talk or Talk(), console, lines["sentences"]),
        *[_health(call)] * lines["probe"],
    ]
    return [*[_title(call, console.width)] * lines["title"], *map(_labelled, rows)]


def _several(tiles: Sequence[Tile], console: Console, room: int) -> list[Text]:
    """Each has its figures, and below them its trend beside its words, as far as there is room."""
    width, calls = _width(console), [each.call for each in tiles if each.call]
    call = furthest([each for each in tiles if each.call])
    spare, top, bottom = room - len(tiles), list[Row](), list[Row]()
    if call and spare > 0:
        top = [*[_progress(call, width)] * (spare > 1), *_said(call, width, min(max(1, spare // 8), 5), marked=False)]
    if call and spare > 2:
        bottom = [_health(next((each for each in calls if each.trust == "NOT trusted"), call))]
    room -= len(top) + len(bottom)
    shown = tiles
    if len(tiles) > room:
        worst = sorted(tiles, key=lambda each: WORST_FIRST.index(each.state.level))[: max(1, room - 1)]
        shown = [each for each in tiles if any(each is other for other in worst)]
        bottom = [("", Text(f"and {len(tiles) - len(shown)} more, none of them worse", "dim"))]
    height = min(max(1, room // len(shown)), 12)
    is_spaced = height > 3
    height = max(1, min((room - 1) // len(shown), height) - 1) if is_spaced else height
    lanes = [line for each in shown for line in [*[Text()] * is_spaced, *_lane(each, width, height)]]
    return [*map(_labelled, top), *lanes, *[Text()] * is_spaced, *map(_labelled, bottom)]


def _lane(tile: Tile, width: int, height: int) -> list[Text]:
    name, state = Text(printable(tile.name), "bold"), _badge(tile)
    name.truncate(LABEL_WIDTH - 1, overflow="ellipsis", pad=True)
    state.pad_right(_STATE_WIDTH - state.cell_len if width >= 52 else 0)
    lag = Text(f"{seconds(tile.lag_s):>8} ", f"bold {_COLOURS[tile.state.level]}")
    delivered = f" delivered {kind_of('delivered_share').show(tile.delivered_share):>4}  "
    if height > 1 and tile.delivered_share is None and tile.state.detail:
        delivered = " "
    head = Text.assemble(name, " ", lag, " ", state, delivered)
    if height == 1:
        if (left := width + LABEL_WIDTH - head.cell_len) >= 10:
            head += charts.bars(tile.trend(min(left, 20))[1], 1, tile.budget_s, _ink(tile))[0][1]
        if left >= 40 and tile.call:
            head += Text("  ") + _tail(latest_words.heard(tile.call, left), left - 22)
        return [head]
    columns = min(width * 2 // 5, 60) if width >= 52 else 0
    span_s, lags_s = tile.trend(columns or 1)
    about = f"{tile.lag_name}, last {duration(span_s)}" if width >= 70 else ""
    head.append(tile.state.detail or about, _COLOURS[tile.state.level] if tile.state.detail else "dim")
    chart = charts.bars(lags_s, height - 1, tile.budget_s, _ink(tile)) if columns else [_BLANK] * (height - 1)
    left = width - columns - 2 * bool(columns)
    words = _heard(tile.call, left, height - 1) if tile.call else []
    return [
        head,
        *(
            _labelled((label, Text.assemble(bars, "  " * bool(columns), said)))
            for (label, bars), (_, said) in zip_longest(chart, words, fillvalue=_BLANK)
        ),
    ]


def _ink(tile: Tile) -> str:
    return "dim" if tile.state.level == "stale" else "cyan"


def _badge(tile: Tile) -> Text:
    level, words, _ = tile.state
    return Text.assemble((f" {_MARKS[level]} {words.upper()} ", f"bold reverse {_COLOURS[level]}"))


def _headline(tile: Tile, width: int) -> Text:
    lag = _lag(tile) if width >= 40 else Text(seconds(tile.lag_s), "bold")
    is_replaced = tile.lag_s is None and tile.state.detail
    return Text.assemble(_badge(tile), "" if is_replaced else Text("  ") + lag, _detail(tile))


def _detail(tile: Tile) -> Text:
    return Text(f"  {tile.state.detail}", _COLOURS[tile.state.level])


def _lag(tile: Tile) -> Text:
    budget = "" if tile.budget_s is None else f"  budget {tile.budget_s:g} s"
    return Text.assemble((f"{tile.lag_name} {seconds(tile.lag_s)}", "bold"), (budget, "dim"))


def _head(tile: Tile, call: Snapshot, width: int, lines: Counter[str]) -> list[Row]:
    parts = [f"backlog {call.backlog_s:.1f} s", f"silent for {call.silent_s:.1f} s of source"]
    if talk := call.talk:
        timed = f"sentences timed {kind_of('coverage').show(talk.coverage)}"
        drift = f"drift {kind_of('drift_s_per_min').show(talk.drift_s_per_min)}"
        parts[1:1] = f"sentence lag {seconds(talk.lag_s)}" if call.course else timed, drift
    if call.course and call.course.directions:
        parts = [*(f"{name} {seconds(each.lag_s)}" for name, each in call.course.directions.items()), *parts]
    figures = Text("   ".join(parts), "dim")
    if not lines["large"]:
        return [("", _headline(tile, width)), *[("", figures)] * lines["figures"]]
    number = "-.-" if tile.lag_s is None else f"{tile.lag_s:.{int(abs(tile.lag_s) < 99.9)}f}"
    digits = zip(charts.large(number), ("", "", " s"), strict=True)
    beside = Text.assemble(_badge(tile), _detail(tile)), _lag(tile), figures
    return [
        ("", Text.assemble((f"{row + unit:<19}", _COLOURS[tile.state.level]), line))
        for (row, unit), line in zip(digits, beside, strict=True)
    ]


def _title(call: Snapshot, width: int, *, closed: bool = False) -> Text:
    title = Text.assemble((printable(call.id), "bold"), "  →  ", printable(call.system))
    progress = None if closed else call.progress
    left = f"  {progress.done} of {progress.total} done, about {clock(progress.left_s)} left" if progress else ""
    title.truncate(max(10, width - len(left)), overflow="ellipsis")
    return title.append(left, "dim")


def _progress(call: Snapshot, width: int) -> Row:
    if (total_s := call.source_duration_s) is None:
        hint = "" if call.phase == "finishing" else ". Ctrl-C finishes"  # a second one would leave without scoring
        return "live", Text(f"{clock(call.now_s)}, {call.phase}{hint}", "dim")
    played_s = min(call.now_s, total_s)
    label = f" {played_s:{len(f'{total_s:.1f}')}.1f} / {total_s:.1f} s  {call.phase:<21}"
    length = max(4, width - len(label))
    done = round(length * played_s / total_s) if total_s else length
    return "played", Text.assemble(("━" * done, SOURCE), ("─" * (length - done) + label, "dim"))


def _trend(tile: Tile, width: int, height: int) -> list[Row]:
    if not height:
        return []
    span_s, lags_s = tile.trend(max(1, width - 12))
    rows = charts.bars(lags_s, height, tile.budget_s, _ink(tile))
    rows[-1][1].append(f" last {duration(span_s)}", "dim")
    return [(label or "trend" * (at == 0), line) for at, (label, line) in enumerate(rows)]


def _said(call: Snapshot, width: int, height: int, *, padded: bool = True, marked: bool = True) -> list[Row]:
    pieces = latest_words.spoken(call, height * width // 2, marked=marked)
    return _pane(
        "said", [Text.assemble(line, style=SOURCE) for line in _wrapped(pieces, width, height)], height * padded
    )


def _heard(call: Snapshot, width: int, height: int, *, padded: bool = True) -> list[Row]:
    label = "text" if call.system_text and not latest_words.speaks(call) else "heard"
    return _pane(label, _wrapped(latest_words.heard(call, height * width // 2), width, height), height * padded)


def _text(call: Snapshot, width: int, height: int) -> list[Row]:
    """The system's own, where it also speaks."""
    pieces = latest_words.written(call, height * width // 2) if latest_words.speaks(call) else []
    lines = [Text.assemble(line, style="dim") for line in _wrapped(pieces, width, height)]
    return _pane("text", lines, height if pieces else 0)


def _pane(label: str, lines: list[Text], least: int) -> list[Row]:
    return [("" if at else label, line) for at, line in enumerate(lines + [Text()] * (least - len(lines)))]


def _marked(pieces: Sequence[Piece]) -> list[tuple[str, str]]:
    """Each with its style, and with brackets round each run of a kind."""
    marked = []
    for kind, run in groupby(pieces, lambda piece: piece.kind):
        opening, closing, style = _KINDS.get(kind) or (f"[{kind}: ", "]", MISSED if kind == "missed" else ADDED)
        texts = [piece.text for piece in run]
        texts[0] = opening + texts[0]
        texts[-1] = (last := texts[-1].rstrip()) + closing + texts[-1][len(last) :]
        marked += [(text, style) for text in texts]
    return marked


def _wrapped(pieces: Sequence[Piece], width: int, height: int) -> list[Text]:
    """The last lines. They break between pieces, which in a language without spaces are characters."""
    if height == 1 and (tail := _tail(pieces, width)):
        return [tail]
    lines: list[list[tuple[str, str]]] = []
    used = width
    for text, style in _marked(pieces):
        for part in [text] if cell_len(text.rstrip()) <= width else chop_cells(text, width):
            if not lines or used + cell_len(part.rstrip()) > width:
                lines.append([])
                used = 0
            lines[-1].append((part, style))
            used += cell_len(part)
    return [charts.joined(line) for line in lines[max(0, len(lines) - height) :]]


def _tail(pieces: Sequence[Piece], width: int) -> Text:
    """As many of the last as fit in a line."""
    kept, used = list[tuple[str, str]](), 0
    for text, style in reversed(_marked(pieces)):
        if (used := used + cell_len(text)) > width:
            break
        kept.append((text, style))
    return charts.joined(reversed(kept))


def _account(course: Course) -> list[Row]:
    """How much has been delivered, with the latest passage that was not, and the latest output that was added."""
    if course.delivered_share is None:
        return [_BLANK] * 2
    missed = Text.assemble((f"delivered {course.delivered_share:.0%}", "bold"))
    for name, own in course.directions.items():
        missed.append(f"   {name} {kind_of('delivered_share').show(own.delivered_share)}", "dim")
    for each in course.missed[-1:]:
        missed.append(f"   × missed at {clock(each.start_s)}: {printable(each.text[:500])}", MISSED)
    added = [f"+ {each.kind} at {clock(each.start_s)}: {printable(each.text[:500])}" for each in course.added[-1:]]
    return [("so far", missed), ("", Text("".join(added), ADDED))]


def _sentences(talk: Talk, console: Console, height: int) -> list[Row]:
    if not height:
        return []
    waiting, width = talk.waiting[:1], _width(console)
    provisional = talk.provisional[len(waiting) - height :]
    settled = talk.settled[max(0, len(talk.settled) + len(provisional) + len(waiting) - height) :]
    table = sentence_table(settled, width, provisional, waiting)
    lines = console.render_lines(table, console.options.update_width(width), pad=False)[:height]
    texts = [Text.assemble(*((each.text, each.style or "") for each in line)) for line in lines]
    return _pane("latest", texts, height)


def _health(call: Snapshot, *, is_final: bool = False) -> Row:
    instrument = call.instrument
    if (trust := "NOT trusted" if is_final and instrument.untrusted else call.trust) is None:
        return "probe", Text("nothing sent yet", "dim") if call.phase == "connecting" else Text("n/a", "dim")
    figures = (
        f"   p99: sends {milliseconds(instrument.send_lateness_ms.p99)} late, "
        f"loop {milliseconds(instrument.loop_lag_ms.p99)}, blocked {milliseconds(instrument.send_blocked_ms.p99)}"
    )
    style = {"trusted": "green", "NOT trusted": "bold red"}.get(trust, "yellow")
    return "probe", Text.assemble((trust, style), (figures, "dim"))
