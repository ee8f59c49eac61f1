"""The commands that read recordings: score, replay and export."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.languages import counted
from live_monitor.settings import SCORING
from live_monitor.views.text import printable


@o.taking(SCORING, without=["listen"])
def score(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A run, a recording, a SimulEval log, or a stereo file (source left)."),
    ],
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on a Dask cluster: its scheduler, or local.")
    ] = None,
    as_json: o.Json = False,
    junit: o.Junit = None,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    **given: Any,
) -> None:
    """Score what was recorded. Options default to those the run was made with."""
    from live_monitor import api
    from live_monitor.cli.output import show

    printing = o.Printing(as_json, junit, verbose, quiet)
    show(lambda view: {"": api.score(path, cluster=cluster, observer=view, **o.arguments(given))}, printing)


@o.taking(SCORING)
def replay(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run, or of one recording.")],
    speed: Annotated[float, typer.Option(metavar="X", help="How many times real time.")] = 1,
    as_json: o.Json = False,
    junit: o.Junit = None,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    **given: Any,
) -> None:
    """Show the live view again from a recording. Options default to those the run was made with."""
    from live_monitor import api
    from live_monitor.cli.output import show

    printing = o.Printing(as_json, junit, verbose, quiet)
    show(lambda view: {"": api.score(path, speed=speed, observer=view, **o.arguments(given))}, printing)


@o.reading_runs
def export(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Whatever `score` reads. csv takes several.")],
    to: Annotated[
        Literal["simuleval", "csv", "srt", "vtt", "audacity", "wav", "folder"],
        typer.Option(
            metavar="FORMAT",
            help="simuleval (a log), csv, srt, vtt, audacity (labels), wav (stereo, as heard) "
            "or folder (one translation for each source).",
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where to write. No file is ever overwritten.")
    ],
    name: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What csv calls a run. Give one for each, in order.")
    ] = None,
    **given: Any,
) -> None:
    """Write a run as a SimulEval log, CSV, subtitles, labels or audio."""
    from live_monitor import api
    from live_monitor.comparison.naming import checked_names
    from live_monitor.views import export as formats
    from live_monitor.views.export import csv_tables
    from live_monitor.views.export.writing import write

    paths = o.each_run(paths, given, "--name" if name else None)
    if len(paths) > 1 and to != "csv":
        raise InputError(f"only csv holds several runs. Export each to {to} by itself.")
    formats.check_folder(output)
    if to == "csv":
        runs = zip(checked_names(paths, name), paths, strict=True)
        written = write(csv_tables.of_runs({run: api.score(path, **o.arguments(given)) for run, path in runs}), output)
    else:
        with api.opened(paths[0], **o.arguments(given)) as result:
            written = formats.export(result, to, output)
    print(printable(f"Wrote {counted(len(written), 'file')} to {output}"))
