"""What raters get: clips that are equally loud and alike in form, and nothing that says whose they are."""

import io
import re
import wave

import av
import numpy as np
import pytest

from live_monitor.audio import from_pcm, resample, wav_bytes
from live_monitor.errors import InputError
from live_monitor.evidence import Word
from live_monitor.opinion.making import at_loudness, loudness_lufs, make, output_wav, renditions_at
from testkit.results import clip, result_of
from testkit.speech import RATE, hiss, sentences, silence, tone
from tests.opinion.runs import SPEECH_S, item, owners, run, said


def samples_of(wav):
    with wave.open(io.BytesIO(wav)) as file:
        return from_pcm(file.readframes(file.getnframes()))


def ffmpeg_lufs(samples):
    """From FFmpeg's ebur128 filter, which gives its figure only in its log."""
    frame = av.AudioFrame.from_ndarray(resample(samples, RATE, 48_000)[np.newaxis], format="flt", layout="mono")
    frame.sample_rate, frame.pts = 48_000, 0
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as log:
            graph = av.filter.Graph()
            source = graph.add("abuffer", "sample_rate=48000:sample_fmt=flt:channel_layout=mono")
            graph.link_nodes(source, graph.add("ebur128"), graph.add("abuffersink")).configure()
            graph.push(frame)
            with pytest.raises(BlockingIOError):
                while True:
                    graph.pull()
    finally:
        av.logging.set_level(level)
    return float(re.findall(r"I: *(\S+) LUFS", "".join(message for _, _, message in log))[-1])


def test_a_full_scale_tone_has_the_loudness_that_the_standard_states():
    assert loudness_lufs(tone(3, hz=997, level=1).audio, RATE) == pytest.approx(-3.01, abs=0.01)


@pytest.mark.parametrize(
    "sound",
    [
        lambda: sentences("john")[1],
        lambda: sentences("ljspeech")[2] + silence(3) + hiss(3, db=-50),
        lambda: tone(2, hz=50),
        lambda: tone(2, hz=5000),
    ],
    ids=["speech", "gated", "low", "high"],
)
def test_loudness_is_that_of_ffmpeg(sound):
    assert loudness_lufs(sound().audio, RATE) == pytest.approx(ffmpeg_lufs(sound().audio), abs=0.15)


def test_silence_has_no_loudness_and_is_not_amplified():
    assert at_loudness(silence(1).audio, RATE, -26) is None


def test_every_clip_is_equally_loud(made):
    assert len(made.audio) == 6 * 4
    assert [ffmpeg_lufs(samples_of(wav)) for wav in made.audio.values()] == pytest.approx([-26] * 24, abs=0.25)


def test_nothing_that_raters_get_tells_the_runs_or_the_check_apart(made, runs, human):
    whose = owners(made.design, runs)
    assert sorted(whose.values()) == ["acme"] * 6 + ["human"] * 6 + ["zenith"] * 6
    for wav in made.audio.values():
        samples = samples_of(wav)
        assert wav == wav_bytes(wav[44:], RATE)
        assert not samples[:2400].any() and not samples[-2400:].any()
        assert 0.15 <= np.argmax(abs(samples) > 0.01) / RATE < 0.45
    assert len({len(made.audio[clip]) for clip, name in whose.items() if name != "human"}) == 1
    assert len({tuple(whose[clip] for clip in trial.clips) for trial in made.design.trials}) > 2

    page = made.page()
    assert not re.search("acme|zenith|talk-|human|rendition|24000", page, re.IGNORECASE)
    assert {page.count(clip) for clip in whose} == {1}
    backwards = make(list(runs.values())[::-1], ["x", "y"], human, 20, 0)
    assert (backwards.page(), list(backwards.audio.items())) == (page, list(made.audio.items()))


def test_the_seed_draws_the_items(runs):
    def sources(seed):
        test = make([runs["acme"]], ["acme"], {}, 2, seed)
        return frozenset(test.audio[trial.item] for trial in test.design.trials)

    assert len(sources(0)) == 2
    assert sources(0) == sources(0) != sources(1)


def test_a_greeting_is_not_heard_and_a_pause_is(tmp_path):
    first, greeting, last = said("john", 0), tone(0.5), said("john", 1)
    named = [Word(text="Acme here", start_s=1 + SPEECH_S, end_s=1.5 + SPEECH_S, arrived_s=1)]
    heard = samples_of(output_wav(item(tmp_path / "a", 0, first + greeting + last, announcements=named)))
    assert len(heard) / RATE == pytest.approx(2 * SPEECH_S + 0.5 + 0.5)
    assert not heard[round((0.26 + SPEECH_S) * RATE) : round((0.74 + SPEECH_S) * RATE)].any()


def test_failed_items_are_not_played_and_the_organiser_is_told(tmp_path, human):
    test = make([run(tmp_path / "a", 3, failing=[0, 1]), run(tmp_path / "b", 4, 0.8, failing=[0])], "ab", human, 9, 0)
    assert sorted(len(trial.clips) for trial in test.design.trials) == [0, 2, 3]
    assert [warning.partition(".")[0] for warning in test.warnings] == [
        "the test leaves out 1 item that some run lacks",
        "a failed 2 of the 3 items",
        "b failed 1 of the 3 items",
    ]


def test_runs_that_cannot_be_listened_to_are_refused(tmp_path):
    def one(name, **others):
        return result_of([item(tmp_path / name / others.pop("talk", "talk"), 0, said("john", 0), **others)])

    good = one("good")
    for message, results in {
        "b has text and no speech": [good, result_of([clip("talk")])],
        "no item is in all the runs": [good, one("other", talk="another")],
        "over 60 s": [good, one("long", source_duration_s=61)],
        "differs in length": [good, one("longer", source_duration_s=3)],
        "no run has speech in the source": [one("mute", source_speech=[])],
        "every run failed": [run(tmp_path / "failed", 1, failing=[0])],
    }.items():
        with pytest.raises(InputError, match=message):
            make(results, "ab"[: len(results)], {}, 20, 0)


def test_renditions_come_from_a_run_a_test_set_or_the_option(tmp_path):
    person = said("john", 3).save(tmp_path / "person.wav")
    item(tmp_path / "run/talk", 0, said("john", 0))
    assert renditions_at(tmp_path / "run", {}) == {}
    assert renditions_at(tmp_path / "run", {"ref_audio": person})["talk"].path == person
    own = said("john", 4).save(tmp_path / "run/talk/reference.wav")
    assert renditions_at(tmp_path / "run", {})["talk"].path == own

    (tmp_path / "finished").mkdir()
    for folder in (tmp_path, tmp_path / "finished"):
        said("ljspeech", 0).save(folder / "talk.wav")
    (tmp_path / "set.csv").write_text("id,audio,reference_audio\nfirst,talk.wav,person.wav\n")
    assert renditions_at(tmp_path / "finished", {"test_set": tmp_path / "set.csv"})["first"].path == person


def test_the_command_writes_the_page_and_its_audio_and_nothing_else(tmp_path, command, made, capsys):
    command(tmp_path)
    written = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert written == {"index.html": made.page().encode()} | {f"audio/{id}.wav": wav for id, wav in made.audio.items()}
    assert "6 items and 18 clips, about 3 minutes for a rater" in capsys.readouterr().out
    with pytest.raises(InputError, match="is not empty"):
        command(tmp_path)
    with pytest.raises(InputError, match="at most 100 runs and 200 items"):
        command(tmp_path / "new", items=201)
