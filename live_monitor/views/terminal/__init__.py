"""Views for a terminal, and what each of them does with a Rich console."""

from collections.abc import Callable, Iterable

from rich.console import Console
from rich.text import Text

from live_monitor.views.text import printable


def progress_console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def can_redraw(console: Console) -> bool:
    return console.is_terminal and not console.is_dumb_terminal


def captured(console: Console, show: Callable[[Console], None]) -> str:
    """What `show` prints, as text with the console's colours."""
    with console.capture() as capture:
        show(console)
    return capture.get().rstrip("\n")


def print_lines(console: Console, lines: Iterable[str], style: str = "", *, whole: bool | None = None) -> None:
    """If `whole`, they are left for the terminal to break, so that they can be copied."""
    for line in lines:
        console.print(Text(printable(line), style), soft_wrap=whole)


def print_warning(warning: str, console: Console) -> None:
    console.print(Text.assemble(("warning: ", "yellow"), printable(warning)), soft_wrap=not console.is_terminal)
