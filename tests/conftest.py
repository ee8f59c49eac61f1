import gc
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from testkit.speech import sentences
from testkit.systems import KEYS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "end_to_end" or item.get_closest_marker("torch"):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch") and not find_spec("torch"):
        pytest.skip("needs PyTorch: make torch")


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """Mock systems share this interpreter. A collection that walks PyTorch's modules would stop them for a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def third_party_data():
    """Other people's recordings, which the repository may not hold."""
    if not (folder := os.environ.get("LIVE_MONITOR_TEST_DATA")):
        pytest.skip("LIVE_MONITOR_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def source():
    """One sentence, 1.6 s long."""
    return sentences("ljspeech")[8]


@pytest.fixture(scope="session")
def source_file(source, tmp_path_factory):
    return source.save(tmp_path_factory.mktemp("source") / "talk.wav")


@pytest.fixture(scope="session")
def reply():
    """One sentence in the voice that nothing was fitted on."""
    return sentences("john")[1]


@pytest.fixture(scope="module")
def vendor_keys():
    with pytest.MonkeyPatch.context() as patch:
        for name, key in KEYS.items():
            patch.setenv(name, key)
        yield
