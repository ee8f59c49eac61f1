"""Other people's programs, each in an environment of its own under .peers/. `make peers` installs and runs them."""

import asyncio
import contextlib
import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

import live_monitor

PROGRAMS = Path(__file__).parent / "programs"
OFFLINE = {
    "ORT_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}


@contextlib.contextmanager
def listening(*command, **variables):
    """Run a server, with a free port as its last argument. Gives its address once it listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
    with subprocess.Popen([*command, str(port)], env=os.environ | OFFLINE | variables) as server:
        try:
            while server.poll() is None:
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            assert server.poll() is None
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def measure(tmp_path):
    def measure(url, adapter, clip, **arguments):
        folder = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        arguments = {"adapter": adapter, "output": folder, "quiet_s": 2, "live_asr": "none"} | arguments
        return asyncio.run(live_monitor.measure(url, clip.save(tmp_path / "source.wav"), **arguments)).items[0]

    return measure
