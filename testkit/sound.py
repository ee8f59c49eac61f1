"""Real sound devices with nothing behind them: null sinks of a PulseAudio server that the test starts."""

import contextlib
import ctypes.util
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

_DEVICE = """pcm.SINK {
    type asym
    playback.pcm { type pulse device SINK }
    capture.pcm { type pulse device SINK.monitor }
}"""

needs_sound = pytest.mark.skipif(
    not (shutil.which("pulseaudio") and shutil.which("parec") and ctypes.util.find_library("portaudio")),
    reason="PulseAudio, its utilities or PortAudio are not installed",
)


@contextlib.contextmanager
def sound_server():
    """Gives the environment in which the devices `a`, `b` and `ears` exist, and the server's process.

    Whatever is played into one of them can be recorded from it.
    """
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        sinks = ("a", "b", "ears")
        pcms = [_DEVICE.replace("SINK", sink) for sink in sinks]
        (home / "alsa.conf").write_text("\n".join([*pcms, "pcm.default { type pulse }", "ctl.default { type pulse }"]))
        environment = os.environ | {"PULSE_SERVER": f"unix:{home}/socket", "ALSA_CONFIG_PATH": str(home / "alsa.conf")}
        modules = [f"module-native-protocol-unix socket={home}/socket auth-anonymous=1"]
        modules += [f"module-null-sink sink_name={sink} rate=44100 norewinds=1" for sink in sinks]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm", "--realtime=no"]
        private = {
            "HOME": name,
            "XDG_RUNTIME_DIR": name,
            "XDG_CONFIG_HOME": name,
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        command += [f"--load={module}" for module in modules]
        with subprocess.Popen(command, env=os.environ | private, stderr=subprocess.DEVNULL) as server:
            try:
                for _ in range(100):
                    if (
                        b"ears"
                        in subprocess.run(
                            ["pactl", "list", "short", "sinks"], env=environment, capture_output=True
                        ).stdout
                    ):
                        break
                    time.sleep(0.1)
                yield environment, server
            finally:
                server.kill()
