"""The commands that read recordings: score and replay."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from live_monitor.cli import options as o


@o.taking(o.RESULT, o.SCORING, o.LIVE_ASR)
def score(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A run, a recording, a SimulEval log, or a stereo file (source left)."),
    ],
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on a Dask cluster: its scheduler, or local.")
    ] = None,
    **given: Any,
) -> None:
    """Score what was recorded. Options default to those the run was made with."""
    _score(path, given, cluster=cluster)


@o.taking(o.RESULT, o.LISTENING, o.SCORING, o.LIVE_ASR)
def replay(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run, or of one recording.")],
    speed: Annotated[float, typer.Option(metavar="X", help="How many times real time.")] = 1,
    **given: Any,
) -> None:
    """Show the live view again from a recording. Options default to those the run was made with."""
    _score(path, given, speed=speed, listen=given["listen_device"] or given["listen"])


def _score(path: Path, given: Mapping[str, Any], **arguments: Any) -> None:
    from live_monitor import scoring
    from live_monitor.cli.output import show
    from live_monitor.views import junit

    junit.check(given["junit"])
    arguments |= o.picked(given, o.SCORING, o.LIVE_ASR)
    show(lambda view: scoring.score(path, observer=view, budgets=given["budgets"] or (), **arguments), given)
