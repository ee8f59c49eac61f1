"""The lists in the pages about systems and networks are those of the code."""

import re
from pathlib import Path

from live_monitor_adapters import registry
from live_monitor_adapters.transports import network
from tests.adapters.test_vendors import chosen

DOCS = Path(__file__).parents[2] / "docs"


def first_column(heading):
    """The names in the tables under a heading of systems.md."""
    section = (DOCS / "systems.md").read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    return set(re.findall("`(.*?)`", "".join(re.findall(r"^\|(.*?)\|", section, re.M))))


def test_adapters():
    assert first_column("Adapters") == {
        name for name, entry in registry.available().items() if entry.module.startswith("live_monitor_adapters.")
    }


def test_placeholders():
    adapter = chosen("json")
    names = {*adapter.placeholders(), *(name for each in adapter.own_placeholders.values() for name in each)}
    assert first_column("Placeholders") == {f"${{{name}}}" for name in names}


def test_networks():
    [presets] = re.findall("The presets (.*?) are", (DOCS / "networks.md").read_text())
    assert re.findall("`(.*?)`", presets) == list(network.NAMED)
