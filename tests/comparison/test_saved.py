import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import live_monitor
from live_monitor.comparison import compare
from live_monitor.comparison.naming import run_names
from live_monitor.errors import InputError
from live_monitor.running.saved import read_result, saved_result
from testkit.results import result_of, simulated, talk
from testkit.talks import ENGLISH, INVENTION, late, said_at, write_log
from tests.comparison.runs import TEXT, steady
from tests.fuzz.damage import swept

FIRST_RESULT = Path(__file__).parent.parent / "data/format-1/result.json"


def read_back(result, folder):
    (folder / "saved.json").write_text(result.to_json())
    return read_result(folder / "saved.json")


def test_a_saved_result_compares_as_the_run_did(tmp_path):
    runs = [simulated(8, 1), steady(2, reference=TEXT, odd=[3]), result_of([talk("t", [1, None, *[2] * 20])])]
    for run in runs:
        saved = read_back(run, tmp_path)
        assert saved.summary.model_dump(exclude={"not_measured"}) == run.summary.model_dump(exclude={"not_measured"})
        assert [each.pairs["asr"] for each in saved.scored] == [each.pairs["asr"] for each in run.scored]
    assert compare([runs[2], saved], "ab").metrics["asr_chrf"].differences[1].high == 0


def test_a_talks_invented_and_dropped_sentences_still_cost_what_they_did(tmp_path):
    run = live_monitor.score(**write_log(tmp_path, said_at(late(["", *ENGLISH[1:]]) | {26.5: INVENTION}), ENGLISH))
    saved = read_back(run, tmp_path)
    assert run.items[0].invented and saved.scored[0].pairs == run.scored[0].pairs
    assert not compare([run, saved], "ab").warnings


def test_the_first_releases_result_is_read_with_no_model_and_no_download(tmp_path):
    script = (
        "import sys; from live_monitor.cli.app import app; app(sys.argv[1:], standalone_mode=False);"
        "assert not {'ctranslate2', 'onnxruntime', 'torch'} & set(sys.modules)"
    )
    empty = dict.fromkeys(["HOME", "HF_HOME", "LIVE_MONITOR_CACHE"], str(tmp_path)) | {"HF_HUB_OFFLINE": "1"}
    arguments = [sys.executable, "-c", script, "compare", FIRST_RESULT, FIRST_RESULT, "--json"]
    found = json.loads(subprocess.check_output(arguments, env=os.environ | empty))
    assert [found["metrics"][name]["values"][0]["value"] for name in ("laal_s", "asr_bleu")] == [0.441426, 100]


def test_a_score_that_another_normaliser_gave_is_said_to_have_moved(tmp_path, caplog):
    run = steady(2, reference=TEXT)
    older = run.model_copy(update={"summary": run.summary.model_copy(update={"asr_bleu": 90.0})})
    assert (
        read_back(older, tmp_path).summary.asr_bleu == 100 and "saved as 90.0. It is compared as 100.0" in caplog.text
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_result_reads_the_same_as_any_shell_saves_it(tmp_path, encoding):
    run = steady(2, 2, said="a prediction of delays")
    (path := tmp_path / "out.txt").write_text(run.to_json() + "\n", encoding=encoding, newline="\r\n")
    assert saved_result(path) == path and read_result(path).items == run.items


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "line 1: this is not whole JSON"),
        (lambda text: text[:900], "not whole JSON"),
        (lambda text: "Downloading\n" + text, "all that `--json` printed and nothing else"),
        (lambda text: '{"format": 1, "runs": []}', "is not the result of a run"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "a later live-monitor"),
        (lambda text: text.replace('"laal_s": 2.0', '"laal_s": NaN'), "a number"),
        (lambda text: text.replace('"ended_by": "quiet"', '"ended_by": 3'), "damaged at items.0.ended_by"),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, change, message):
    (path := tmp_path / "a.json").write_text(change(steady(2, 1).to_json()))
    with pytest.raises(InputError, match=message):
        read_result(saved_result(path))


def test_a_damaged_result_is_compared_or_refused(tmp_path):
    run, refused = steady(2, 1, "one", "one"), 0
    for data in random.Random(0).sample(list(swept(json.loads(FIRST_RESULT.read_bytes()))), 50):
        (path := tmp_path / "a.json").write_bytes(data)
        try:
            saved = read_result(path)
        except InputError:
            refused += 1
        else:
            assert json.loads(compare([saved, saved, run], "abc").to_json())["runs"][0]["items"] == 1
    assert 10 < refused < 50


def test_scoring_options_are_refused_for_saved_results_or_said_not_to_apply(command, save, tmp_path, caplog):
    arguments = write_log(tmp_path, said_at(late(ENGLISH)), ENGLISH)
    save({"old": live_monitor.score(arguments["path"])})
    with pytest.raises(InputError, match="--asr, --metric cannot apply to saved results"):
        command("old", "old/result.json", "--asr", "tiny", "--metric", "comet")
    assert command("old", "instances.log", "--elapsed")[1].startswith("old was ahead of instances.log by 0.")
    assert "--elapsed cannot apply to old" in caplog.text


def test_a_result_is_called_after_its_folder():
    assert run_names(["runs/a/result.json", "runs/b", "old.json"]) == ["a", "b", "old.json"]


def test_text_that_was_saved_with_decomposed_accents_is_compared_as_composed(tmp_path):
    text = "Wir müssen früh über die Brücke"
    log = {"prediction": text, "reference": text, "delays": [900] * 6, "source_length": 2000}
    (tmp_path / "instances.log").write_text(json.dumps(log))
    saved = json.loads(live_monitor.score(tmp_path, lang="de").to_json())
    saved["items"][0]["system_text"] = text.replace("ü", "u\u0308", 2)
    saved["items"][0]["reference"] = text.replace("ü", "u\u0308")
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    again = read_result(tmp_path / "saved.json")
    assert again.summary.text_bleu == 100 and "|norm:nfc|" in again.signature and again.signature == saved["signature"]
