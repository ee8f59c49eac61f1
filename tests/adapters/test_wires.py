"""The parts of the adapters that have no I/O: hand-made packets in, exact events out."""

import json

import numpy as np
import pytest

from live_monitor_adapters import AdapterError, Audio, Note, Problem, Ready, Revision, Text
from live_monitor_adapters.audio.opus import LOOK_AHEAD_NS, OggReader, OggWriter, OpusDecoder, OpusEncoder
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services.qwen import QwenWire, session_for
from live_monitor_adapters.transports.rtc.engine import Packet, Reassembler
from live_monitor_adapters.transports.sound import SampleClock
from live_monitor_adapters.wire import find, from_base64, listed
from testkit.services import ogg_pages
from testkit.speech import hiss
from testkit.systems import KEYS

MS = 1_000_000


def reassembled(*packets, until_ms=10_000):
    """Packets are (arrival in ms, number, timestamp in packets). Gives (ms, number or 0 for silence, length in ms)."""
    stream = Reassembler(lambda payload: payload * 1920)
    audio = []
    for at_ms, number, stamp in packets:
        audio += stream.add(Packet(at_ms * MS, number % 2**16, stamp * 960 % 2**32, bytes([number % 256])))
    audio += stream.release(until_ms * MS)
    return [(at_ns // MS, pcm[0], len(pcm) // 96) for at_ns, pcm in audio], stream.totals


def test_packets_in_order_play_as_they_arrive_whatever_their_timestamps():
    audio, totals = reassembled((0, 1, 0), (20, 2, 1), (3000, 3, 2), (3001, 4, 500))
    assert audio == [(0, 1, 20), (20, 2, 20), (3000, 3, 20), (3001, 4, 20)]
    assert (totals.packets, totals.lost, totals.jitter_ns) == (4, 0, 0)


def test_a_loss_is_filled_in_its_own_hole_and_delays_nothing():
    audio, totals = reassembled((0, 1, 0), (60, 4, 3), (80, 5, 4))
    assert audio == [(0, 1, 20), (20, 0, 40), (60, 4, 20), (80, 5, 20)]
    assert totals.lost == 2


def test_a_loss_beside_a_pause_is_filled_only_for_the_packets_lost():
    assert reassembled((0, 1, 0), (5000, 3, 250))[0] == [(0, 1, 20), (4980, 0, 20), (5000, 3, 20)]


def test_swapped_packets_are_put_in_order_and_neither_plays_early():
    audio, totals = reassembled((0, 1, 0), (40, 3, 2), (45, 2, 1))
    assert (audio, totals.lost) == ([(0, 1, 20), (45, 2, 20), (45, 3, 20)], 0)


def test_a_packet_that_is_too_late_or_comes_twice_is_dropped():
    audio, totals = reassembled((0, 1, 0), (1, 1, 0), (40, 3, 2), (200, 2, 1))
    assert (audio, totals.lost) == ([(0, 1, 20), (20, 0, 20), (40, 3, 20)], 1)


def test_numbers_wrap_around_and_a_far_jump_is_a_new_stream():
    audio, totals = reassembled((0, 65_535, 2**32 // 960), (20, 65_536, 2**32 // 960 + 1), (40, 20_001, 7))
    assert ([at for at, _, _ in audio], totals.lost) == ([0, 20, 40], 0)


def test_jitter_is_the_running_estimate_of_rfc_3550():
    _, totals = reassembled(*((20 * index + 4 * (index % 2), index + 1, index) for index in range(200)))
    assert totals.jitter_ns == pytest.approx(4 * MS, rel=0.01)


@pytest.mark.parametrize("rate", [24_000, 48_000])
def test_opus_holds_nothing_back_and_its_look_ahead_is_as_stated(rate):
    pcm, encoder, decoder = hiss(1.5, -20).pcm, OpusEncoder(rate), OpusDecoder()
    size = rate // 25
    packets = [list(encoder.encode(pcm[at : at + size])) for at in range(0, len(pcm), size)]
    assert {len(each) for each in packets} == {1}
    step = 48_000 // rate
    back = np.frombuffer(b"".join(decoder.decode(packet) for [packet] in packets), "<i2")[::step].astype(float)
    sent = np.frombuffer(pcm, "<i2").astype(float)
    assert len(back) == len(sent)
    assert np.correlate(back, sent[:-500]).argmax() == pytest.approx(LOOK_AHEAD_NS * rate / 1e9, abs=1)


@pytest.mark.parametrize("size", [1, 7, 300, 10**6])
def test_ffmpeg_s_ogg_reads_the_same_however_it_is_split(size):
    headers, pages = ogg_pages(hiss(1, -20).pcm)
    stream, reader = headers + b"".join(pages), OggReader()
    packets = [packet for at in range(0, len(stream), size) for packet in reader.feed(stream[at : at + size])]
    assert packets == [page[27 + page[26] :] for page in pages]


def test_long_packets_survive_ogg_and_damage_is_an_error():
    writer, packets = OggWriter(), [bytes([length % 251]) * length for length in (1, 254, 255, 256, 510, 1275)]
    stream = writer.headers(24_000) + b"".join(writer.page(packet, 960) for packet in packets)
    assert OggReader().feed(stream) == packets
    with pytest.raises(AdapterError, match="checksum"):
        OggReader().feed(stream[:-1] + b"\xff")
    with pytest.raises(AdapterError, match="not an Ogg"):
        OggReader().feed(bytes(100))


def test_hibiki_joins_text_split_inside_a_character():
    wire = choose("hibiki").wire()
    events = [event for message in (b"\x02 caf\xc3", b"\x02\xa9", b"\x02</s>") for event in wire.decode(message)]
    assert "".join(event.text for event in events) == " café"


def test_older_qwen_has_other_settings_and_repeats_its_text():
    session = session_for("qwen3-livetranslate-flash-realtime", None, Languages("de", "fr"))
    assert (session["modalities"], session["input_audio_transcription"]["language"]) == (["text", "audio"], "fr")
    wire = QwenWire(session)
    events = [
        {"type": "response.audio_transcript.text", "text": "Guten", "stash": " Abend"},
        {"type": "response.audio_transcript.text", "text": "Guten Morgen", "stash": ""},
        {"type": "response.audio_transcript.done", "transcript": "Guten Morgen."},
        {"type": "response.audio_transcript.text", "text": "Ja"},
    ]
    assert [change for event in events for change in wire.decode(json.dumps(event))] == [
        Text("Guten Abend"),
        Revision(5, "Morgen"),
        Text(". "),
        Text("Ja"),
    ]


def test_the_json_adapter_mixes_binary_audio_with_json_text():
    options = {
        "ready": '{"hello": "*"}',
        "text_path": "results.0.text",
        "text_separator": " ",
        "error_when": {"ok": False},
    }
    wire = choose("ws://127.0.0.1:1", "json", options).wire()
    assert wire.encode(b"\1\0") == [b"\1\0"]
    messages = [b"\2\0", '{"hello": 1}', '{"results": [{"text": "a"}, {"text": "b"}]}', '{"ok": false}', "{}"]
    assert [event for message in messages for event in wire.decode(message)] == [
        Audio(b"\2\0"),
        Ready(),
        Text("a "),
        Problem('{"ok": false}'),
        Note("message", "{}"),
    ]


@pytest.mark.parametrize("name", ["openai", "gemini", "qwen", "palabra"])
@pytest.mark.parametrize("message", ["pong", "[1]", '{"type": 3, "message_type": []}', b"\xff"])
def test_a_message_of_no_known_shape_is_passed_over(monkeypatch, name, message):
    for variable, key in KEYS.items():
        monkeypatch.setenv(variable, key)
    assert [type(event) for event in choose(name).wire().decode(message)] == [Note]


def test_a_message_nested_too_deeply_is_passed_over(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEYS["GEMINI_API_KEY"])
    [note] = choose("ws://127.0.0.1", "gemini").wire().decode('{"serverContent":' + "[" * 800 + "]" * 800 + "}")
    assert note.kind == "unreadable"


@pytest.mark.parametrize(
    "text",
    ["x = " + "[" * 5000, "frame_ms = " + "9" * 5000, f"adapter = 'json'\noptions.send = '{'[' * 5000}'"],
    ids=len,
)
def test_a_profile_that_overwhelms_its_parser_is_refused(tmp_path, text):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(AdapterError, match=r"too deeply|digits"):
        choose(str(tmp_path / "a.toml"))


def test_paths_and_base64():
    assert find({"a": [{"b": 1}, {"c": 2}, {"b": [3, 4]}]}, "a.b") == [1, 3, 4]
    assert from_base64("+/8=") == from_base64("-_8") == b"\xfb\xff"


def test_a_device_s_clock_ignores_a_late_callback_and_follows_drift():
    clock = SampleClock(1000)
    for block in range(2000):
        heard_ns = round(block * 10 * MS * 1.001)
        clock.add_block(heard_ns + (80 if block % 10 == 9 else 30) * MS, -0.03, 10)
    assert clock.time_ns(19_990) == pytest.approx(heard_ns, abs=MS)


def test_a_bare_message_is_one_message():
    assert [listed(each) for each in ("ab", b"ab", ["ab"], ())] == [["ab"], [b"ab"], ["ab"], []]
