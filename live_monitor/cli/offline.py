"""The commands that read recordings: score, replay, compare, report and export."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.settings import OPENING, SCORING
from live_monitor.views.text import printable

_reading_runs = o.taking(OPENING, without=["live_asr"])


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
    **given: Any,
) -> None:
    """Score what was recorded. Options default to those the run was made with."""
    from live_monitor import api
    from live_monitor.cli.output import show

    show(lambda view: api.score(path, cluster=cluster, observer=view, **o.arguments(given)), as_json, junit)


@o.taking(SCORING)
def replay(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run, or of one recording.")],
    speed: Annotated[float, typer.Option(metavar="X", help="How many times real time.")] = 1,
    as_json: o.Json = False,
    junit: o.Junit = None,
    **given: Any,
) -> None:
    """Show the live view again from a recording. Options default to those the run was made with."""
    from live_monitor import api
    from live_monitor.cli.output import show

    show(lambda view: api.score(path, speed=speed, observer=view, **o.arguments(given)), as_json, junit)


@_reading_runs
def compare(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN RUN...", help="Whatever `score` reads. The first is the baseline.")
    ],
    form: Annotated[
        Literal["terminal", "json", "markdown", "latex"] | None,
        typer.Option("--format", help="How to print it (default: terminal).", rich_help_panel="Output"),
    ] = None,
    as_json: o.Json = False,
    name: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="What to call a run. Give one for each, in order.", rich_help_panel="Output"),
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC", help="Print only this metric. Repeats.", rich_help_panel="Output"),
    ] = None,
    **given: Any,
) -> None:
    """Compare runs on the items they share, and say which differences are more than noise."""
    if as_json and form not in (None, "json"):
        raise InputError(f"--json and --format {form} ask for different things. Give one of them.")

    from rich.console import Console

    from live_monitor import api, comparison
    from live_monitor.comparison.naming import check_pair, checked_names
    from live_monitor.views import comparison_tables as views
    from live_monitor.views.text import print_line

    check_pair(len(runs))
    names = checked_names(runs, name)
    notices = Console(stderr=True)
    with notices.status("Scoring"):
        results = [comparison.without_words(api.score(run, **o.arguments(given))) for run in runs]
        found = comparison.compare(results, names)
    shown = list(dict.fromkeys(show or ()))
    if unknown := [metric for metric in shown if metric not in found.metrics]:
        raise InputError(f"no run has a value for {unknown[0]!r}. Give --show one of: {', '.join(found.metrics)}.")

    if as_json or form == "json":
        text = found.model_copy(
            update={"metrics": {key: found.metrics[key] for key in shown or found.metrics}}
        ).to_json()
    elif form in ("markdown", "latex"):
        text = (views.markdown if form == "markdown" else views.latex)(found, shown)
    else:
        console = Console()
        with console.capture() as captured:
            views.print_comparison(found, console, shown)
        text = captured.get().rstrip("\n")
    print_line(text, sys.stdout)
    views.print_warnings(found, notices)


@_reading_runs
def report(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Whatever `score` reads. With several, the first is the baseline."),
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE.html", help="The page to write.")],
    audio_mb: Annotated[
        float,
        typer.Option(min=0, max=400, metavar="MB", help="The most audio to embed. The worst items get it first."),
    ] = 10,
    name: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What to call a run. Give one for each, in order.")
    ] = None,
    **given: Any,
) -> None:
    """Write one HTML page, with audio, that works offline. Options default to those each run was made with."""
    from live_monitor import api
    from live_monitor.comparison.naming import checked_names
    from live_monitor.report import check_output, render, write_output

    o.check_finite("--audio-mb", audio_mb)
    names = checked_names(paths, name)
    check_output(output)
    with ExitStack() as stack:
        results = [stack.enter_context(api.opened(path, **o.arguments(given))) for path in paths]
        page = render(results, names, audio_mb)
    write_output(output, page)
    print(f"Wrote {printable(str(output))} ({output.stat().st_size / 1e6:.1f} MB).")


@_reading_runs
def export(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="Whatever `score` reads.")],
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
    **given: Any,
) -> None:
    """Write a run as a SimulEval log, CSV, subtitles, labels or audio."""

    from rich.console import Console

    from live_monitor import api
    from live_monitor import export as formats
    from live_monitor.views.text import printable

    formats.check_folder(output)
    with Console(stderr=True).status("Exporting"), api.opened(path, **o.arguments(given)) as result:
        written = formats.export(result, to, output)
    print(printable(f"Wrote {len(written)} {'file' if len(written) == 1 else 'files'} to {output}"))
