"""--metric comet through the real COMET in its own environment, beside COMET's own command."""

import json
import shutil
import subprocess
import sys

import pytest

from live_monitor import quality
from live_monitor.errors import ModelError
from live_monitor.inputs.entries import Annotations
from live_monitor.quality import comet_environment
from live_monitor.settings import Settings
from testkit.quality import measured, text_item
from tests.peers.conftest import PROGRAMS
from tests.quality.test_comet import TALK

ROWS = [
    ("Hoy llueve mucho en la ciudad y nadie sale.", "It rains a lot in town today", "It is pouring in town today."),
    ("¿Dónde está?", "Where is\nit", "Where is he?"),
    ("猫が好きです。", "I like dogs very much indeed", "I like cats."),
]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    comet_environment.create(sys.executable)
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([comet_environment.require(), PROGRAMS / "tiny_comet.py", folder], check=True)
    return folder


def item(source, output, reference, recording=None):
    return text_item(recording=recording, source_text=source, transcript=output, reference=reference)


@pytest.mark.parametrize("model", ["comet", "xcomet"])
def test_scores_are_those_of_comets_own_command(model, models, tmp_path, monkeypatch):
    checkpoint = models / model / "checkpoints" / "model.ckpt"
    for name, column in zip("str", zip(*ROWS, strict=True), strict=True):
        (tmp_path / name).write_text("".join(text.replace("\n", " ") + "\n" for text in column))
    command = [comet_environment.require().with_name("comet-score"), "-s", "s", "-t", "t", "-r", "r", "--gpus", "0"]
    subprocess.run([*command, "--model", checkpoint, "--to_json", "theirs.json"], cwd=tmp_path, check=True)
    rows = json.loads((tmp_path / "theirs.json").read_text())["t"]
    theirs = [row["COMET"] for row in rows]

    scored = [item(*row, tmp_path) for row in ROWS]
    results = measured(scored, metrics=["comet"], comet_model=str(checkpoint))
    print(model, theirs, [each.item.metrics["asr_comet"] for each in results])
    assert [each.item.metrics["asr_comet"] for each in results] == pytest.approx(theirs, abs=0.002)
    assert max(theirs) - min(theirs) > 0.01
    marked = [[error["text"] for error in each.item.details["asr_comet"]["groups"][0]["errors"]] for each in results]
    assert marked == [[error["text"] for error in row.get("errors", [])] for row in rows]
    assert any(marked) == (model == "xcomet")

    monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path / "no environment"))
    assert measured(scored, metrics=["comet"], comet_model=str(checkpoint)) == results


def test_a_talk_is_the_mean_of_its_groups(models):
    alone = [item("Uno. Dos.", "One and two.", "One. Two."), item("Cinco.", "Five.", "Five.")]
    talk, *parts = measured([TALK, *alone], metrics=["comet"], comet_model=str(models / "comet"))
    assert talk.item.metrics["asr_comet"] == pytest.approx(sum(each.item.metrics["asr_comet"] for each in parts) / 5)


def test_text_that_comet_has_no_room_for_is_never_scored_in_silence(models):
    scored = [
        item("sí " * 600, "yes", "yes"),
        item("sí", "yes " * 600, "yes"),
        item(*["no " * 200] * 3),
        item(*ROWS[0]),
    ]
    source, output, joined, fits = [
        each.item for each in measured(scored, metrics=["comet"], comet_model=str(models / "xcomet"))
    ]
    assert "longer than COMET can read" in source.not_measured["asr_comet"]
    assert "no room" in output.warnings[0] and "no room" in joined.warnings[0] and not fits.warnings


def test_the_model_is_tried_before_anything_is_played(models, tmp_path):
    annotations = [Annotations(reference="Good day.")]
    quality.check(Settings(metrics=["comet"], comet_model=str(models / "comet")), annotations)
    shutil.copytree(models / "comet", tmp_path / "torn")
    with (tmp_path / "torn" / "checkpoints" / "model.ckpt").open("r+b") as file:
        file.truncate(1000)
    with pytest.raises(ModelError, match=r"COMET failed on .*Error.*Check --comet-model"):
        quality.check(Settings(metrics=["comet"], comet_model=str(tmp_path / "torn")), annotations)
