"""Helper processes that never outlive their parent, even when it is killed."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, BinaryIO


def start(
    command: Sequence[str],
    stderr: int | IO[bytes] | None = None,
    *,
    timing: bool = False,
    variables: Mapping[str, str] | None = None,
    pipes: Sequence[int] = (),
) -> "subprocess.Popen[bytes]":
    """Start a process with its stdin and stdout piped to us. Ctrl-C and Ctrl-Z do not reach it, and it writes UTF-8.

    A `timing` process must not wait behind our analysis. Linux shares the processor out by session, so it gets
    one of its own. On Windows it gets a higher priority, which needs no privilege. It inherits `pipes`.
    """
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | (subprocess.ABOVE_NORMAL_PRIORITY_CLASS if timing else 0)
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"PYTHONIOENCODING": "utf-8", **(variables or {})},
        pass_fds=pipes,
        creationflags=flags,
        start_new_session=timing and not flags,
        process_group=None if timing or flags else 0,
    )


def module_command(module: str, *arguments: str) -> list[str]:
    """Runs one of our modules, and never one of the same name in the working directory."""
    return [sys.executable, "-P", "-m", module, *arguments]


@contextmanager
def child(
    command: Sequence[str], stderr: int | IO[bytes] | None = None, variables: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that is killed when the block ends. `variables` are added to its environment."""
    with start(command, stderr, variables=variables) as process:
        try:
            yield process
        finally:
            process.kill()


def first_line(process: "subprocess.Popen[bytes]") -> str:
    """What a child says when it is ready. Empty if it ended first."""
    assert process.stdout is not None
    return process.stdout.readline().decode(errors="replace").strip()


def parent_pipe() -> BinaryIO:
    """For the child to call: the pipe from its parent, which closes when the parent is gone.

    It is moved off stdin. On Windows, loading a native library blocks for as long as a thread is reading stdin.
    """
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    if sys.platform == "win32":  # Ctrl-Break reaches every process of a console, and is the parent's to act on
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    return pipe


def exit_with_parent() -> None:
    """For the child to call."""
    pipe = parent_pipe()

    def wait() -> None:
        while os.read(pipe.fileno(), 1024):  # a buffered read would hold a lock that the exit needs
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
