"""Runs of many items: failures, repeats, resuming, budgets, and other tools' results."""

import asyncio
import itertools
import json
import os
import random
import shutil
import subprocess
import threading
from string import ascii_lowercase
from xml.etree import ElementTree

import pytest

import live_monitor
from live_monitor import InputError
from testkit.command import LIVE_MONITOR
from testkit.command import live_monitor as command
from testkit.recordings import write_recording
from testkit.servers import Scripted, serving
from testkit.speech import Script, burst, sentences, silence

pytestmark = pytest.mark.slow

QUICK = {"asr": "tiny", "live_asr": "none", "quiet_s": 1}
FLAGS = ["--asr", "tiny", "--live-asr", "none", "--quiet-s", "1"]


REPLY = sentences("john")[12]


class Talkative:
    """Answers each call alike. It drops the calls numbered in `failing`, and holds that in `held`."""

    def __init__(self, failing=(), held=None):
        self.failing, self.held, self.calls, self.open, self.most_open = failing, held, 0, 0, 0
        self.holding = threading.Event()

    async def __call__(self, connection):
        self.calls, self.open = self.calls + 1, self.open + 1
        number, self.most_open = self.calls, max(self.most_open, self.open)
        try:
            if number in self.failing:
                return connection.transport.abort()
            if number == self.held:
                self.holding.set()
                return await connection.wait_closed()
            await Scripted(burst(REPLY, 0.1), then=hang_up)(connection)
        finally:
            self.open -= 1


async def hang_up(connection):
    await asyncio.sleep(1)
    await connection.close()


def manifest(folder, ids):
    silence(0.3).save(folder / "clip.wav")
    rows = [json.dumps({"id": name, "audio": "clip.wav", "reference": REPLY.text}) for name in ids]
    (folder / "set.jsonl").write_text("\n".join(rows))
    return folder / "set.jsonl"


def measure(url, source, **arguments):
    return asyncio.run(live_monitor.measure(url, source, output=source.parent / "run", **QUICK | arguments))


def test_a_finished_recording_and_the_result_are_synced_whole(tmp_path, monkeypatch):
    def note(descriptor):
        status = os.fstat(descriptor)
        sizes[status.st_ino] = status.st_size

    sizes, run = {}, tmp_path / "run"
    monkeypatch.setattr(os, "fsync", note)
    with serving(Talkative()) as url:
        measure(url, manifest(tmp_path, "a"), word_lag=False)
    files = [run / "result.json", *(run / "a").glob("*.*")]
    assert len(files) == 5 and all(sizes.get(path.stat().st_ino) == path.stat().st_size for path in files)
    assert os.name == "nt" or {run.stat().st_ino, (run / "a").stat().st_ino} <= sizes.keys()


def test_a_failed_item_does_not_end_the_run_and_resuming_plays_it_alone(tmp_path):
    source = manifest(tmp_path, "abc")
    with serving(system := Talkative(failing=[2])) as url:
        first = measure(url, source)
        assert [item.ended_by for item in first.items] == ["system", "error", "system"]
        assert (first.exit_status, first.summary.scored) == (3, 2)
        for changed, cause in [({"frame_ms": 40}, "pacing.frame_ms was 20"), ({"limit": 2}, "not among")]:
            with pytest.raises(InputError, match=cause):
                measure(url, source, resume=True, **changed)
        with pytest.raises(InputError, match="--resume"):
            measure(url, source)
        second = measure(url, source, resume=True)
    assert (system.calls, second.exit_status, second.summary.asr_bleu) == (4, 0, pytest.approx(100))
    assert (second.items[0], second.items[2]) == (first.items[0], first.items[2])
    assert live_monitor.score(tmp_path / "run/failed.attempts/b.1").items[0].ended_by == "error"
    assert live_monitor.score(tmp_path / "run").to_json() == second.to_json()


def test_after_a_kill_only_the_item_that_was_cut_off_is_played_twice(tmp_path):
    with serving(system := Talkative(held=2)) as url:
        arguments = ["run", url, manifest(tmp_path, "abc"), "-o", tmp_path / "run", *FLAGS]
        with subprocess.Popen([LIVE_MONITOR, *arguments], stdout=subprocess.DEVNULL) as run:
            assert system.holding.wait(120)
            run.kill()
        done = command(*arguments, "--resume", "--json")
    assert done.returncode == 0, done.stderr
    assert ([item["id"] for item in json.loads(done.stdout)["items"]], system.calls) == (["a", "b", "c"], 4)


def test_awkward_ids_repeated_in_parallel_stay_apart_and_inside_the_run(tmp_path):
    source = manifest(tmp_path, ["../a", "a", "A", "a", "left out"])
    with serving(system := Talkative()) as url:
        result = measure(url, source, limit=4, repeat=2, parallel=4)
    assert len({item.id for item in result.items}) == system.calls == len(list(tmp_path.glob("run/*/header.json"))) == 8
    assert len({item.source_id for item in result.items}) == 4 and 1 < system.most_open <= 5
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.wav", "run", "set.jsonl"]


@pytest.mark.parametrize(
    ("budgets", "status"),
    [(["laal_s<3", "text_bleu>50"], 0), (["laal_s<3", "laal_s>1"], 1), (["end_offset_s<100"], 1), (["lall_s<3"], 2)],
)
def test_budgets_set_the_exit_status_and_a_null_figure_meets_none(tmp_path, source, budgets, status):
    text = "one two three four"
    recording = write_recording(tmp_path / "a", source, Script(((0.9, text),)), reference=text)
    options = itertools.chain(*(["--budget", each] for each in budgets))
    done = command("score", recording, *options, "--junit", tmp_path / "out.xml")
    assert done.returncode == status, done.stderr
    if status == 2:
        assert "Did you mean laal_s?" in done.stderr
    else:
        suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite[@name='budgets']")
        assert ([case.get("name") for case in suite.iter("testcase")], suite.get("failures")) == (budgets, str(status))


def test_an_unknown_budget_is_refused_before_playing(tmp_path):
    with serving(system := Talkative()) as url, pytest.raises(InputError, match="unknown metric"):
        measure(url, manifest(tmp_path, "a"), budgets=["speed<1"])
    assert system.calls == 0


def test_a_speech_log_gives_the_figures_of_the_same_call_recorded(tmp_path, source, reply):
    (tmp_path / "wavs").mkdir()
    reply.save(tmp_path / "wavs/0_pred.wav")
    length_ms = 1000 * reply.duration_s
    line = {"index": 0, "prediction": "/gone/0_pred.wav", "delays": [1200], "durations": [length_ms]}
    line |= {"intervals": [[1200, length_ms]], "prediction_offset": 1200, "prediction_length": reply.duration_s}
    line |= {"source": str(source.save(tmp_path / "a.wav")), "source_length": 1000 * source.duration_s}
    (tmp_path / "instances.log").write_text(json.dumps(line | {"reference": reply.text}))
    recording = write_recording(tmp_path / "a", source, burst(reply, 1.2), reference=reply.text)
    logged, recorded = (
        live_monitor.score(path, asr="base").summary for path in (tmp_path / "instances.log", recording)
    )
    for name in ("laal_s", "end_offset_s", "asr_bleu"):
        assert logged[name] == pytest.approx(recorded[name], abs=0.005)


def test_finished_translations_have_quality_and_no_latency(tmp_path, source):
    (tmp_path / "out").mkdir()
    replies = dict(zip("abc", sentences("john"), strict=False))
    rows = [f"{source.save(tmp_path / f'{name}.wav').name},{reply.text}\n" for name, reply in replies.items()]
    (tmp_path / "set.csv").write_text("audio,reference\n" + "".join(rows))
    for name in "ac":
        replies[name].save(tmp_path / f"out/{name}.wav")
    result = live_monitor.score(tmp_path / "out", test_set=tmp_path / "set.csv", asr="base")
    assert [bool(item.transcript) for item in result.items] == [True, False, True]
    assert 40 < result.summary.asr_bleu < 75
    assert (result.summary.laal_s, result.summary.end_offset_s, result.summary.start_offset_s) == (None, None, None)


def test_a_run_that_was_stopped_between_items_does_not_score_as_whole(tmp_path):
    with serving(Talkative()) as url:
        measure(url, manifest(tmp_path, "ab"))
    assert live_monitor.score(tmp_path / "run").exit_status == 0
    shutil.rmtree(tmp_path / "run/b")
    result = live_monitor.score(tmp_path / "run")
    assert (result.unplayed, result.exit_status) == (1, 3)


def test_a_file_that_the_end_of_a_watch_cut_short_flatters_no_figure(tmp_path):
    words = Script(tuple((2 + at / 2, "word ") for at in range(60)))
    write_recording(tmp_path / "1-a", silence(30), words, source_id="a", index=1)
    write_recording(tmp_path / "2-a", silence(30), words, source_id="a", index=2, ended_by="user", ended_s=8)
    whole, [cut] = live_monitor.score(tmp_path), live_monitor.score(tmp_path / "2-a").items
    assert ([item.id for item in whole.items], whole.summary.laal_s) == (["1-a"], 2)
    assert 1 < cut.metrics.laal_s < 2 and "watch was stopped" in cut.warnings[0]


def test_lines_of_references_are_refused_once_the_order_of_the_sources_is_lost(tmp_path):
    (references := tmp_path / "references.txt").write_text("of a\nof b\n")
    for index, name in enumerate("aba", 1):
        write_recording(tmp_path / f"watch/{index}-{name}", silence(1), Script(), source_id=name, index=index)
    items = live_monitor.score(tmp_path / "watch", ref_file=references).items
    assert [item.reference for item in items] == ["of a", "of b", "of a"]
    shutil.rmtree(tmp_path / "watch/1-a")
    with pytest.raises(InputError, match="which line is for which source"):
        live_monitor.score(tmp_path / "watch", ref_file=references)


@pytest.mark.parametrize("half", [slice(150), slice(150, None)])
def test_half_a_finished_translation_of_a_long_talk_covers_half(tmp_path, half):
    chance = random.Random(1)
    texts = [" ".join("".join(chance.choices(ascii_lowercase, k=6)) for _ in range(6)) + "." for _ in range(300)]
    (tmp_path / "references.txt").write_text("\n".join(texts))
    (tmp_path / "talk.yaml").write_text(
        json.dumps([{"wav": "talk.wav", "offset": 2 * at, "duration": 2} for at in range(300)])
    )
    (tmp_path / "out").mkdir()
    (tmp_path / "out/talk.txt").write_text(" ".join(texts[half]))
    given = {"segments": tmp_path / "talk.yaml", "ref_file": tmp_path / "references.txt"}
    result = live_monitor.score(tmp_path / "out", test_set=silence(600).save(tmp_path / "talk.wav"), **given)
    assert result.summary.coverage == 0.5


@pytest.mark.parametrize("arguments", [["x" * 300], [".", "--junit", "/"]])
def test_a_path_that_cannot_be_used_is_bad_input(arguments):
    done = command("score", *arguments)
    # From Python 3.14, a name that is too long simply does not exist.
    assert done.returncode == 2 and (done.stderr.startswith("error: cannot") or "x does not exist" in done.stderr)


def test_a_run_made_before_a_setting_existed_can_be_resumed(tmp_path, source_file, reply):
    with serving(Scripted(burst(reply, 0.2))) as url:
        arguments = {"output": tmp_path / "run", "asr": "tiny", "live_asr": "none", "quiet_s": 1}
        arguments["ref_file"] = tmp_path / "ref.txt"
        arguments["ref_file"].write_text(reply.text.replace(" ", "\n", 1))
        asyncio.run(live_monitor.measure(url, source_file, **arguments))
        [path] = (tmp_path / "run").glob("*/header.json")
        header = json.loads(path.read_text())
        del header["settings"]["word_lag"], header["settings"]["link_model"]
        header["reference"] = reply.text  # its lines were once joined
        path.write_text(json.dumps(header))
        assert asyncio.run(live_monitor.measure(url, source_file, resume=True, **arguments)).exit_status == 0
