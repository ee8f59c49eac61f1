"""The list of commands. Each imports what it needs when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

from live_monitor.cli import compare, live, machine, offline, serve
from live_monitor.cli.options import Command

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (
    live.demo,
    live.run,
    live.watch,
    offline.replay,
    offline.score,
    compare.compare,
    offline.report,
    offline.listening_test,
    offline.export,
    machine.calibrate,
    machine.adapters,
    machine.devices,
    machine.doctor,
    machine.setup,
):
    # Left to itself, the list of commands cuts each description short.
    app.command(cls=Command, short_help=(command.__doc__ or "").partition("\n")[0])(command)
app.add_typer(serve.app, name="serve")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"live-monitor {version('live-monitor')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    """Measure the latency and quality of simultaneous speech-to-speech translation, in wall-clock time."""
