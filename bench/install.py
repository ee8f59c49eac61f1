"""The size of the base install beside that of an earlier commit, and the size of the first download.

    python -m bench.install [COMMIT]

Each is installed as a user would, with `pip install .` in a new virtual environment. Its size is as `du -m` gives them.
"""

import os
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parent.parent
RELEASED = "1121ceb"
# Loads the default models as a first run does, and prints the bytes of each file that is fetched.
FIRST_RUN = """
import os, sys, huggingface_hub
fetch = huggingface_hub.hf_hub_download
def counted(*names, **options):
    print(os.path.getsize(path := fetch(*names, **options)), file=open(sys.argv[1], "a"), flush=True)
    return path
huggingface_hub.hf_hub_download = counted
from live_monitor.cli.app import app
app(["setup", "models"])
"""


def on_disk_mb(files):
    return sum(file.lstat().st_blocks for file in files if file.exists()) * 512 / 2**20


def python(folder, *arguments):
    """That of the virtual environment in `folder`, with no models yet."""
    empty = {"PYTHONPATH": "", "HF_HOME": str(folder / "kept/hub"), "LIVE_MONITOR_CACHE": str(folder / "kept/models")}
    command = [folder / "venv/bin/python", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | empty, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def install(name, source, folder):
    venv.create(folder / "venv", with_pip=True, symlinks=True)
    python(folder, "-m", "pip", "install", source)
    packages = metadata.distributions(path=[str(each) for each in folder.glob("venv/lib/*/site-packages")])
    sizes = sorted((on_disk_mb(Path(file.locate()) for file in each.files), each.name) for each in packages)
    largest = ", ".join(f"{package} {size:.0f}" for size, package in sizes[:-11:-1])
    print(f"{name}: {on_disk_mb((folder / 'venv').rglob('*')):.0f} MB. Largest: {largest}", flush=True)


def download(folder):
    python(folder, "-c", FIRST_RUN, fetched := folder / "fetched")
    downloaded = sum(map(int, fetched.read_text().split()))
    kept = sum(file.lstat().st_size for file in (folder / "kept").rglob("*"))
    print(f"models: {downloaded:,} bytes downloaded, {kept:,} kept on disk", flush=True)


def main(commit=RELEASED):
    with tempfile.TemporaryDirectory() as now, tempfile.TemporaryDirectory() as then:
        install("now", ROOT, Path(now))
        download(Path(now))
        subprocess.run(["git", "archive", "-o", source := Path(then) / "source.tar.gz", commit], cwd=ROOT, check=True)
        install(commit, source, Path(then))


if __name__ == "__main__":
    main(*sys.argv[1:])
