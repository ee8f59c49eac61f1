"""The entry point: run a command, and turn whatever goes wrong into a message and an exit status."""

import contextlib
import io
import logging
import os
import re
import sys
import traceback
import warnings
from pathlib import Path
from typing import NoReturn

from live_monitor.errors import LiveMonitorError, Stopped
from live_monitor.views.text import printable, wrapped

BAD_INPUT = 2
INTERRUPTED = 3
CRASHED = 4
_TYPER_INTERRUPTED = 130


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: the live view swaps sys.stderr, to print above itself.
        print(wrapped(printable(record.getMessage()), sys.stderr), file=sys.stderr, flush=True)


def main() -> NoReturn:
    """Python and typer both exit with 1 on a failure. That status means a broken budget, and nothing else."""
    try:
        status = _run()
    except SystemExit:  # typer's answer to a closed stdout
        _fail("the output could not be printed.", BAD_INPUT)
    except Exception as error:
        with contextlib.suppress(OSError):
            traceback.print_exc()
        _fail(
            f"live-monitor crashed ({type(error).__name__}). Whatever was recorded is kept. "
            "`live-monitor doctor` checks the installation.",
            CRASHED,
        )
    if status == _TYPER_INTERRUPTED:
        print("Interrupted. Whatever was recorded is kept.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # an ordinary exit would wait for a model to finish its window
    sys.exit(status)


def _run() -> int | None:
    import typer

    from live_monitor.cli.app import app

    _set_encoding()
    # NumPy's own threads would only compete with the system under test.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.simplefilter("ignore", SyntaxWarning)  # a library's, if it was installed without being compiled
    notices = logging.getLogger("live_monitor")
    notices.addHandler(_Notices())
    notices.setLevel(logging.INFO)
    try:
        status: int | None = app(sys.argv[1:] or ["--help"], prog_name="live-monitor", standalone_mode=False)
        return status
    except Stopped:
        return _TYPER_INTERRUPTED
    except LiveMonitorError as error:
        message = str(error)
    except OSError as error:
        message = f"cannot use {error.filename}: {error.strerror}." if error.filename else str(error)
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}. See --help."
    _say(_without_keys(message))
    return BAD_INPUT


def _without_keys(message: str) -> str:
    """A URL that was given in the wrong place is quoted as a path, or as an argument that nothing takes."""
    from live_monitor_adapters.urls import public_url

    urls = (url for word in sys.argv[1:] for url in re.findall(r"\w+://.+", word))
    for url in sorted(urls, key=len, reverse=True):
        message = message.replace(url, public_url(url)).replace(str(Path(url)), public_url(url))
    return message


def _set_encoding() -> None:
    """Windows gives a file or a pipe its legacy code page, which has no place for most languages' letters."""
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=errors)


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # stderr may be closed too
        print(wrapped(f"error: {printable(message)}", sys.stderr), file=sys.stderr)


def _fail(message: str, status: int) -> NoReturn:
    _say(message)
    sys.exit(status)
