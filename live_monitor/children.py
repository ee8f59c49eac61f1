"""Helper processes that never outlive their parent, even when it is killed."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def child(module: str, arguments: list[str], stderr: int | None = None) -> Iterator["subprocess.Popen[str]"]:
    """Run one of our modules, with its stdout piped to us. Ctrl-C does not reach it."""
    command = [sys.executable, "-P", "-m", module, *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=stderr, text=True, process_group=0) as process:
        try:
            yield process
        finally:
            process.kill()


def exit_with_parent() -> None:
    """For the child to call. Its stdin is a pipe that closes when the parent is gone."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
