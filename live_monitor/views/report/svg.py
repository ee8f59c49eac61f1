"""Axes and lines as inline SVG that takes its colours and font from the page. Lengths are from the top left."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

from markupsafe import Markup

Point = tuple[float, float]

RUN_COLOURS = 6
# The report's style sheet chooses among these, in this order.
WIDTHS = 353, 620, 1060
_HEIGHT, _EM, _MARK_RADIUS = 223, 12, 3.5
_GRID = "var(--line)"
_MOST_STEPS = 6
_MARGIN = 0.08
# Of the font's size. It allows for a wide font, since the reader's browser chooses it.
_DIGIT_WIDTH = 0.65
# The report's style sheet has these, in this order.
_CROSS = [(-0.4, -1), (0.4, -1), (0.4, -0.4), (1, -0.4), (1, 0.4), (0.4, 0.4)]
_OUTLINES: list[Sequence[Point]] = [
    [],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0)],
    [(0, -1), (1, 1), (-1, 1)],
    [(-1, -1), (1, -1), (0, 1)],
    [*_CROSS, *((-x, -y) for x, y in _CROSS)],
]


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Mapping[float, str]

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def between(label: str, low: float, high: float) -> Axis:
    """Ticks are 1, 2 or 5 times a power of ten apart."""
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step = next(times * power for times in (1, 2, 5, 10) if (high - low) / (times * power) <= _MOST_STEPS)
    decimals = max(0, -round(math.log10(step) - 0.4))
    values = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
    return Axis(label, low, high, {value: f"{value:.{decimals}f}".replace("-", "−") for value in values})


def around(label: str, values: Collection[float]) -> Axis:
    """With a margin at each end. Values that differ only by rounding count as one."""
    low, high = min(values, default=0), max(values, default=0)
    margin = _MARGIN * (high - low if high - low > 1e-9 else max(1, abs(high)))
    return between(label, low - margin, high + margin)


def percent(label: str) -> Axis:
    return Axis(label, 0, 1, {quarter / 4: f"{quarter / 4:.0%}" for quarter in range(5)})


def colour(run: int) -> str:
    return f"var(--run-{run % RUN_COLOURS})"


def line(points: Iterable[Point], stroke: str, width: float = 0.8, fill: str = "", opacity: float = 1) -> Element:
    """With a `fill` it is closed."""
    path = "M " + " L ".join(map(_numbers, points)) + " Z" * bool(fill)
    style = f"stroke:{stroke};stroke-width:{width:g};fill:{fill or 'none'}" + f";opacity:{opacity}" * (opacity < 1)
    return Element("path", d=path, style=style)


def curve(places: Sequence[Point], run: int, width: float, *, marked: bool = False) -> list[Element]:
    """The shapes of the marks tell runs apart where colours do not."""
    return [line(places, colour(run), width), *(_mark(x, y, run) for x, y in places if marked)]


def _mark(x: float, y: float, run: int) -> Element:
    if outline := _OUTLINES[run % RUN_COLOURS]:
        return line([(x + _MARK_RADIUS * dx, y + _MARK_RADIUS * dy) for dx, dy in outline], colour(run), 1, colour(run))
    return line([(x, y), (x + 0.01, y)], colour(run), 2 * _MARK_RADIUS + 1)  # some viewers skip a line of no length


@dataclass(frozen=True)
class Axes:
    """With their labels, they fill the picture."""

    x: Axis
    y: Axis
    width: int = WIDTHS[0]

    def place(self, x: float, y: float) -> Point:
        left, top = _EM * (2.3 + _DIGIT_WIDTH * max(map(len, self.y.ticks.values()))), _EM
        right, bottom = self.width - 1.5 * _EM, _HEIGHT - 3.3 * _EM
        return left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top)

    def places(self, points: Iterable[Point]) -> list[Point]:
        return [self.place(x, y) for x, y in points]

    def place_in_percent(self, x: float, y: float) -> Point:
        across, down = self.place(x, y)
        return 100 * across / self.width, 100 * down / _HEIGHT

    def inline(self, lines: Iterable[Element] = ()) -> Markup:
        root = Element("svg", {"viewBox": f"0 0 {self.width} {_HEIGHT}", "font-size": str(_EM)})
        root.attrib |= {"stroke-linecap": "round", "stroke-linejoin": "round", "aria-hidden": "true"}
        root.extend([*self._background(), *lines])
        return Markup(tostring(root, "unicode"))

    def _background(self) -> Iterator[Element]:
        (left, bottom), (right, top) = self.place(self.x.low, self.y.low), self.place(self.x.high, self.y.high)
        for value, name in self.x.ticks.items():
            x, _ = self.place(value, 0)
            yield from (line([(x, top), (x, bottom)], _GRID), _text((x, bottom + 1.4 * _EM), name))
        for value, name in self.y.ticks.items():
            _, y = self.place(0, value)
            yield from (line([(left, y), (right, y)], _GRID), _text((left - _EM / 2, y + _EM / 3), name, "end"))
        yield line([(left, top), (left, bottom), (right, bottom)], _GRID)
        yield _text(((left + right) / 2, bottom + 2.9 * _EM), self.x.label)
        yield _text((_EM, (top + bottom) / 2), self.y.label, upwards=True)


def _text(at: Point, text: str, anchor: str = "middle", *, upwards: bool = False) -> Element:
    place, font = f"translate({_numbers(at)})" + " rotate(-90)" * upwards, {"font-size": "1em", "text-anchor": anchor}
    element = Element("text", font, transform=place, style="fill:var(--muted)")
    element.text = text
    return element


def _numbers(point: Point) -> str:
    return " ".join(f"{value:.2f}".rstrip("0").rstrip(".") for value in point)
