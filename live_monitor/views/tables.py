"""A table, and how it is written on a terminal, in Markdown and in LaTeX. All that it holds is plain text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import rich.table
from rich.console import Console
from rich.text import Text

from live_monitor.views.text import printable


@dataclass(frozen=True)
class Column:
    heading: str
    right: bool = False
    under: str = ""
    """A second line of the heading, such as a unit."""
    better: Literal["lower", "higher"] | None = None
    squeezed: Literal["wrap", "fold", "never"] = "wrap"
    """Where a narrow terminal may break its cells: between words, anywhere, or nowhere."""
    max_width: int | None = None


@dataclass(frozen=True)
class Cell:
    text: str
    style: str = ""
    """On a terminal."""
    aside: str = ""
    """What follows the text more faintly, such as an interval."""
    is_number: bool = False
    best: bool = False
    mark: Literal["", "*", "†"] = ""
    count: int | None = None
    """How many items a number covers, if that is not all."""

    def __str__(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


Cells = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    groups: Sequence[tuple[str, Sequence[Cells]]]
    """The rows, under titles that may be empty."""
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[Cells]:
        return [row for _, rows in self.groups for row in rows]

    @classmethod
    def of(cls, columns: Sequence[Column], rows: Iterable[Cells]) -> "Table":
        return cls(columns, [("", list(rows))])


def _cells(row: Cells) -> list[Cell]:
    return [Cell(each) if isinstance(each, str) else each for each in row]


def for_terminal(table: Table, *, crowded: bool = False, stacked: bool = False) -> rich.table.Table:
    """If `stacked`, each aside has a line of its own."""
    drawn = rich.table.Table(box=None, pad_edge=False, header_style="dim", collapse_padding=crowded)
    for column in table.columns:
        drawn.add_column(
            Text(printable(column.heading) + (column.under and f"\n{printable(column.under)}")),
            justify="right" if column.right else "left",
            overflow="fold" if column.squeezed == "fold" else "ellipsis",
            no_wrap=column.squeezed == "never",
            max_width=column.max_width,
        )
    for title, rows in table.groups:
        if title:
            drawn.add_row("", Text(printable(title), "bold"))
        for row in rows:
            drawn.add_row(*(_styled(cell, "\n" if stacked else " ") for cell in _cells(row)))
    return drawn


def _styled(cell: Cell, gap: str) -> Text:
    return Text(printable(cell.text), cell.style).append(cell.aside and gap + printable(cell.aside), "dim")


def fits(table: Table, console: Console) -> bool:
    return console.measure(for_terminal(table), options=console.options.update_width(10_000)).maximum <= console.width


def as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[<>|&#~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def markdown_line(text: str) -> str:
    # A name such as "1. try" or "- b" would start a list of its own.
    return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", as_markdown(text).lstrip())


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_line(line)}" for line in lines)


def in_markdown(table: Table) -> str:
    """Each group is a table of its own, under its title."""

    def line(cells: Cells) -> str:
        return f"| {' | '.join(as_markdown(str(cell)) for cell in cells)} |"

    heading = line([f"{each.heading} {each.under}" if each.under else each.heading for each in table.columns])
    alignment = "|" + "".join("--:|" if column.right else "---|" for column in table.columns)
    blocks = []
    for title, rows in table.groups:
        blocks += [f"### {as_markdown(title)}"] if title else []
        blocks.append("\n".join([heading, alignment, *map(line, rows)]))
    return "\n\n".join(blocks)


_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    **{character: "\\" + character for character in "&%$#_{}"},
    # These would join a neighbour in a ligature, or be read as an argument of the line break before them.
    **{character: "{" + character + "}" for character in "[]*`"},
}
_ARROWS = {"lower": r"\,$\downarrow$", "higher": r"\,$\uparrow$", None: ""}
_MARKS = {"": "", "*": r"\rlap{$^{*}$}", "†": r"$^{\dagger}$"}


def as_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in printable(text)))


def in_latex(table: Table, caption: Iterable[str], comments: Iterable[str] = (), *, wide: bool) -> str:
    """For booktabs. The sentences of the caption are LaTeX already.

    A wide table spans both columns of a page, and its units and arrows get a row of their own.
    """

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    headings = [as_latex(column.heading) for column in table.columns]
    units = [as_latex(column.under and f" {column.under}") + _ARROWS[column.better] for column in table.columns]
    if wide and any(units):
        body = [line(headings), line(map(str.strip, units))]
    else:
        body = [line(heading + unit for heading, unit in zip(headings, units, strict=True))]
    for title, rows in table.groups:
        body.append(r"\midrule")
        body += [line([rf"\multicolumn{{{len(headings)}}}{{l}}{{\emph{{{as_latex(title)}}}}}"])] if title else []
        body += [line(map(_typeset, _cells(row))) for row in rows]
    environment = "table*" if wide else "table"
    return "\n".join(
        [
            *(f"% {printable(each)}" for each in [r"Needs \usepackage{booktabs}.", *comments]),
            rf"\begin{{{environment}}}[t]",
            r"\centering\small",
            rf"\begin{{tabular}}{{{''.join('r' if column.right else 'l' for column in table.columns)}}}",
            r"\toprule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{' '.join(caption)}}}",
            rf"\end{{{environment}}}",
        ]
    )


def _typeset(cell: Cell) -> str:
    text = as_latex(str(cell))
    if cell.is_number:
        text = rf"$\mathbf{{{text}}}$" if cell.best else f"${text}$" if text else "--"
    count = "" if cell.count is None else rf"{{\scriptsize ({cell.count:,})}}~"
    return count + text + _MARKS[cell.mark]
