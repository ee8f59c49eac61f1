"""Find the processes that a command started, see them gone, and keep the processors busy."""

import contextlib
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="finds child processes through /proc")


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            found += map(int, (task / "children").read_text().split())
    return found


def gone(pids):
    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 10
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(alive, pids))


@contextlib.contextmanager
def saturated(count, begin, seconds):
    """So many processes spin for `seconds` from when `begin` is set. Each has a session, and so a share, of its own."""
    spin = ["sh", "-c", "read _ && while kill -0 $PPID; do :; done"]
    busy = [subprocess.Popen(spin, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) for _ in range(count)]
    over = threading.Event()

    def run():
        while not (begin.wait(0.1) or over.is_set()):
            pass
        for process in busy:
            process.stdin.write(b"\n")
        over.wait(seconds)
        for process in busy:
            process.kill()
        for process in busy:
            process.communicate()

    (thread := threading.Thread(target=run)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
