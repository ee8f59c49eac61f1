"""Charts as inline SVG that takes its colours and font from the page."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from live_monitor.views.plots.axes import Axes, Axis
from live_monitor.views.plots.shapes import Line, Point, mark, svg

RUN_COLOURS = 6
_SIZE, _FONT_SIZE, _MARK_RADIUS = (353, 223), 12, 3.5


def colour(run: int) -> str:
    return f"var(--run-{run % RUN_COLOURS})"


def axes_of(x: Axis, y: Axis) -> Axes:
    return Axes(x, y, _SIZE, _FONT_SIZE)


def curve(places: Sequence[Point], run: int, width: float, *, marked: bool = False) -> list[Line]:
    """The shapes of the marks tell runs apart where colours do not."""
    marks = (mark(at, run % RUN_COLOURS, colour(run), _MARK_RADIUS) for at in places if marked)
    return [Line(places, colour(run), width), *(line for each in marks for line in each)]


def place(axes: Axes, x: float, y: float) -> Point:
    """Where a point is, in percent of the picture from its left and its top."""
    across, down = axes.place(x, y)
    return 100 * across / _SIZE[0], 100 * down / _SIZE[1]


def inline(axes: Axes, lines: Iterable[Line] = ()) -> Markup:
    background = axes.background("var(--muted)", "var(--line)", "var(--line)")
    return Markup(svg([*background, *lines], _SIZE, _FONT_SIZE, {"aria-hidden": "true"}))
