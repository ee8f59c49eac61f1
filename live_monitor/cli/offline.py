"""The commands that read recordings: score and replay."""

from pathlib import Path
from typing import Annotated, Any

import typer

from live_monitor.cli import options as o

Run = Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run, or of one recording.")]


def score(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A run, a recording, or a stereo file (source left).")],
    as_json: o.Json = False,
    ref: o.Ref = None,
    ref_file: o.RefFile = None,
    lang: o.Lang = None,
    source_lang: o.SourceLang = None,
    asr: o.Asr = None,
    live_asr: o.LiveAsr = None,
    device: o.Device = None,
    align: o.Align = None,
    anchor: o.Anchor = None,
    playout: o.Playout = None,
) -> None:
    """Score a recording again. Options default to those the run was made with."""
    _score(path, as_json, ref=ref, ref_file=ref_file, **o.picked(locals(), o.SETTINGS))


def replay(
    path: Run,
    speed: Annotated[float, typer.Option(metavar="X", help="How many times real time.")] = 1,
    as_json: o.Json = False,
    listen: o.Listen = False,
    listen_device: o.ListenDevice = None,
    ref: o.Ref = None,
    ref_file: o.RefFile = None,
    lang: o.Lang = None,
    source_lang: o.SourceLang = None,
    asr: o.Asr = None,
    live_asr: o.LiveAsr = None,
    device: o.Device = None,
    align: o.Align = None,
    anchor: o.Anchor = None,
    playout: o.Playout = None,
) -> None:
    """Show the live view again from a recording. Options default to those the run was made with."""
    _score(
        path,
        as_json,
        speed=speed,
        listen=listen_device or listen,
        ref=ref,
        ref_file=ref_file,
        **o.picked(locals(), o.SETTINGS),
    )


def _score(path: Path, as_json: bool, **arguments: Any) -> None:
    from live_monitor import scoring
    from live_monitor.cli.output import show

    show(lambda view: scoring.score(path, observer=view, **arguments), as_json)
