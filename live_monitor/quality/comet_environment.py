"""COMET's own Python environment. It pins NumPy 1 and transformers 4, which cannot be installed beside ours."""

import contextlib
import json
import logging
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from live_monitor.errors import ModelError
from live_monitor.host.children import child
from live_monitor.models import hub, pytorch

log = logging.getLogger(__name__)

VERSION = "2.2.7"
SETUP = "live-monitor setup comet"
# COMET's torchmetrics imports pkg_resources, which later releases of setuptools lack.
_REQUIREMENTS = (f"unbabel-comet=={VERSION}", "setuptools<81")
_WORKER = Path(__file__).with_name("comet_worker.py")
_READY = "ready"
_ENCODER_FILES = ("config.json", "tokenizer.json")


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
        command = [str(require()), "-I", str(_WORKER), str(request), str(answer)]
        with child(command, said, hub_variables(checkpoint)) as worker:
            status = worker.wait()
        if status < 0:
            raise ModelError(f"COMET was killed by signal {-status}. If memory ran out, give a smaller --comet-model.")
        if status:
            said.seek(0)
            cause = said.read().decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
            raise ModelError(f"COMET failed on {checkpoint} ({cause}). Check --comet-model, or run: {SETUP}")
        answers: list[dict[str, Any]] = json.loads(answer.read_bytes())
        return answers


def hub_variables(checkpoint: Path) -> dict[str, str]:
    """COMET fetches its encoder's tokenizer itself, by branch. It may read the user's cache, but not write to it."""
    from huggingface_hub import constants, try_to_load_from_cache

    own = hub.cache_folder().absolute() / "comet-encoders"
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, yaml.YAMLError):  # COMET says what is wrong
        encoder = yaml.safe_load((checkpoint.parent.parent / "hparams.yaml").read_bytes())["pretrained_model"]
        for cache in (own, constants.HF_HUB_CACHE):
            if all(isinstance(try_to_load_from_cache(encoder, name, cache), str) for name in _ENCODER_FILES):
                return {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "1"}
    return {"HF_HUB_CACHE": str(own)}


def _python() -> Path:
    return folder() / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _succeeds(command: list[str]) -> bool:
    try:
        return subprocess.run(command, stdout=sys.__stderr__).returncode == 0
    except OSError:
        return False
