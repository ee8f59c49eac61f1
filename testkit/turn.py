"""A STUN and TURN server on 127.0.0.1: coturn, which will relay to no other address."""

import contextlib
import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from live_monitor.cli import calibration
from testkit.servers import comes_to_listen, free_port

USER, PASSWORD = "listener", "turn-secret-24680"

needs_coturn = pytest.mark.skipif(not shutil.which("turnserver"), reason="coturn is not installed")


class Coturn:
    def __init__(self, port, log):
        self.port, self._log = port, log

    def options(self, transport="udp"):
        """Those of an adapter that sends its media through it and no other way."""
        url = f"turn:127.0.0.1:{self.port}?transport={transport}"
        return {"turn": url, "turn_user": USER, "turn_password": PASSWORD, "relay": True}

    def relayed_packets(self):
        """How many it has passed on from the system, by its own count, which it gives a moment after a call's end."""
        for _ in range(100):
            if count := sum(map(int, re.findall(r"peer usage:.* rp=(\d+)", self._log.read_text()))):
                break
            time.sleep(0.05)
        return count


@contextlib.contextmanager
def coturn():
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        log = Path(name, "log")
        command = f"""turnserver -n --verbose --listening-ip=127.0.0.1 --relay-ip=127.0.0.1 --listening-port={port}
            --allow-loopback-peers --allowed-peer-ip=127.0.0.1 --denied-peer-ip=0.0.0.0-255.255.255.255
            --no-cli --no-tls --no-dtls --lt-cred-mech --realm=test --user={USER}:{PASSWORD}
            --userdb=users --pidfile=pid --log-file=log --simple-log""".split()
        with subprocess.Popen(command, cwd=name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                assert comes_to_listen(server, port), log.read_text()
                yield Coturn(port, log)
            finally:
                server.kill()


def echo_errors_ms(url, options, delay_s, seconds):
    """For each packet from a WebRTC echo server: the delay that the probe read, less the true one."""
    with tempfile.TemporaryDirectory() as name:
        lines = [f"options.{option} = {json.dumps(value)}" for option, value in options.items()]
        (profile := Path(name, "echo.toml")).write_text("\n".join([f'url = "{url}"', *lines]))
        return [error_ns / 1e6 for error_ns in calibration._errors_ns(str(profile), delay_s, seconds)]
