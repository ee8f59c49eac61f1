"""From a recording, and from a real call, to the diagnosis, the stages and the words for them."""

import asyncio
import json

import pytest
from playwright.sync_api import expect
from rich.console import Console

import live_monitor
from live_monitor.audio import from_pcm
from live_monitor.cli.systems.actor import Act, act_of
from live_monitor.comparison import anonymised, compare
from live_monitor.errors import InputError
from live_monitor.views.comparisons import markdown
from live_monitor.views.report import render, write_output
from live_monitor.views.terminal.summary import print_summary
from testkit.acting import Performance, talk_of
from testkit.browsers import browsers, opened
from testkit.command import served
from testkit.recordings import ns, write_recording
from testkit.speech import Clip, Script, sentences, streamed

CLIPS = sentences("ljspeech")[:4]
SOURCE = talk_of(CLIPS, (1.2, 1.6))


def scored(folder, script, **header):
    return live_monitor.score(write_recording(folder, SOURCE, script, **header), asr="tiny", source_lang="en")


def printed(result, **how):
    console = Console(record=True, width=200)
    print_summary(result, console, **how)
    return console.export_text()


def note(at_s, kind, detail=""):
    return {"type": "note", "at_ns": ns(at_s), "kind": kind, "detail": detail}


def each_sentence():
    words = iter(SOURCE.words)
    return [[next(words) for _ in clip.words] for clip in CLIPS]


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """After each sentence: a transcript at 0.3 s, an event with no text at 0.6 s, and all the audio at 1 s."""
    ends = [(words[-1][2], " ".join(text for text, _, _ in words)) for words in each_sentence()]
    events = [note(end_s + 0.3, "source_text", text) for end_s, text in ends]
    events += [note(end_s + 0.6, "stage <b>voice</b>") for end_s, _ in ends]
    script = Performance(SOURCE, Act(1, pause_s=0.8)).script
    return scored(tmp_path_factory.mktemp("waits") / "talk", script, events=events)


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Heard 2 s late, in chunks of 0.2 s. Captions lead by 0.4 s, and a growing transcript comes 0.5 s late."""
    captions = Script(tuple((start_s + 1.6, f"{text} ") for text, start_s, _ in SOURCE.words))
    events = [note(at / 10, "stage heartbeat") for at in range(250)]
    for words in each_sentence():
        texts = [text for text, _, _ in words]
        events += [note(word[1] + 0.5, "stage partial", " ".join(texts[: at + 1])) for at, word in enumerate(words)]
    return scored(tmp_path_factory.mktemp("steady") / "talk", streamed(SOURCE, 2, 0.2) + captions, events=events)


@pytest.mark.slow
def test_the_cause_follows_the_headline(waiting, steady):
    part_s = waiting.summary.diagnosis.parts.waits_for_pause_s
    assert f"{part_s:.1f} s of that is waiting for the speaker to pause." in printed(waiting).splitlines()[1]
    assert "s less if played 20% faster" in printed(waiting).splitlines()[2]
    assert printed(steady).splitlines()[1:3] == ["That is a steady delay.", ""]
    assert json.loads(waiting.to_json())["items"][0]["diagnosis"]["cause"] == "waits_for_pause"


@pytest.mark.slow
def test_stages_are_timed_by_their_words_or_by_their_order(waiting, steady):
    to_end_s = sum(words[-1][2] - start_s for words in each_sentence() for _, start_s, _ in words) / len(SOURCE.words)
    found = {each.name: each.after_s - to_end_s for each in waiting.summary.stages}
    assert found == pytest.approx({"transcript": 0.3, "<b>voice</b>": 0.6, "audio": 1}, abs=0.15)
    found = {each.name: each.after_s for each in steady.summary.stages}
    assert found == pytest.approx({"partial": 0.5, "translated text": 1.6, "audio": 1.9, "heartbeat": None}, abs=0.06)
    assert not any(each.summary.stages or each.items[0].stages for each in anonymised([waiting, steady]))


@pytest.mark.slow
def test_the_captions_lead_is_one_figure_whatever_the_chunks(steady):
    summary = steady.summary
    [text] = (each for each in summary.stages if each.name == "translated text")
    assert summary.lag_caption_to_audio_s == pytest.approx(0.4, abs=0.05)
    assert summary.diagnosis.mean_lag_s - text.after_s == pytest.approx(summary.lag_caption_to_audio_s, abs=1e-5)


@pytest.mark.slow
def test_compare_says_which_part_changed(waiting, steady):
    comparison = compare([steady, waiting], ["old", "new"])
    assert comparison.parts[1].part == "waits_for_pause_s"
    assert comparison.parts[1].changes_s["steady_s"] == pytest.approx(-0.9, abs=0.2)
    assert "What changed from old to new: waiting for the speaker to pause, 0.0 s and then " in markdown(comparison)
    assert compare([steady, steady], ["old", "new"]).parts[1].part is None


@pytest.mark.slow
def test_the_report_draws_the_parts_and_the_stages_to_one_scale(waiting, steady, tmp_path):
    write_output(path := tmp_path / "report.html", render([waiting, steady], ["waits", "steady"], 0))
    with browsers() as browser, opened(browser("chromium"), path) as page:
        first = page.locator("#breakdown .line").first
        expect(first.locator("dt")).to_have_text(["transcript", "<b>voice</b>", "audio", "heard"])
        widths = [each.bounding_box()["width"] for each in page.locator(".lag-parts .part-steady").all()]
    parts_s = [each.summary.diagnosis.parts.steady_s for each in (waiting, steady)]
    assert widths[0] / widths[1] == pytest.approx(parts_s[0] / parts_s[1], rel=0.02)


@pytest.mark.slow
def test_slow_computing_is_not_longer_speech_and_its_stalls_have_one_count(tmp_path):
    performance = Performance(SOURCE, Act(0.5, slowness=1.3, step_s=0.4))
    [item] = scored(tmp_path / "call", performance.script).items
    assert (item.diagnosis.cause, item.metrics.length_ratio) == ("falls_behind", pytest.approx(1, abs=0.06))
    assert [each.values["count"] for each in item.findings if each.code == "stalls"] == [item.metrics.stall_count]
    heard = streamed(Clip(from_pcm(performance.heard_pcm)), chunk_s=1)
    assert scored(tmp_path / "file", heard, system={"adapter": "stereo file"}).summary.diagnosis.cause == "falls_behind"


@pytest.mark.slow
def test_the_echo_acts_in_real_time(tmp_path):
    source = talk_of(CLIPS[:1]).save(tmp_path / "talk.wav")
    with served("echo", "--delay-s", 0.6, "--act", "waits_for_pause", "--act", "network=0.4") as url:
        result = asyncio.run(live_monitor.measure(url, source, output=tmp_path / "run", asr="tiny", quiet_s=2.5))
    found = result.summary.diagnosis
    assert (found.cause, found.parts.network_s) == ("waits_for_pause", pytest.approx(0.45, abs=0.06))


@pytest.mark.parametrize("cause", ["slow", "network=fast", "falls_behind=0.5", "speaks_longer=nan"])
def test_what_the_echo_cannot_act_is_refused(cause):
    with pytest.raises(InputError, match="--act"):
        act_of(1, [cause])
