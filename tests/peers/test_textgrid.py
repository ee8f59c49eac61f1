"""Praat itself, praatio and tgt read `export --to textgrid` alike."""

import json
import subprocess

import pytest

import live_monitor
from testkit.command import program
from testkit.results import result_of
from testkit.textgrids import CASES
from tests.peers.conftest import PROGRAMS


@pytest.mark.parametrize("case", CASES)
def test_each_reader_finds_every_word_and_link(case, tmp_path):
    scored, expected = CASES[case]
    [path] = live_monitor.export(result_of([scored]), tmp_path, to="textgrid")
    found = json.loads(subprocess.check_output([program("praat", "python"), PROGRAMS / "textgrid_readers.py", path]))
    assert found == dict.fromkeys(["by_praat", "by_praatio", "by_tgt"], expected)
