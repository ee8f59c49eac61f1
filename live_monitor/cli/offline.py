"""The commands that read recordings: score, replay, export, report and listening-test."""

from contextlib import ExitStack
from functools import partial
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
        typer.Argument(
            metavar="PATH", help="A run, a SimulEval log, a stereo file (source left), or the source of --heard."
        ),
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
    """Score a recording, files that were heard, or another tool's log.

    Options default to those the run was made with.
    """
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
    """Show the live view again from a recording.

    Options default to those the run was made with.
    """
    from live_monitor import api
    from live_monitor.cli.output import show

    printing = o.Printing(as_json, junit, verbose, quiet)
    show(
        lambda view: {"": api.score(path, speed=speed, observer=view, **o.arguments(given))}, printing, given["budgets"]
    )


@o.reading_runs
def export(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Whatever `score` reads. csv takes several.")],
    to: Annotated[
        Literal["simuleval", "csv", "srt", "vtt", "audacity", "textgrid", "wav", "folder"],
        typer.Option(
            metavar="FORMAT",
            help="simuleval (a log), csv, srt, vtt, audacity (labels), textgrid (words and links, for Praat), "
            "wav (stereo, as heard) or folder (one translation for each source).",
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
    """Write a run as CSV, subtitles, labels, audio or a log."""
    from live_monitor import api

    written = api.export(paths, output, to=to, names=name, **o.arguments(given))
    print(printable(f"Wrote {counted(len(written), 'file')} to {output}"))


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
    """Write one HTML page, with audio, that works offline.

    Options default to those each run was made with.
    """
    from live_monitor import api

    paths, sheets = o.runs_and_ratings(paths, ratings)
    shown = api.report(
        paths, output, names=name, audio_mb=audio_mb, anonymise=anonymise, ratings=sheets, **o.arguments(given)
    )
    print(f"Wrote {printable(str(output))} ({output.stat().st_size / 1e6:.1f} MB).")
    if anonymise:
        for real, alias in shown.items():
            print(f"{alias} is {printable(real)}.")


@o.reading_runs
def listening_test(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Whatever `score` reads, if it has speech.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="A new folder. Raters get all of it.")
    ],
    items: Annotated[int, typer.Option(min=1, metavar="N", help="How many items to draw at random.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Decides the draw and the orders.")] = 0,
    **given: Any,
) -> None:
    """Write a blind listening test, for people to rate.

    It is a page that works offline. `compare --ratings` reads what raters save.
    """
    from rich.console import Console

    from live_monitor import api
    from live_monitor.opinion import making
    from live_monitor.views.export import Files, check_folder, write
    from live_monitor.views.terminal import print_warning

    arguments = o.arguments(given)
    named = api.named_runs(runs, None, arguments)
    names, runs = list(named), [run for run in named.values() if isinstance(run, Path)]
    making.check_size(len(runs), items)
    check_folder(output)
    if output.is_dir() and any(output.iterdir()):
        raise InputError(f"{output} is not empty, and raters would get all that is in it. Give -o a new folder.")
    notices = Console(stderr=True)
    with notices.status("Making the test"), ExitStack() as stack:
        results = [stack.enter_context(api.opened(run, **arguments)) for run in runs]
        renditions = {source: clip for run in runs for source, clip in making.renditions_at(run, arguments).items()}
        test = making.make(results, names, renditions, items, seed)
    files: Files = {f"{name}.wav": partial(bytes, wav) for name, wav in test.audio.items()}
    write(files, output / "audio")
    [page] = write({"index.html": test.page}, output)

    for warning in test.warnings:
        print_warning(warning, notices)
    print(
        f"Wrote {printable(str(page))}: {counted(len(test.design.trials), 'item')} and {counted(test.clips, 'clip')}, "
        f"about {counted(test.minutes, 'minute')} for a rater.\n"
        "Send raters the whole folder, and keep the runs. Then give the files that raters save to `compare --ratings`."
    )
