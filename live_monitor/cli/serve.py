"""The serve command: systems to measure."""

import contextlib
import math
import os
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from live_monitor.errors import InputError

if TYPE_CHECKING:
    from live_monitor.testbed.server import Handler

app = typer.Typer(help="Run a system to measure. Both speak the pcm protocol over WebSocket.")

Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Address to listen on.")]
Port = Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 takes any free port.")]


@app.command()
def echo(
    delay_s: Annotated[float, typer.Option(min=0, metavar="S", help="How long each message is held.")] = 1,
    host: Host = "127.0.0.1",
    port: Port = 8765,
) -> None:
    """Send all audio back after a known delay."""
    from live_monitor.testbed.echo import echo

    _check_finite("--delay-s", delay_s)
    _serve(partial(echo, delay_s=delay_s), host, port)


@app.command()
def interpreter(
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The Whisper model that translates.")] = "base",
    source_lang: Annotated[str | None, typer.Option(metavar="CODE", help="Detected if not given.")] = None,
    step_s: Annotated[float, typer.Option(min=0.1, metavar="S", help="Source heard between translations.")] = 1,
    host: Host = "127.0.0.1",
    port: Port = 8765,
    until_stdin_closes: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Translate speech into spoken English as it comes, with Whisper and Piper."""
    if until_stdin_closes:
        threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    from live_monitor.testbed.interpreter import Interpreter

    _check_finite("--step-s", step_s)
    _serve(Interpreter(model, source_lang, step_s).handle, host, port)


def _check_finite(option: str, value: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{option} cannot be {value}. Give a number of seconds.")


def _serve(handler: "Handler", host: str, port: int) -> None:
    import asyncio

    from live_monitor.testbed.server import serve_forever

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_forever(handler, host, port, lambda url: print(f"Listening on {url}", flush=True)))


def _exit_when_stdin_closes() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)
