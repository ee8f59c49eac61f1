"""A watch whose disk fills."""

import errno
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from live_monitor.watching.archive import MEMORY_FOLDER, SpareRoom
from testkit.command import LIVE_MONITOR
from testkit.processes import linux_only
from testkit.servers import StampedEcho, serving

pytestmark = linux_only
UNSHARE = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def memory(tmp_path, monkeypatch):
    """The watch's folder shares its disk with the temporary one."""
    if tmp_path.stat().st_dev == MEMORY_FOLDER.stat().st_dev:
        pytest.skip("needs temporary files on a disk")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield MEMORY_FOLDER
    SpareRoom(tmp_path)


def test_the_spare_room_is_private_on_another_device_and_cleared_after_a_kill(tmp_path, memory):
    assert SpareRoom(tmp_path).take(1e18) is None
    folder = SpareRoom(tmp_path).take(1000)
    assert folder.parent == memory and folder.stat().st_mode & 0o077 == 0
    SpareRoom(tmp_path / "another watch")
    assert folder.exists()
    SpareRoom(tmp_path)
    assert not folder.exists()


def test_a_call_comes_home_whole_or_not_at_all(tmp_path, memory, monkeypatch):
    def over_quota(*_, **__):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    spare = SpareRoom(tmp_path)
    (call := spare.take(1000) / "000001-talk").mkdir()
    (call / "output.pcm").write_bytes(b"sound")
    assert spare.bring_home(call, 1e18) is None
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", over_quota)
        assert spare.bring_home(call, 0) is None and not any(tmp_path.iterdir())
    assert spare.bring_home(call, 0) == tmp_path / call.name
    assert (tmp_path / call.name / "output.pcm").read_bytes() == b"sound"


@pytest.mark.slow
def test_a_watch_goes_on_measuring_alerts_and_records_again_once_there_is_room(source_file, tmp_path):
    """The disk is a real one of 8 MB, which only the watch has mounted. It fills in the middle of a call."""
    mount = [*UNSHARE, "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("needs user namespaces")
    events = []

    def until(kind, **fields):
        for line in process.stdout:
            events.append(event := json.loads(line))
            if (fields | {"type": kind}).items() <= event.items():
                return event
        pytest.fail(f"the watch ended with no {kind} {fields}")

    options = ["--asr", "tiny", "--live-asr", "none", "--no-word-lag", "--quiet-s", "1", "--duration-s", "600"]
    with serving(StampedEcho(0.1)) as url:
        command = [*mount, LIVE_MONITOR, "watch", url, source_file, "-o", tmp_path / "watch", "--json", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                disk = Path(f"/proc/{process.pid}/root{tmp_path}")
                first = disk / "watch" / until("call")["recording"]
                before = {path: path.read_bytes() for path in first.glob("*.*")}
                until("connected")
                with pytest.raises(OSError, match="No space left"):
                    (disk / "filler").write_bytes(bytes(9 * 10**6))
                fired = until("alert", alert="disk", state="firing")
                assert (call := until("call"))["metrics"]["end_offset_s"] == pytest.approx(0.12, abs=0.5)
                assert not (disk / "watch" / call["recording"]).exists()
                (disk / "filler").unlink()
                assert until("alert", alert="disk", state="resolved")["id"] == fired["id"]
                for _ in range(2):
                    assert (disk / "watch" / until("call")["recording"] / "header.json").exists()
                assert before and before == {path: path.read_bytes() for path in first.glob("*.*")}
                logged = [json.loads(line) for line in (disk / "watch/watch.jsonl").read_text().splitlines()]
                assert logged[: len(events)] == events
            finally:
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=60)
