import csv
import json
import wave

import av
import numpy as np
import pytest
import yaml

from live_monitor import metrics, opened
from live_monitor.errors import InputError
from live_monitor.evidence import Word
from live_monitor.views.export import FORMATS, export
from live_monitor_replay import RecordingError
from testkit.command import live_monitor
from testkit.recordings import write_recording
from testkit.results import clip, result_of, talk, timed
from testkit.speech import RATE, Script, burst, silence, streamed

TEXT_FORMATS = ["simuleval", "csv", "srt", "vtt", "audacity", "folder"]


def exported(folder, to, *scored):
    return {path.name: path for path in export(result_of(scored), to, folder / to)}


def instances(files):
    return [json.loads(line) for line in files["instances.log"].read_text().splitlines()]


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def cues(path):
    """Each cue's start, end and text as FFmpeg reads them, with any styling that it found in braces."""
    with av.open(path) as file:
        packets = [packet for packet in file.demux() if packet.size]
        return [
            (packet.pts / 1000, (packet.pts + packet.duration) / 1000, packet.decode()[0].ass.decode().split(",", 8)[8])
            for packet in packets
        ]


def samples(path):
    with wave.open(str(path)) as file:
        pcm = np.frombuffer(file.readframes(file.getnframes()), "<i2")
        return pcm.reshape(-1, file.getnchannels()).T, file.getframerate()


@pytest.mark.parametrize("anchor", ["start", "end"])
def test_a_log_has_the_words_and_lengths_that_we_counted(tmp_path, anchor):
    spoken = clip("a", 1, "« Bonjour , dit-il à tous", "- Bonjour  !\nà tous , mes amis", signature={"anchor": anchor})
    first, silent = instances(exported(tmp_path, "simuleval", spoken, clip("b", said="", reference="rien")))
    assert (first["prediction"], first["reference"]) == ("«Bonjour, dit-il à tous", "-Bonjour! à tous, mes amis")
    assert first["delays"] == [ms + (200 if anchor == "end" else 0) for ms in (1000, 2500, 4000, 5500)]
    assert (first["source_length"], first["source"], silent["delays"], silent["index"]) == (6000, ["a.wav"], [], 1)


def test_a_log_of_talks_comes_with_their_sentences(tmp_path):
    files = exported(tmp_path, "simuleval", talk("2022.acl.1", [1, None], references=["one two", "three"]))
    assert yaml.safe_load(files["segments.yaml"].read_text())[1] == {
        "wav": "2022.acl.1.wav",
        "offset": 5,
        "duration": 4,
    }
    assert files["references.txt"].read_text() == "one two\nthree\n"


def test_a_log_that_cannot_give_our_laal_says_so(tmp_path, caplog):
    exported(tmp_path / "whole", "simuleval", clip("a", reference="one two"))
    assert not caplog.text
    exported(tmp_path / "cut", "simuleval", clip("a", metrics={"laal_s": 3.5}))
    assert "another LAAL for 1 of the items" in caplog.text and "no reference" in caplog.text
    with pytest.raises(InputError, match="needs latencies"):
        exported(tmp_path, "simuleval", clip("a", said=""))


def test_csv_has_items_sentences_and_words(tmp_path):
    scored = talk("t", [1, None, 2], references=["a b", "c", "d e"], metrics={"mine": -0.5})
    files = exported(tmp_path, "csv", scored, clip("mute", said=""))
    first, mute = rows(files["items.csv"])
    assert (float(first["long_yaal_s"]), first["mine"], mute["laal_s"], mute["mine"]) == (1.5, "-0.5", "", "")
    assert [(row["text"], row["lag_s"]) for row in rows(files["sentences.csv"])] == [
        ("a b", "1.0"),
        ("", ""),
        ("d e", "2.0"),
    ]
    words = [(row["text"], float(row["start_s"]), row["sentence"]) for row in rows(files["words.csv"])]
    assert words == [("a", 1, "0"), ("b", 3, "0"), ("d", 12, "2"), ("e", 14, "2")]
    assert list(exported(tmp_path / "less", "csv", clip("mute", said=""))) == ["items.csv"]


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@SUM(A1)", "\t=a", " =a"])
def test_no_text_in_csv_is_a_formula(tmp_path, text):
    files = exported(tmp_path, "csv", clip(text, said=text, reference='é, "b"\nc'))
    [item], [word] = rows(files["items.csv"]), rows(files["words.csv"])
    assert (item["id"], item["transcript"], word["text"]) == ("'" + text, "'" + text, "'" + text.strip())
    assert item["reference"] == 'é, "b"\nc'


@pytest.mark.parametrize("to", ["srt", "vtt"])
def test_cues_follow_sentences_and_pauses(tmp_path, to):
    words = [*timed("Hello there. How are", -0.1, 2), *timed("you", 3661.5, 1)]
    [path] = exported(tmp_path, to, clip("a", said="Hello there. How are you ?", words=words)).values()
    assert cues(path) == [(0, 0.9, "Hello there."), (0.9, 1.9, "How are"), (3661.5, 3662.5, "you ?")]


@pytest.mark.parametrize(
    ("said", "language", "width"),
    [(" ".join(f"word{n}" for n in range(60)), "en", 42), ("".join(f"你好，世界{n}" for n in range(20)), "zh", 20)],
)
def test_text_that_came_at_once_is_all_shown_in_short_lines(tmp_path, said, language, width):
    words = [Word(text=word.text, start_s=2, end_s=2, arrived_s=2) for word in timed(said, 0, 1, language)]
    scored = clip("a", said="", language=language, system_text=said, text_words=words)
    found = cues(exported(tmp_path, "srt", scored)["a.srt"])
    lines = [text.split("\\N") for _, _, text in found]
    assert {(start_s, end_s) for start_s, end_s, _ in found} == {(2, 3)}
    assert max(map(len, lines)) == 2 and max(len(line) for cue in lines for line in cue) <= width
    assert "".join(line for cue in lines for line in cue).replace(" ", "") == said.replace(" ", "")


@pytest.mark.parametrize("to", ["srt", "vtt"])
def test_subtitles_show_markup_as_text(tmp_path, to):
    [path] = exported(tmp_path, to, clip("a", said="<i>a</i> &amp; b\n\n1 --> 2\x1b", duration_s=1)).values()
    [(_, _, text)] = cues(path)
    assert text.replace("\u2060", "") == "<i>a</i> &amp; b 1 --> 2"
    assert path.read_text().count("-->") == 1


def test_audacity_has_a_label_for_each_word(tmp_path):
    files = exported(tmp_path, "audacity", clip("a", 1, "one\t,\ntwo"))
    assert files["a.txt"].read_text() == "1.000000\t1.200000\tone ,\n4.000000\t4.200000\ttwo\n"


@pytest.mark.parametrize("to", ["srt", "folder"])
def test_awkward_ids_neither_collide_nor_leave_the_folder(tmp_path, to):
    ids = ["../up", "/a/b", "a_b", "Talk", "talk", "..", "", "nul.1", "x" * 300, "x" * 301, "mon café 1.2"]
    files = exported(tmp_path, to, *(clip(id, source_name=None) for id in ids))
    assert len({name.lower() for name in files}) == len(ids)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set((tmp_path / to).glob("[!.]*"))
    assert any(name.startswith("mon café 1.2.") for name in files)


def test_a_folder_has_one_translation_for_each_source_name(tmp_path):
    files = exported(
        tmp_path,
        "folder",
        clip("1", said="", source_name="2022.acl.268.mp3"),
        clip("1-again", said="second try", source_id="1", source_name="2022.acl.268.mp3"),
        *(clip(f"part-{index}", said=f"part {index}", source_name="talk.wav") for index in (1, 2)),
    )
    texts = {name: path.read_text() for name, path in files.items()}
    assert texts == {"2022.acl.268.txt": "second try\n", "part-1.txt": "part 1\n", "part-2.txt": "part 2\n"}


def test_audio_is_stereo_as_heard_or_the_translation_as_received(tmp_path, source, reply):
    pcm = np.frombuffer(reply.pcm, "<i2")
    script = Script(((1.0, pcm[:8000].tobytes()), (1.1, pcm[8000:16000].tobytes()), (3.0, pcm[16000:].tobytes())))
    scored = clip("a", recording=write_recording(tmp_path / "a", source, script), source_name="news.mp3")
    (left, right), rate = samples(exported(tmp_path, "wav", scored)["a.wav"])
    assert rate == RATE and left.tobytes() == source.pcm.ljust(2 * len(left), b"\0")
    assert np.array_equal(right, np.concatenate([np.zeros(RATE), pcm[:16000], np.zeros(RATE), pcm[16000:]]))
    assert np.array_equal(samples(exported(tmp_path, "folder", scored)["news.wav"])[0], [pcm])


def test_stereo_keeps_the_higher_rate_and_follows_the_player(tmp_path, source, reply):
    fast = write_recording(tmp_path / "a", source, burst(reply, 2, rate=24_000), rate=24_000)
    (_, right), rate = samples(exported(tmp_path, "wav", clip("a", recording=fast))["a.wav"])
    assert rate == 24_000 and len(right) / rate == pytest.approx(2 + reply.duration_s, abs=0.02)

    padded = write_recording(tmp_path / "b", source, burst(silence(4) + reply, 1))
    both = (clip(player, recording=padded, signature={"playout": player}) for player in ("queue", "drain"))
    queue, drain = (samples(path)[0].shape[1] / RATE for path in exported(tmp_path, "wav", *both).values())
    assert queue - drain > 3


@pytest.mark.parametrize("to", TEXT_FORMATS)
def test_nothing_is_overwritten(tmp_path, to):
    result = result_of([clip("a"), clip("b")])
    *others, last = export(result, to, tmp_path)
    for path in others:
        path.unlink()
    last.write_text("mine")
    with pytest.raises(InputError, match="Nothing was written"):
        export(result, to, tmp_path)
    assert (list(tmp_path.iterdir()), last.read_text()) == ([last], "mine")


def test_a_failed_export_leaves_no_files(tmp_path, source, reply):
    good = clip("a", recording=write_recording(tmp_path / "a", source, streamed(reply)))
    with pytest.raises(InputError, match="b has no audio"):
        exported(tmp_path, "wav", good, clip("b"))
    with pytest.raises(RecordingError, match="cannot read"):
        exported(tmp_path, "wav", good, clip("b", recording=tmp_path / "gone"))
    assert not list(tmp_path.glob("wav/*"))
    with pytest.raises(InputError, match="is not a folder"):
        export(result_of([good]), "csv", tmp_path / "a" / "header.json")


def test_finished_translations_are_given_no_times(tmp_path):
    text = clip("a", said="", system_text="some text", text_words=timed("some text", 0, 0), timed=False)
    assert list(exported(tmp_path, "csv", text)) == ["items.csv"]
    with pytest.raises(InputError, match="have no times"):
        exported(tmp_path, "srt", text)
    with pytest.raises(InputError, match="never heard live"):
        exported(tmp_path, "wav", clip("a", recording=tmp_path, timed=False))


@pytest.mark.slow
def test_the_command_exports_a_real_recording(tmp_path, source, reply):
    run = write_recording(tmp_path / "run" / "a", source, burst(reply, 0.5), reference=reply.text).parent
    done = live_monitor("export", run, "--to", "simuleval", "-o", tmp_path / "out", "--asr", "tiny")
    assert (done.returncode, done.stdout) == (0, f"Wrote 3 files to {tmp_path / 'out'}\n")
    line = json.loads((tmp_path / "out" / "instances.log").read_text())
    laal_ms = metrics.laal(line["delays"], line["source_length"], len(line["reference"].split(" ")))
    with opened(run, asr="tiny") as result:
        assert laal_ms / 1000 == pytest.approx(result.summary.laal_s, abs=1e-5)
        assert all(export(result, to, tmp_path / to) for to in FORMATS)
