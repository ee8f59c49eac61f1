"""Start and stop the probe's process."""

import contextlib
import subprocess
import sys
import tempfile
from typing import Literal, Self

from live_monitor.probe.job import Job

EXIT_TIMEOUT_S = 10


class Probe:
    """The running probe. It is a module of its own, so the caller's script is never imported again."""

    def __init__(self, job: Job) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "live_monitor.probe"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._stderr,
            bufsize=0,
            start_new_session=True,  # Ctrl-C and Ctrl-Z reach only the parent
        )
        self._ending = False
        self._tell(job.model_dump_json())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            self._process.wait(EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stderr.close()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def call_quiet(self) -> None:
        self._tell("quiet")

    def end(self, ended_by: Literal["user", "interrupted"]) -> None:
        if not self._ending:
            self._ending = True
            self._tell(ended_by)

    def failure(self) -> str | None:
        """Why the process stopped, if it has and it could not say so in the recording."""
        status = self._process.poll()
        if not status:
            return None
        if status < 0:
            return f"the probe was killed by signal {-status}"
        self._stderr.seek(0)
        last_line = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"the probe stopped: {last_line}"

    def _tell(self, line: str) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # it has ended by itself
            self._process.stdin.write(line.encode() + b"\n")
