"""Axes with round ticks, and the place of a value on them."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from live_monitor.views.plots.shapes import Line, Point, Shape, Text

_MOST_STEPS = 6
_MARGIN = 0.08
# Of the font's size. It allows for a wide font, since the reader's browser chooses it.
_DIGIT_WIDTH = 0.65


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


@dataclass(frozen=True)
class Axes:
    """With their labels, they fill a picture of this `size`."""

    x: Axis
    y: Axis
    size: Point
    font_size: float

    def place(self, x: float, y: float) -> Point:
        em, (width, height) = self.font_size, self.size
        left, top = em * (2.3 + _DIGIT_WIDTH * max(map(len, self.y.ticks.values()))), em
        right, bottom = width - 1.5 * em, height - 3.3 * em
        return left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top)

    def places(self, points: Iterable[Point]) -> list[Point]:
        return [self.place(x, y) for x, y in points]

    def background(self, text: str, grid: str, edge: str) -> list[Shape]:
        """The grid, the edges and the labels, in these colours."""
        em = self.font_size
        (left, bottom), (right, top) = self.place(self.x.low, self.y.low), self.place(self.x.high, self.y.high)
        shapes: list[Shape] = []
        for value, name in self.x.ticks.items():
            x, _ = self.place(value, 0)
            shapes += Line([(x, top), (x, bottom)], grid), Text((x, bottom + 1.4 * em), name, text, em, "middle")
        for value, name in self.y.ticks.items():
            _, y = self.place(0, value)
            shapes += Line([(left, y), (right, y)], grid), Text((left - em / 2, y + em / 3), name, text, em, "end")
        return [
            *shapes,
            Line([(left, top), (left, bottom), (right, bottom)], edge),
            Text(((left + right) / 2, bottom + 2.9 * em), self.x.label, text, em, "middle"),
            Text((em, (top + bottom) / 2), self.y.label, text, em, "middle", upwards=True),
        ]
