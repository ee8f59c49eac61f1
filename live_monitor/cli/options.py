"""The options that several commands share. None means that an option was not given."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from live_monitor.errors import InputError


def _option(panel: str, help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


Output = Annotated[
    Path | None,
    _option("Output", "A new folder for the run (default: one under runs/).", "RUN", "-o", "--output"),
]
Json = Annotated[bool, _option("Output", "Only the result, as JSON, on stdout.", None, "--json")]

Ref = Annotated[str | None, _option("Languages and references", "The reference translation.", "TEXT")]
RefFile = Annotated[Path | None, _option("Languages and references", "The same, in a UTF-8 file.", "FILE")]
Lang = Annotated[str | None, _option("Languages and references", "Target language (default: en).", "CODE")]
SourceLang = Annotated[str | None, _option("Languages and references", "Source language.", "CODE")]

AdapterName = Annotated[
    str | None, _option("The call", "Wire protocol (default: pcm for ws://, webrtc for http://).", "NAME")
]
Set = Annotated[list[str] | None, _option("The call", "An option of the adapter. Repeats.", "KEY=VALUE", "--set")]
FrameMs = Annotated[float | None, _option("The call", "Length of a source frame (default: the adapter's).", "MS")]
QuietS = Annotated[float | None, _option("The call", "End after this much quiet (default: 8).", "S")]
MaxTailS = Annotated[float | None, _option("The call", "End this long after the source at most (default: 60).", "S")]

Asr = Annotated[str | None, _option("Analysis", "Whisper model for final words (default: small).", "MODEL")]
LiveAsr = Annotated[str | None, _option("Analysis", "Model for provisional words, or none (default: base).", "MODEL")]
Device = Annotated[Literal["cpu", "cuda"] | None, _option("Analysis", "Where models run (default: cpu).")]
Align = Annotated[Literal["whisper"] | None, _option("Analysis", "Where word times come from.")]
Anchor = Annotated[Literal["start", "end"] | None, _option("Analysis", "Which edge of a word counts (default: start).")]
Playout = Annotated[
    Literal["queue", "drain"] | None,
    _option("Analysis", "The player; drain skips queued silence (default: queue)."),
]


Listen = Annotated[
    bool, _option("Output", "Play the source in the left ear and the translation in the right.", None, "--listen")
]
ListenDevice = Annotated[str | None, _option("Output", "Listen on this sound device.", "DEVICE")]


def check_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{what} cannot be {value}. Give a number.")


def adapter_options(assignments: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` pairs as a dictionary. `headers.NAME=VALUE` goes into a dictionary under `headers`."""
    options: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:  # the text is not repeated, as it may be a key
            raise InputError("--set takes KEY=VALUE, such as --set rate=24000.")
        group, dot, name = key.strip().partition(".")
        if dot and isinstance(options.setdefault(group, {}), dict):
            options[group][name] = value
        else:
            options[group] = value
    return options


PACING = ("frame_ms", "quiet_s", "max_tail_s")
SETTINGS = ("lang", "source_lang", "asr", "live_asr", "device", "align", "anchor", "playout")


def picked(arguments: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Those of a command's arguments that belong to one group of settings."""
    return {name: arguments[name] for name in names if name in arguments}
