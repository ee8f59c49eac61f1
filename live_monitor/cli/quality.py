"""The command that installs what a metric needs outside our own environment."""

import sys
from typing import Annotated, Literal

import typer

from live_monitor.views.text import printable


def setup(
    what: Annotated[Literal["comet"], typer.Argument(help="What to set up.")],
    python: Annotated[
        str | None,
        typer.Option(metavar="PROGRAM", help="The Python to build it from: 3.12 at most (default: this one)."),
    ] = None,
) -> None:
    """Create the environment that --metric comet runs in. COMET's requirements conflict with ours."""
    from live_monitor.quality import comet_environment

    folder = comet_environment.create(python or sys.executable)
    print(printable(f"--metric {what} is ready. Its environment is {folder}"))
