"""Reads the manual's tables, so that a test can hold one equal to the code that it describes."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def table(page: str, first_heading: str) -> list[list[str]]:
    """The rows of cells of the one table in docs/PAGE whose first column has this heading."""
    pattern = rf"^\| {re.escape(first_heading)} \|.*\n\|[-:|]+\n((?:\|.*\n)+)"
    [body] = re.findall(pattern, (DOCS / page).read_text(encoding="utf-8"), re.M)
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in body.splitlines()]


def names(page: str, first_heading: str) -> set[str]:
    """All that stands in backticks in that table's first column."""
    return {name for row in table(page, first_heading) for name in re.findall(r"`(.*?)`", row[0])}
