"""The tables of docs/watching.md, against the code that they describe."""

import re
from pathlib import Path
from typing import get_args

from live_monitor.watching.prometheus import Exporter
from live_monitor.watching.watch_events import AlertKind, Event

PAGE = (Path(__file__).parents[2] / "docs/watching.md").read_text(encoding="utf-8")


def table(heading):
    """For each row, the names in its first cell and in its second."""
    rows = PAGE.partition(f"\n| {heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    return [[re.findall("`(.*?)`", cell) for cell in row.split("|")[1:3]] for row in rows]


def test_every_alert_is_listed():
    assert {name for [name], _ in table("Alert")} == set(get_args(AlertKind))


def test_every_event_is_listed_with_its_fields():
    assert {name: set(fields) for [name], fields in table("`type`")} == {
        kind.model_fields["type"].default: kind.model_fields.keys() - Event.model_fields.keys()
        for kind in Event.__subclasses__()
    }


def test_the_metrics_that_are_listed_exist():
    served = {family.name + "_total" * (family.type == "counter") for family in Exporter([]).registry.collect()}
    listed = {f"live_monitor_{name}" for names, _ in table("Name") for name in names}
    assert listed and listed <= served
