"""What a picture is made of, and its SVG. Lengths are in points, from the top left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

Point = tuple[float, float]
DASH = 3


@dataclass(frozen=True)
class Line:
    """Its ends and corners are round. With a `fill` it is closed."""

    points: Sequence[Point]
    colour: str
    width: float = 0.8
    fill: str | None = None
    opacity: float = 1
    dashed: bool = False


@dataclass(frozen=True)
class Text:
    at: Point
    """On the baseline."""
    text: str
    colour: str
    size: float
    anchor: Literal["start", "middle", "end"] = "start"
    upwards: bool = False


Shape = Line | Text

# The report's style sheet has the first six, in this order.
_CROSS = [(-0.4, -1), (0.4, -1), (0.4, -0.4), (1, -0.4), (1, 0.4), (0.4, 0.4)]
_OUTLINES: list[Sequence[Point]] = [
    [],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0)],
    [(0, -1), (1, 1), (-1, 1)],
    [(-1, -1), (1, -1), (0, 1)],
    [*_CROSS, *((-x, -y) for x, y in _CROSS)],
    [(-1, 0), (1, -1), (1, 1)],
]


def mark(at: Point, kind: int, colour: str, radius: float, inside: str | None = None) -> list[Line]:
    """Kind 0 is a disc, and there are seven. `inside` is the colour of a hollow one."""
    if outline := _OUTLINES[kind % len(_OUTLINES)]:
        return [Line([(at[0] + radius * x, at[1] + radius * y) for x, y in outline], colour, 1, inside or colour)]
    dot = [at, (at[0] + 0.01, at[1])]  # some viewers skip a line of no length
    disc = Line(dot, colour, 2 * radius + 1)
    return [disc, Line(dot, inside, 2 * radius - 1)] if inside else [disc]


def svg(
    shapes: Iterable[Shape], size: Point, font_size: float, attributes: dict[str, str], description: str = ""
) -> str:
    """An `svg` element with these further attributes. Colours are any that CSS knows.

    Text is sized in proportion to `font_size`, so that a style sheet can change it all.
    """
    rounded = {"stroke-linecap": "round", "stroke-linejoin": "round"}
    root = Element(
        "svg", {"viewBox": f"0 0 {_numbers(*size)}", "font-size": _numbers(font_size), **rounded, **attributes}
    )
    if description:
        SubElement(root, "desc").text = description
    for shape in shapes:
        if isinstance(shape, Line):
            path = "M " + " L ".join(_numbers(*point) for point in shape.points) + " Z" * bool(shape.fill)
            style = f"stroke:{shape.colour};stroke-width:{shape.width:g};fill:{shape.fill or 'none'}"
            style += f";opacity:{shape.opacity}" * (shape.opacity < 1) + f";stroke-dasharray:{DASH}" * shape.dashed
            SubElement(root, "path", d=path, style=style)
        else:
            place = f"translate({_numbers(*shape.at)})" + " rotate(-90)" * shape.upwards
            font = {"font-size": f"{shape.size / font_size:g}em", "text-anchor": shape.anchor}
            SubElement(root, "text", font, transform=place, style=f"fill:{shape.colour}").text = shape.text
    return tostring(root, "unicode")


def _numbers(*values: float) -> str:
    return " ".join(f"{value:.2f}".rstrip("0").rstrip(".") for value in values)
