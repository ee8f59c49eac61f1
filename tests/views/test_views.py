"""The live view, from snapshots and on a real terminal."""

import json
import shutil
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

import live_monitor
from live_monitor import metrics
from testkit.command import LIVE_MONITOR, with_live_view
from testkit.command import live_monitor as command
from testkit.recordings import write_recording
from testkit.servers import Scripted, serving
from testkit.showing import drawn
from testkit.speech import Script, sentences, silence, streamed

pytestmark = pytest.mark.slow

HOSTILE = "[/bold][red]x\x1b]0;owned\x07\x1b[2J\x9b31m:smile:\u202e"


@pytest.fixture(scope="module")
def replayed(tmp_path_factory, reply):
    """Nothing comes for the first 5 s of an unbroken source. Then 3 s of speech arrive at once."""
    source = sum(sentences("ljspeech")[:3], silence(0))
    folder = tmp_path_factory.mktemp("views") / "talk"
    write_recording(folder, source, Script(((5, reply.pcm),)), ended_s=12, reference=reply.text + " and more words")
    snapshots = []
    observer = SimpleNamespace(update=snapshots.append, item_closed=lambda _: None)
    result = live_monitor.score(folder, observer=observer, speed=2, asr="tiny", live_asr="tiny")
    return SimpleNamespace(snapshots=snapshots, item=result.items[0], folder=folder, source=source)


def test_silence_climbs_while_the_source_speaks_and_nothing_comes(replayed):
    before = [each for each in replayed.snapshots if each.now_s < 5]
    assert len(before) > 3 and all(each.laal_s is None for each in before)
    assert [each.silent_s for each in before] == pytest.approx([each.now_s for each in before], abs=0.4)


def test_queued_speech_is_backlog_and_is_shown_only_as_it_plays(replayed, reply):
    during = [each for each in replayed.snapshots if 5.3 < each.now_s < 4.8 + reply.duration_s]
    assert during
    for each in during:
        assert each.backlog_s == pytest.approx(5 + reply.duration_s - each.now_s, abs=1e-6)
        assert each.silent_s < 0.3  # a pause between words counts
        assert all(word.start_s <= each.now_s for word in [*each.final_words, *each.provisional_words])


def test_provisional_words_come_first_and_final_ones_replace_them(replayed, reply):
    guessed = [each for each in replayed.snapshots if each.provisional_words]
    assert guessed and not any(each.final_words for each in guessed)
    starts = [word.start_s for word in guessed[-1].provisional_words]
    lengths = replayed.source.duration_s, len(reply.words) + 3
    # Running LAAL leaves out the last words, which may still change.
    assert guessed[-1].laal_s in [metrics.laal(starts[:count], *lengths) for count in range(1, len(starts) + 1)]
    last = replayed.snapshots[-1]
    assert (last.final_words, last.provisional_words) == (replayed.item.words, [])
    assert last.laal_s == pytest.approx(replayed.item.metrics.laal_s, abs=1e-6)


def test_the_source_s_words_are_shown_as_they_are_spoken(replayed):
    assert all(word.start_s <= each.now_s for each in replayed.snapshots for word in each.source_words)
    assert 0 < len(next(each for each in replayed.snapshots if each.now_s > 3).source_words) < 15
    spoken = [word.start_s for word in replayed.item.source_words if word.start_s < 11]
    assert [word.start_s for word in replayed.snapshots[-1].source_words][: len(spoken)] == pytest.approx(spoken)


def test_outside_text_is_never_markup_or_an_escape(tmp_path, source):
    path = source.save(tmp_path / "[blink]a\x1b[2J.wav")
    for index, run in enumerate((with_live_view, command)):
        server = Scripted(Script(((0.2, HOSTILE),)), then=lambda connection: connection.close(1011, HOSTILE))
        with serving(server) as url:
            done = run("run", url, path, "-o", tmp_path / str(index), "--set", "text=true", "--asr", "tiny")
        shown = done[1] if run is with_live_view else done.stdout + done.stderr
        assert r"[/bold][red]x\x1b]0;owned\x07\x1b[2J\x9b31m:smile:\u202e" in shown
        assert r"[blink]a\x1b[2J" in shown
        assert not any(raw in shown for raw in ("\x1b]0", "\x1b[2J", "\x9b", "\u202e", "Traceback"))


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_replay_on_a_terminal_of_80_by_24(replayed, tmp_path):
    def tmux(*arguments):
        return subprocess.run(["tmux", "-u", "-L", tmp_path.name, *arguments], capture_output=True, text=True).stdout

    def screen_with(text):
        deadline = time.monotonic() + 90
        while text not in (screen := tmux("capture-pane", "-p")) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert text in screen
        return screen

    replay = f"{LIVE_MONITOR} replay {replayed.folder} --asr tiny --live-asr tiny; sleep 90"
    tmux("new-session", "-d", "-x", "80", "-y", "24", replay)
    try:
        during, after = screen_with("‹It"), screen_with("item scored")
    finally:
        tmux("kill-server")
    assert during.startswith("talk")
    assert all(part in during for part in ("played", "said", "source  █", "word lag", "backlog", "silent", "trusted"))
    assert all(part in after for part in ("total darkness", "End Offset", "ASR-BLEU"))


def test_word_lag_climbs_while_nothing_is_heard(replayed):
    waiting = [each for each in replayed.snapshots if 2 < each.now_s < 5]
    assert waiting and [each.word_lag_s for each in waiting] == pytest.approx([e.now_s for e in waiting], abs=0.3)


def test_the_view_shows_an_echo_s_delay_before_its_words_are_final(tmp_path):
    source = sum(sentences("john")[:3], silence(3))
    write_recording(tmp_path / "talk", source, streamed(source, 1.5), ended_s=source.duration_s + 3)
    snapshots = []
    observer = SimpleNamespace(update=snapshots.append, item_closed=lambda _: None)
    live_monitor.score(tmp_path, observer=observer, speed=1.5, asr="tiny", live_asr="tiny")
    early = [each for each in snapshots if each.course.lag_s is not None and not each.final_words]
    assert early and [each.course.lag_s for each in early] == pytest.approx([1.5] * len(early), abs=0.15)
    assert early[-1].laal_s is not None
    shown = drawn(replace(early[-1], silent_s=0))
    assert "word lag 1." in shown and "LAAL" not in shown and "   0 s" in shown


def test_a_microphone_has_a_word_lag_without_waiting_for_the_next_sentence(tmp_path, reply):
    source = silence(1) + reply + silence(14)
    header = {"source": {"sample_rate": 16_000, "samples": None}}
    folder = write_recording(tmp_path / "mic", source, streamed(reply, 6), ended_s=17, ended_by="user")
    (folder / "header.json").write_text(json.dumps(json.loads((folder / "header.json").read_text()) | header))
    snapshots = []
    observer = SimpleNamespace(update=snapshots.append, item_closed=lambda _: None)
    live_monitor.score(folder, observer=observer, speed=1.5, asr="tiny", live_asr="tiny", segmenter="none")
    assert [each for each in snapshots if each.phase == "listening"][-1].word_lag_s == pytest.approx(5, abs=0.15)
