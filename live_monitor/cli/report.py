"""The report command."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from live_monitor.cli import options as o
from live_monitor.views.text import printable


@o.reading_runs
def report(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN...", help="Whatever `score` reads, or a folder of runs. The first is the baseline."
        ),
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.html", help="The page to write.")],
    audio_mb: Annotated[
        float,
        typer.Option(min=0, max=400, metavar="MB", help="The most audio to embed. The worst items get it first."),
    ] = 10,
    name: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What to call a run. Give one for each, in order.")
    ] = None,
    anonymise: Annotated[
        bool, typer.Option("--anonymise", help="Call the runs System A, System B... and hide all that names them.")
    ] = False,
    ratings: o.Ratings = None,
    **given: Any,
) -> None:
    """Write one HTML page, with audio, that works offline. Options default to those each run was made with."""
    from live_monitor import api
    from live_monitor.comparison.naming import checked_names, hidden_names
    from live_monitor.views.report import check_output, render, write_output

    o.check_finite("--audio-mb", audio_mb)
    paths, sheets = o.runs_and_ratings(paths, ratings)
    paths = o.each_run(paths, given, "--name" if name else None)
    names = checked_names(paths, name)
    check_output(output)
    with ExitStack() as stack:
        results = [stack.enter_context(api.opened(path, **o.arguments(given))) for path in paths]
        page = render(results, names, audio_mb, anonymise=anonymise, ratings=sheets)
    write_output(output, page)
    print(f"Wrote {printable(str(output))} ({output.stat().st_size / 1e6:.1f} MB).")
    if anonymise:
        for alias, real in zip(hidden_names(names), names, strict=True):
            print(f"{alias} is {printable(real)}.")
