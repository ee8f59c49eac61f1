"""The list of commands. Each imports what it needs when it runs, so that `--help` is quick."""

from collections import defaultdict
from typing import Annotated, Any

import typer

from live_monitor.cli import compare, listening_test, live, machine, offline, report, serve
from live_monitor.cli.options import Command


class _Grouped(Command):
    """Plain help, with a section for each group of options. Drawing it in Rich's panels takes twice as long."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                panel = getattr(parameter, "rich_help_panel", None)
                sections[panel or f"{parameter.param_type_name.title()}s"].append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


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
    report.report,
    listening_test.listening_test,
    offline.export,
    machine.calibrate,
    machine.adapters,
    machine.devices,
    machine.doctor,
    machine.setup,
):
    # Left to itself, the list of commands cuts each description short.
    app.command(cls=_Grouped, short_help=(command.__doc__ or "").partition("\n")[0])(command)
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
