"""Faults that other tools have had, each against a real server in real time.

The calls are long and mostly idle, so they all run at once. Margins are wide: the exact versions of
these checks are in test_word_times.py, test_latency_formulas.py and test_load.py.
"""

import asyncio
import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import live_monitor
from live_monitor.catalogue import needing
from live_monitor.speech.recognisers import ParakeetRecogniser
from testkit.many_calls import measure_all
from testkit.servers import Scripted, serving
from testkit.speech import Clip, Script, burst, hiss, sentences, silence, streamed
from testkit.truth import start_errors, true_laal

MARGIN_S = 0.5
LEADS_S = (0, 3, 10, 75)
LENGTHS = (1, 319, 320, 16_001)
CHINESE = "今天天气很好我们去公园"


def scenarios(source, reply):
    """Each call's name, script and arguments."""
    first, second, third = (sentences("john")[index] for index in (3, 6, 9))
    text = {"options": {"text": True}}
    yield "zeros", streamed(silence(4), chunk_s=0.1), {}
    heartbeats = Script(tuple((step / 2, silence(0.02).pcm) for step in range(1, 8)))
    yield "heartbeats", heartbeats + burst(reply, 4), {}
    yield "endless stream", streamed(reply + silence(100), 1, chunk_s=0.1), {}
    late = burst(first, source.duration_s + 6) + burst(second, source.duration_s + 12 + first.duration_s)
    yield "late tail", late, {}
    yield "cut tail", late, {"max_tail_s": 10}
    for lead_s in LEADS_S:
        yield (
            f"lead {lead_s}",
            streamed(silence(lead_s) + reply, 0.5, 0.1),
            {"quiet_s": lead_s + 3, "max_tail_s": lead_s + 8},
        )
    yield "gaps", burst(first, 1) + burst(second, 5) + burst(third, 11), {}
    yield "long pause", streamed(first + silence(40) + second, 1, 0.1), {"quiet_s": 43, "max_tail_s": 55}
    yield "trailing hiss", streamed(reply + hiss(20, -35), 1, 0.1), {"quiet_s": 20}
    for samples in LENGTHS:
        yield f"length {samples}", Script(), {"source": Clip(hiss(2, -10).audio[:samples]), "quiet_s": 0.5}
    for extra in (-16, 0, 16):
        yield f"end {extra}", burst(reply, 0.3), {"source": Clip(silence(3).audio[: 32_000 + extra]), "ref": reply.text}
    yield "bursty", burst(first + second + third, 1), {"source": silence(8) + source}
    yield "chinese", Script(((0.5, "今天天气 "), (1, "很好ﬁ我们去公园 "))), text | {"lang": "zh", "ref": CHINESE + " "}
    yield (
        "japanese",
        Script(((0.5, "今日は天気がとても良いです"),)),
        text | {"lang": "ja", "ref": "今日は天気が良いです"},
    )
    yield "empty chinese", Script(((0.5, " "),)), text | {"lang": "zh", "ref": CHINESE}


@pytest.fixture(scope="module")
def calls(source, reply, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    systems, arguments = {}, {}
    with ExitStack() as stack:
        for name, script, options in sorted(scenarios(source, reply), key=lambda each: -each[2].get("quiet_s", 8)):
            server, played = Scripted(script), options.pop("source", source)
            url, file = stack.enter_context(serving(server)), played.save(folder / f"{name}.wav")
            systems[name] = {"server": server, "source": played}
            arguments[name] = {"system": url, "source": file, "output": folder / name, **options}
        results = measure_all(arguments, stagger_s=0.7)
    return {name: SimpleNamespace(result=each, item=each.items[0], **systems[name]) for name, each in results.items()}


def assert_heard_as_scripted(call):
    errors = start_errors(call.item.words, call.server.words)
    assert len(call.item.words) == len(call.server.words)
    assert len(errors) >= 0.8 * len(call.item.words)
    assert errors == pytest.approx([0] * len(errors), abs=MARGIN_S)


def true_end_offset(call):
    return call.server.words[-1][2] - call.source.words[-1][2]


def test_a_stream_of_zeros_is_no_speech(calls):
    call = calls["zeros"]
    assert call.result.exit_status == 3
    figures = {name: value for name, value in call.item.metrics if value is not None}
    assert set(figures) - set(needing("connection")) == {"linked_share", "delivered_share"}
    assert figures["delivered_share"] == 0
    assert call.item.metrics.linked_share == 0
    assert any("No speech" in warning for warning in call.item.warnings)


def test_the_start_is_the_speech_and_not_the_first_heartbeat(calls):
    call = calls["heartbeats"]
    assert call.item.metrics.start_offset_s == pytest.approx(call.server.words[0][1], abs=MARGIN_S)
    assert call.item.metrics.atd_s is None


def test_a_system_that_never_signals_the_end_ends_on_quiet(calls):
    call = calls["endless stream"]
    assert (call.item.ended_by, call.result.exit_status) == ("quiet", 0)
    waited_s = len(call.server.received) * 0.02 - call.item.words[-1].end_s
    assert waited_s >= 8 - MARGIN_S  # a busy machine calls the quiet late


def test_a_late_tail_with_a_long_gap_is_kept(calls):
    call = calls["late tail"]
    assert call.item.ended_by == "quiet" and true_end_offset(call) > 17
    assert_heard_as_scripted(call)
    assert call.item.metrics.end_offset_s == pytest.approx(true_end_offset(call), abs=MARGIN_S)


def test_a_cut_tail_is_flagged(calls):
    call = calls["cut tail"]
    assert (call.item.ended_by, call.result.exit_status) == ("deadline", 3)
    assert call.item.words and call.item.metrics.end_offset_s is None
    assert any("--max-tail-s" in warning for warning in call.item.warnings)


@pytest.mark.parametrize("lead_s", LEADS_S)
def test_leading_silence_shifts_the_words(calls, lead_s):
    assert_heard_as_scripted(calls[f"lead {lead_s}"])


def test_no_word_starts_in_a_gap(calls):
    call = calls["gaps"]
    assert_heard_as_scripted(call)
    spoken = call.server.words
    assert all(any(a - MARGIN_S < word.start_s < b + MARGIN_S for _, a, b in spoken) for word in call.item.words)


def test_a_long_pause_shifts_later_words_and_repeats_none(calls):
    assert_heard_as_scripted(calls["long pause"])


def test_slow_recognition_changes_no_figure(calls, source_file, reply, tmp_path, monkeypatch):
    def slowed(method):
        return lambda *arguments, **keywords: time.sleep(5) or method(*arguments, **keywords)

    watcher = SimpleNamespace(update=lambda _: None, item_closed=lambda _: None)
    server = Scripted(burst(reply, 0.5) + burst(reply, 6.2))
    with monkeypatch.context() as patch, serving(server) as url:
        for name in ("provisional", "final"):
            patch.setattr(ParakeetRecogniser, name, slowed(getattr(ParakeetRecogniser, name)))
        live = asyncio.run(live_monitor.measure(url, source_file, output=tmp_path, quiet_s=3.5, observer=watcher))
    assert_heard_as_scripted(SimpleNamespace(item=live.items[0], server=server))
    (tmp_path / "talk/analysis/words.jsonl").unlink()
    assert live_monitor.score(tmp_path) == live


def test_trailing_hiss_leaves_the_end_offset_alone(calls):
    call = calls["trailing hiss"]
    assert_heard_as_scripted(call)
    assert call.item.metrics.end_offset_s == pytest.approx(true_end_offset(call), abs=MARGIN_S)


@pytest.mark.parametrize("samples", LENGTHS)
def test_the_system_receives_each_sample_once(calls, samples):
    call = calls[f"length {samples}"]
    received = b"".join(call.server.received)
    assert received == call.source.pcm.ljust(len(received), b"\0")
    assert call.item.source_duration_s == samples / 16_000


@pytest.mark.parametrize("extra", [-16, 0, 16])
def test_a_millisecond_of_source_moves_laal_only_as_the_formula_says(calls, reply, extra):
    item = calls[f"end {extra}"].item
    words = [(word.text, word.start_s, word.end_s) for word in item.words]
    assert item.metrics.laal_s == pytest.approx(true_laal(words, 2 + extra / 16_000, len(reply.words)), abs=1e-6)


def test_a_bursty_system_is_heard_later_than_it_arrives(calls):
    metrics = calls["bursty"].item.metrics
    assert metrics.laal_s > metrics.arrival_laal_s + 2
    assert metrics.backlog_max_s > 6


def test_character_mode_survives_spaces_ligatures_and_empty_output(calls):
    assert calls["chinese"].item.metrics.text_laal_s is not None
    assert (calls["empty chinese"].item.metrics.laal_s, calls["empty chinese"].result.exit_status) == (None, 3)


@pytest.mark.parametrize(("name", "tokeniser"), [("chinese", "zh"), ("japanese", "char")])
def test_the_bleu_tokeniser_follows_the_language(calls, name, tokeniser):
    result = json.loads(calls[name].result.to_json())
    assert f"|tok:{tokeniser}|" in result["signature"] and "|unit:char|" in result["signature"]
    assert 30 < result["summary"]["text_bleu"] < 100
