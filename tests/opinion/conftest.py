from contextlib import nullcontext

import pytest

from live_monitor import api
from live_monitor.cli.offline import listening_test
from live_monitor.opinion.making import make, renditions_at
from testkit.speech import sentences, silence
from tests.opinion.runs import run


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="package")
def runs(folder):
    """They differ in all that could give one away: level, lag and sample rate. The first has the human renditions."""
    acme = run(folder / "acme", 6, gain=0.05)
    for each, spoken in zip(acme.scored, sentences("ljspeech"), strict=False):
        (silence(1) + spoken.cut(0, 0.9) + silence(0.5)).save(each.recording / "reference.wav")
    return {"acme": acme, "zenith": run(folder / "zenith", 6, start_s=0.8, at_s=2.5, rate=24_000)}


@pytest.fixture(scope="package")
def human(folder, runs):
    return renditions_at(folder / "acme", {})


@pytest.fixture(scope="package")
def made(runs, human):
    return make(list(runs.values()), list(runs), human, 20, 0)


@pytest.fixture
def command(folder, runs, monkeypatch):
    """The command on those runs, with their made-up scores in place of a model's. It gives the page."""
    monkeypatch.setattr(api, "opened", lambda path: nullcontext(runs[path.name]))

    def written(output, **options):
        listening_test([folder / name for name in runs], output, **options)
        return output / "index.html"

    return written
