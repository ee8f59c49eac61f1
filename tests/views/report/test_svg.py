"""The axes of the report's charts."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor.views.report.svg import Axes, around, between, percent
from tests.test_properties import seeded


@pytest.mark.parametrize(
    ("low", "high", "ticks"),
    [
        (0, 2.2, "0.0 0.5 1.0 1.5 2.0"),
        (-1.1, 3, "−1 0 1 2 3"),
        (13, 88, "20 40 60 80"),
        (0, 0.1, "0.00 0.02 0.04 0.06 0.08 0.10"),
    ],
)
def test_ticks_are_round(low, high, ticks):
    assert " ".join(between("", low, high).ticks.values()) == ticks


@seeded
@given(st.lists(st.floats(-1e5, 1e5), max_size=4))
def test_an_axis_holds_its_values_and_each_tick_reads_as_its_place(values):
    axis = around("", values)
    assert all(0 < axis.share(value) < 1 for value in values) and 2 <= len(axis.ticks) <= 7
    for value, name in axis.ticks.items():
        assert axis.share(float(name.replace("−", "-"))) == pytest.approx(axis.share(value), abs=0.02)


def test_a_value_lies_where_the_lines_of_its_ticks_cross():
    axes = Axes(between("x", 0, 3), percent("y"))
    labels = ElementTree.fromstring(axes.inline()).iter("text")
    texts = {each.text: [float(at) for at in re.findall(r"[\d.]+", each.get("transform"))] for each in labels}
    x, y = axes.place(2, 0.75)
    assert x == pytest.approx(texts["2.0"][0], abs=0.01) and x > texts["1.0"][0]
    assert y == pytest.approx(texts["75%"][1], abs=5) and y < texts["0%"][1]
