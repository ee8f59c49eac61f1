"""The commands that call a live system: run, demo and watch."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from typing import Annotated, Any

import typer

from live_monitor import settings
from live_monitor.cli import options as o
from live_monitor.errors import InputError

_SYSTEM = "A URL, a TOML profile, or an adapter's name such as openai. With --heard, the floor's live stream."
Source = Annotated[
    str | None,
    typer.Argument(
        metavar="[SOURCE]",
        help="An audio or video file, a folder, a test set, mic, or mic:DEVICE (default: a built-in sample).",
    ),
]
SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE.toml", help="Take SYSTEM, SOURCE and options from this file."),
]
_OF_ANOTHER_SYSTEM = ("lang", "adapter", "options", "expect", "output_rate", "heard", "offset_s", "duration_s")


@o.taking(settings.MEASURING)
def run(
    system: Annotated[str | None, typer.Argument(metavar="SYSTEM...", help=f"{_SYSTEM} Several are compared.")] = None,
    source: Source = None,
    more: Annotated[list[str] | None, typer.Argument(metavar="", hidden=True)] = None,
    settings_file: SettingsFile = None,
    as_json: o.Json = False,
    junit: o.Junit = None,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    **given: Any,
) -> None:
    """Play speech into a translator, and measure what comes back.

    For example: live-monitor run ws://127.0.0.1:8765 talk.wav --lang de
    """
    printing = o.Printing(as_json, junit, verbose, quiet)
    _measure(*_with_file([system, source, *(more or ())], given, printing, settings_file, settings.MEASURING))


@o.taking(settings.MEASURING, without=(*_OF_ANOTHER_SYSTEM, "limit", "repeat", "parallel", "calls_per_min", "resume"))
def demo(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="Your own speech, or mic, in place of the Spanish sample."),
    ] = None,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The interpreter's Whisper model.")] = "base",
    as_json: o.Json = False,
    junit: o.Junit = None,
    verbose: o.Verbose = False,
    quiet: o.Quiet = False,
    **given: Any,
) -> None:
    """Measure the built-in interpreter. Start here.

    It is started, translates into English, and is stopped.
    """
    from live_monitor.cli.systems import interpreter, server

    arguments = o.arguments(given)
    if source is None:
        arguments.setdefault("source_lang", "es")
    interpreter.check(model, language := arguments.get("source_lang"))
    system = server.launched("interpreter", "--model", model, *(["--source-lang", language] if language else []))
    _measure([system], source, arguments, o.Printing(as_json, junit, verbose, quiet))


@o.taking(settings.WATCHING)
def watch(
    system: Annotated[str | None, typer.Argument(metavar="SYSTEM", help=_SYSTEM)] = None,
    source: Source = None,
    settings_file: SettingsFile = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Only events, as JSON lines, on stdout.", rich_help_panel=settings.OUTPUT)
    ] = False,
    junit: o.Junit = None,
    **given: Any,
) -> None:
    """Measure without end, and alert.

    SOURCE is played into SYSTEM again and again. An alert is raised when lag drifts, speech stops or a budget breaks.
    """
    from live_monitor import api
    from live_monitor.cli.output import stop_on_signal
    from live_monitor.views.board import Board, budgets_in
    from live_monitor.views.junit import check
    from live_monitor.views.terminal import progress_console
    from live_monitor.views.terminal.watch import WatchView, write_junit

    systems, source, arguments, printing = _with_file(
        [system, source], given, o.Printing(as_json, junit), settings_file, settings.WATCHING
    )
    if len(systems) > 1:
        raise InputError("a watch is of one system. Start one for each.")
    check(printing.junit)
    console, board = progress_console(stderr=printing.as_json), Board(budgets_in(arguments.get("budgets") or ()))
    with stop_on_signal() as stop, WatchView(console, sys.stdout if printing.as_json else None, board) as view:
        ended = api.watch(systems[0], source, observer=view, stop=stop, **arguments)
    if printing.junit:
        write_junit(printing.junit, ended)
    raise typer.Exit(ended.exit_status)


def _with_file(
    typed: Sequence[str | None], given: dict[str, Any], printing: o.Printing, path: Path | None, groups: settings.Groups
) -> tuple[list[str], str | None, dict[str, Any], o.Printing]:
    """The systems, the source and the options. The command line wins over the file."""
    from live_monitor.cli import settings_file
    from live_monitor_adapters.wire import merged

    kept = settings_file.read(path, groups) if path else {}
    systems, source = [each for each in typed if each is not None], kept.pop("source", None)
    in_file = kept.pop("system", [])
    if given.get("heard") or kept.get("heard"):
        if not (systems := systems or [*in_file, *filter(None, [source])]):
            raise InputError("there is no floor. Give its stream before --heard, as in rtmp://HOST/floor.")
        source = None
    elif len(systems) > (not in_file) and not _is_system(systems[-1]):
        source = systems.pop()
    if not (systems := systems or in_file):
        raise InputError("there is no SYSTEM. Give a URL such as ws://HOST:PORT, a profile or an adapter. See --help.")
    from_file = [kept.pop(name, None) for name in ("json", "junit", "verbose", "quiet")]
    printing = o.Printing(*(typed or other or typed for typed, other in zip(astuple(printing), from_file, strict=True)))
    if device := kept.pop("listen_device", None):
        kept["listen"] = device
    if given.get("ref") or given.get("ref_file"):
        kept |= {"ref": None, "ref_file": None}
    return systems, source, merged(kept, o.arguments(given)), printing


def _is_system(text: str) -> bool:
    from live_monitor.inputs.names import is_media
    from live_monitor_adapters.registry import available

    is_url = text.lower().startswith(("ws://", "wss://", "http://", "https://"))
    if is_url and is_media(Path(text.partition("?")[0])):  # someone hopes that we will download it
        return False
    return is_url or text.lower().endswith(".toml") or (text in available() and not Path(text).exists())


def _measure(
    systems: Sequence[str | AbstractContextManager[str]],
    source: str | None,
    arguments: dict[str, Any],
    printing: o.Printing,
) -> None:
    import asyncio

    from live_monitor import api
    from live_monitor.cli.output import show, stop_on_signal

    # Not asyncio.run, which on a second Ctrl-C would wait for the scoring to finish.
    until_done = asyncio.new_event_loop().run_until_complete
    with stop_on_signal() as stop:
        show(
            lambda view: until_done(api.measure_each(systems, source, observer=view, stop=stop, **arguments)),
            printing,
            arguments.get("budgets"),
            real_time=True,
        )
