"""Axes, and pictures as other programs read them."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor.views.plots import pdf
from live_monitor.views.plots.axes import Axes, around, between, percent
from live_monitor.views.plots.shapes import Line, Text, mark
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
    axes = Axes(between("x", 0, 3), percent("y"), (300, 200), 10)
    texts = {each.text: each.at for each in axes.background("", "", "") if isinstance(each, Text)}
    x, y = axes.place(2, 0.75)
    assert x == texts["2.0"][0] > texts["1.0"][0] and y == pytest.approx(texts["75%"][1], abs=4) and y < texts["0%"][1]


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs poppler-utils")
def test_poppler_finds_a_pdfs_text_font_and_marks():
    def read(*command):
        done = subprocess.run(command, input=file, capture_output=True, check=True)
        assert not done.stderr
        return done.stdout

    name = "Łódź) \\ Жук λ <5%>"
    shapes = [
        *mark((10, 10), 0, "#ff0000", 5),
        *mark((30, 10), 1, "#0000ff", 5, inside="#00ff00"),
        Line([(50, 0), (50, 20)], "#000000", 4, opacity=0.5),
        Text((60, 40), name, "#000000", 10, "middle"),
    ]
    file = pdf.pdf(shapes, (120, 50), "us")
    assert read("pdftotext", "-", "-").decode().strip() == name
    assert read("pdffonts", "-").splitlines()[2].split()[1:5] == [b"CID", b"TrueType", b"Identity-H", b"yes"]
    pixels = np.frombuffer(read("pdftoppm", "-r", "72", "-")[-50 * 120 * 3 :], np.uint8).reshape(50, 120, 3)
    assert pixels[10, [10, 30, 50]] == pytest.approx(np.array([[255, 0, 0], [0, 255, 0], [127] * 3]), abs=2)
    inked = np.flatnonzero(pixels[30:].min(axis=(0, 2)) < 200)
    assert (inked[0] + inked[-1]) / 2 == pytest.approx(60, abs=2)


def test_letters_that_the_font_lacks_are_known():
    assert pdf.can_show("Vie\u0323\u0302t − Ελλάδα") and not pdf.can_show("a 日本")
