"""The serve command: systems to measure."""

import contextlib
from collections.abc import Coroutine
from functools import partial
from typing import Annotated, Any, Literal

import typer

from live_monitor.cli.options import Command, check_finite
from live_monitor.errors import InputError
from live_monitor.host.children import exit_with_parent

app = typer.Typer(help="Run a system to measure.")

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Address to listen on.")]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes any free port.")]
UntilStdinCloses = Annotated[bool, typer.Option(hidden=True)]
_ACT = (
    "Also be late for this reason: waits_for_pause (of 0.5 s), speaks_longer (1.4 times), falls_behind (computing "
    "1.3 times slower than real time) or network (a round trip of 0.6 s). N replaces that number. Repeat it for a mix."
)


@app.command(cls=Command)
def echo(
    delay_s: Annotated[float, typer.Option(min=0, metavar="S", help="How long each message is held.")] = 1,
    act: Annotated[list[str] | None, typer.Option(metavar="CAUSE[=N]", help=_ACT)] = None,
    transport: Annotated[Literal["websocket", "webrtc"], typer.Option(help="How clients connect.")] = "websocket",
    host: Host = "127.0.0.1",
    port: Port = 8765,
    until_stdin_closes: UntilStdinCloses = False,
) -> None:
    """Send all audio back after a known delay."""
    if until_stdin_closes:
        exit_with_parent()
    check_finite("--delay-s", delay_s)
    if act:
        from live_monitor.cli.systems import actor, server

        if transport == "webrtc":
            raise InputError("--act needs --transport websocket: over WebRTC the echo does not decode its audio.")
        acted = actor.act_of(delay_s, act)
        _serve(server.serve_forever(partial(server.acting_echo, act=acted), host, port, _announce, acted.round_trip_s))
    elif transport == "webrtc":
        from live_monitor.cli.systems import rtc_echo

        _serve(rtc_echo.serve_forever(delay_s, host, port, _announce))
    else:
        from live_monitor.cli.systems import server

        _serve(server.serve_forever(partial(server.echo, delay_s=delay_s), host, port, _announce))


@app.command(cls=Command)
def interpreter(
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The Whisper model that translates.")] = "base",
    source_lang: Annotated[str | None, typer.Option(metavar="CODE", help="Detected if not given.")] = None,
    step_s: Annotated[float, typer.Option(min=0.1, metavar="S", help="Source heard between translations.")] = 1,
    host: Host = "127.0.0.1",
    port: Port = 8765,
    until_stdin_closes: UntilStdinCloses = False,
) -> None:
    """Translate speech into spoken English as it comes, with Whisper and Piper."""
    if until_stdin_closes:
        exit_with_parent()
    from live_monitor.cli.systems import interpreter, server

    check_finite("--step-s", step_s)
    _serve(server.serve_forever(interpreter.Interpreter(model, source_lang, step_s).handle, host, port, _announce))


def _announce(url: str) -> None:
    print(f"Listening on {url}", flush=True)


def _serve(server: Coroutine[Any, Any, None]) -> None:
    import asyncio

    from live_monitor.host.timers import punctual_loop

    with contextlib.suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=punctual_loop) as runner:
        runner.run(server)
