"""Quality against latency, as SVG or PDF for a paper."""

import logging
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from live_monitor.comparison import Interval, Ranking
from live_monitor.comparison.naming import system_and_setting
from live_monitor.comparison.records import SideBySide
from live_monitor.comparison.selection import axes as chosen_axes
from live_monitor.errors import InputError
from live_monitor.metrics.catalogue import kind_of
from live_monitor.views.comparison_tables import label
from live_monitor.views.plots import pdf
from live_monitor.views.plots.axes import Axes, around
from live_monitor.views.plots.shapes import Line, Point, Shape, Text, mark, svg
from live_monitor.views.text import printable

log = logging.getLogger(__name__)

_CREATOR = "live-monitor compare"
_SIZE, _FONT_SIZE, _NOTE_SIZE, _MARK_RADIUS = (290, 215), 10, 8, 3
_LEGEND_ROWS, _ROW_HEIGHT, _KEY_WIDTH = 16, 12.5, 18
# Whoever opens an SVG may lack the font, and see a wider one.
_ROOM_FOR_TEXT = {".svg": 1.3, ".pdf": 1.0}
# Paul Tol's bright scheme, made for colour-blind readers. With seven marks, 42 systems differ in one or the other.
_COLOURS = "#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377"
_BLACK, _GREY, _PALE, _WHITE = "#000000", "#777777", "#e8e8e8", "#ffffff"

_Runs = dict[int, tuple[Interval, Interval]]


@dataclass(frozen=True)
class _Style:
    colour: str
    kind: int | None
    """Of its mark. Without one, the line is dashed."""
    joined: bool = False
    hollow: bool = False

    def line(self, places: list[Point]) -> list[Line]:
        if self.kind is None:
            return [Line(places, self.colour, dashed=True)]
        return [Line(places, self.colour, 1.5)] if self.joined else []

    def mark(self, at: Point, hollow: bool) -> list[Line]:
        return [] if self.kind is None else mark(at, self.kind, self.colour, _MARK_RADIUS, _WHITE if hollow else None)


def check_figure(path: Path) -> None:
    """Before the runs are scored, which can take long."""
    if path.suffix.lower() not in _ROOM_FOR_TEXT:
        raise InputError(f"--figure cannot be {path}. Give a name that ends in .svg or .pdf.")
    if path.exists() and not (path.is_file() and _CREATOR.encode() in path.read_bytes()):
        raise InputError(f"{path} exists and is not a figure of `compare`. Give --figure another name, or remove it.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: there is no folder {path.parent} to write in. Make it first.")


def write_figure(found: SideBySide, path: Path, latency: str | None = None, quality: str | None = None) -> None:
    """A mark for each run with its 95% intervals, and a curve through the runs of one system."""
    having = {name: [at for at, each in enumerate(row.values) if each] for name, row in found.metrics.items()}
    x, y = (found.latency, found.quality) if isinstance(found, Ranking) else chosen_axes(having, latency, quality)
    if not (x and y):
        wanted = "quality, which needs references" if x else "latency"
        raise InputError(f"--figure has nothing to draw: no run has a figure of {wanted}.")

    suffix = path.suffix.lower()
    shapes, legend = _drawn(found, x, y)
    for start in range(0, len(legend), _LEGEND_ROWS):
        left = _right_edge(shapes, _ROOM_FOR_TEXT[suffix])
        shapes += _legend_column(legend[start : start + _LEGEND_ROWS], left)
    size = _right_edge(shapes, _ROOM_FOR_TEXT[suffix]), _SIZE[1]
    if suffix == ".pdf":
        if not all(pdf.can_show(shape.text) for shape in shapes if isinstance(shape, Text)):
            log.warning("Some letters of the names are missing from the font of %s. Use --name, or an .svg.", path)
        path.write_bytes(pdf.pdf(shapes, size, _CREATOR))
    else:
        page = {"xmlns": "http://www.w3.org/2000/svg", "width": f"{size[0]:.2f}pt", "height": f"{size[1]}pt"}
        page["font-family"] = f"'{pdf.FAMILY}', Helvetica, Arial, sans-serif"
        paper = Line([(0, 0), (size[0], 0), size, (0, size[1])], "none", fill=_WHITE)
        path.write_bytes(f'<?xml version="1.0"?>\n{svg([paper, *shapes], size, _FONT_SIZE, page, _CREATOR)}\n'.encode())


def _drawn(found: SideBySide, x: str, y: str) -> tuple[list[Shape], list[tuple[_Style | None, str]]]:
    """The chart, and the rows of its legend."""
    systems: dict[str, _Runs] = defaultdict(dict)
    for at, run in enumerate(found.runs):
        if (across := found.metrics[x].values[at]) and (up := found.metrics[y].values[at]):
            systems[system_and_setting(run.name)[0]][at] = _scaled(x, across), _scaled(y, up)
        else:
            log.warning("%s is not in the figure, since it has no %s.", run.name, kind_of(y if across else x).label)
    runs = {at: point for own in systems.values() for at, point in own.items()}
    sound = {at for at in runs if found.contends(x, at) and found.contends(y, at)}
    regimes = found.regimes if isinstance(found, Ranking) else []
    limits = [kind_of(x).scale * each.limit for each in regimes if each.limit is not None]
    axes = Axes(
        around(printable(label(x)), [*limits, *(end for across, _ in runs.values() for end in _ends(across))]),
        around(printable(label(y)), [end for _, up in runs.values() for end in _ends(up)]),
        _SIZE,
        _FONT_SIZE,
    )

    shapes, marks = axes.background(_BLACK, _PALE, _BLACK), list[Shape]()
    legend: list[tuple[_Style | None, str]] = []
    for index, (name, own) in enumerate(systems.items()):
        curve = sorted((across.value, up.value) for at, (across, up) in own.items() if at in sound)
        style = _Style(_COLOURS[index % len(_COLOURS)], index, joined=len(curve) > 1, hollow=not curve)
        legend.append((style, printable(name)))
        shapes += style.line(axes.places(curve))
        for at, (across, up) in own.items():
            arms = [(end, up.value) for end in _ends(across)], [(across.value, end) for end in _ends(up)]
            shapes += [Line(axes.places(arm), style.colour, 0.7, opacity=0.5) for arm in arms]
            marks += style.mark(place := axes.place(across.value, up.value), at not in sound)
            if setting := system_and_setting(found.runs[at].name)[1]:
                marks.append(Text((place[0] + 4, place[1] + 10), printable(setting), _BLACK, _NOTE_SIZE))
    if len(sound) < len(runs):
        legend += (_Style(_GREY, 0, hollow=True), "Hollow: failed, missing"), (None, "or doubtful items")
    if limits:
        legend.append((dashes := _Style(_GREY, None), "Limit of a regime"))
        shapes += [line for at in limits for line in dashes.line(axes.places([(at, axes.y.low), (at, axes.y.high)]))]
    return shapes + marks, legend


def _legend_column(rows: list[tuple[_Style | None, str]], left: float) -> list[Shape]:
    shapes: list[Shape] = []
    for number, (style, text) in enumerate(rows, 1):
        y = number * _ROW_HEIGHT
        if style:
            shapes += style.line([(left, y), (left + _KEY_WIDTH, y)])
            shapes += style.mark((left + _KEY_WIDTH / 2, y), style.hollow)
        shapes.append(Text((left + _KEY_WIDTH + 6, y + _FONT_SIZE / 3), text, _BLACK, _FONT_SIZE))
    return shapes


def _right_edge(shapes: list[Shape], room: float) -> float:
    """Of the chart and all names beside it, with a margin."""
    names = (shape for shape in shapes if isinstance(shape, Text) and shape.anchor == "start")
    return max([_SIZE[0], *(name.at[0] + room * pdf.width_of(name) + _FONT_SIZE for name in names)])


def _scaled(name: str, interval: Interval) -> Interval:
    """In the unit that its label names, such as percent for a share."""
    ends = {"value": interval.value, "low": interval.low, "high": interval.high}
    return interval.model_copy(update={key: kind_of(name).scale * end for key, end in ends.items() if end is not None})


def _ends(interval: Interval) -> list[float]:
    """The value, and the ends of its interval if it has one."""
    return sorted(end for end in (interval.low, interval.value, interval.high) if end is not None)
