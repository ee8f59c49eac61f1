"""The commands that check and prepare an installation: doctor and setup."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.views.text import printable


def doctor(as_json: o.Json = False) -> None:
    """Check all that a measurement needs on this machine, and say what to do about each lack."""
    from live_monitor import installation

    checks = []
    for check in installation.checks():
        checks.append(check)
        if not as_json:
            print(printable(f"{check.state:<8} {check.name:<14} {check.found}"), flush=True)
            if check.remedy:
                print(printable(f"{'':<24}{check.remedy}"), flush=True)
    if as_json:
        print(json.dumps({"format": 1, "checks": list(map(asdict, checks))}, indent=2))
    if failed := [check.name for check in checks if check.state == "FAILED"]:
        raise InputError(f"this machine cannot measure yet. See above for: {', '.join(failed)}.")


def setup(
    what: Annotated[Literal["models", "comet"], typer.Argument(metavar="models|comet", help="What to set up.")],
    asr: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="For models: a Whisper model to fetch as well. Repeats.")
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PROGRAM", help="For comet: the Python to build it from, 3.12 at most (default: this)."),
    ] = None,
) -> None:
    """Fetch the default models for use offline, or create the environment that --metric comet runs in."""
    if what == "comet":
        from live_monitor.quality import comet_environment

        folder = comet_environment.create(python or sys.executable)
        print(printable(f"--metric {what} is ready. Its environment is {folder}"))
    else:
        from live_monitor import installation

        print(printable(f"The models are ready, in {installation.fetch_models(asr or ())}"))
