"""The command that writes a result for other tools."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from live_monitor.cli import options as o


@o.taking(o.SCORING)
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
    settings = o.picked(given, o.SCORING)

    from rich.console import Console

    from live_monitor import export as formats
    from live_monitor import scoring
    from live_monitor.views.text import printable

    formats.check_folder(output)
    with Console(stderr=True).status("Exporting"), scoring.opened(path, **settings) as result:
        written = formats.export(result, to, output)
    print(printable(f"Wrote {len(written)} {'file' if len(written) == 1 else 'files'} to {output}"))
