"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import io
import logging
import os
import sys
from collections import defaultdict
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from live_monitor.cli import compare, export, measure, offline, quality, report, serve, tools, watch
from live_monitor.errors import LiveMonitorError
from live_monitor.views.text import printable

BAD_INPUT = 2
INTERRUPTED = 3
_TYPER_INTERRUPTED = 130


class _Grouped(TyperCommand):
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
    measure.demo,
    measure.run,
    watch.watch,
    offline.replay,
    offline.score,
    compare.compare,
    report.report,
    export.export,
    tools.calibrate,
    tools.adapters,
    tools.devices,
    quality.setup,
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


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: the live view swaps sys.stderr, to print above itself.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # NumPy's own threads would only compete with the system under test.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    notices = logging.getLogger("live_monitor")
    notices.addHandler(_Notices())
    notices.setLevel(logging.INFO)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="live-monitor", standalone_mode=False)
    except LiveMonitorError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"cannot use {error.filename}: {error.strerror}." if error.filename else str(error))
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}. See --help.")
    if status == _TYPER_INTERRUPTED:
        print("Interrupted. Whatever was recorded is kept.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # an ordinary exit would wait for a model to finish its piece
    sys.exit(status)


def _fail(message: str) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(BAD_INPUT)
