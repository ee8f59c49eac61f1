"""COMET's own Python environment. It pins NumPy 1 and transformers 4, which cannot be installed beside ours."""

import json
import logging
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from live_monitor.errors import ModelError
from live_monitor.models import hub, pytorch
from live_monitor.system.children import child

log = logging.getLogger(__name__)

VERSION = "2.2.7"
SETUP = "live-monitor setup comet"
# COMET's torchmetrics imports pkg_resources, which later releases of setuptools lack.
_REQUIREMENTS = (f"unbabel-comet=={VERSION}", "setuptools<81")
_WORKER = Path(__file__).with_name("comet_worker.py")
_READY = "ready"


def folder() -> Path:
    return hub.cache_folder().absolute() / f"comet-{VERSION}"


def create(python: str) -> Path:
    """Build the environment from that Python, unless a working one is there. pip's progress goes to stderr."""
    own = str(_python())
    works = [own, "-I", "-W", "ignore", "-c", "import comet"]
    if (folder() / _READY).exists() and _succeeds(works):
        return folder()
    if not _succeeds([python, "-c", "import sys; sys.exit(not (3, 9) <= sys.version_info < (3, 13))"]):
        raise ModelError(f"COMET needs Python 3.9 to 3.12, and {python} is not one. Run: {SETUP} --python python3.12")
    # The release of torch that already works on this machine.
    torch = f"torch=={version('torch').partition('+')[0]}" if pytorch.has_torch() else "torch>=2.6"
    install = [own, "-I", "-m", "pip", "install"]
    log.info("Installing COMET %s into %s", VERSION, folder())
    for command in (
        [python, "-m", "venv", "--clear", str(folder())],
        [*install, torch],
        [*install, torch, *_REQUIREMENTS],
        works,
    ):
        if not _succeeds(command):
            raise ModelError(f"COMET was not installed in {folder()}. Mend the error above, then run: {SETUP}")
    (folder() / _READY).touch()
    return folder()


def require() -> Path:
    """The environment's Python."""
    python = _python()
    if not (python.exists() and (folder() / _READY).exists()):
        raise ModelError(f"--metric comet needs an environment of its own, and there is none. Run: {SETUP}")
    return python


def ask(checkpoint: Path, device: str, rows: list[dict[str, str]]) -> list[dict[str, Any]]:
    """Load the model once, and score every row. comet_worker.py describes rows and answers."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as said:
        request, answer = Path(scratch) / "request.json", Path(scratch) / "answer.json"
        request.write_text(json.dumps({"checkpoint": str(checkpoint), "device": device, "rows": rows}))
        with child([str(require()), "-I", str(_WORKER), str(request), str(answer)], said) as worker:
            status = worker.wait()
        if status < 0:
            raise ModelError(f"COMET was killed by signal {-status}. If memory ran out, give a smaller --comet-model.")
        if status:
            said.seek(0)
            cause = said.read().decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
            raise ModelError(f"COMET failed on {checkpoint} ({cause}). Check --comet-model, or run: {SETUP}")
        answers: list[dict[str, Any]] = json.loads(answer.read_bytes())
        return answers


def _python() -> Path:
    return folder() / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _succeeds(command: list[str]) -> bool:
    try:
        return subprocess.run(command, stdout=sys.__stderr__).returncode == 0
    except OSError:
        return False
