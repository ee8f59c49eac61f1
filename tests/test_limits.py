"""The limits of docs/limits.md that need no system, and recordings that are not what they seem."""

import asyncio
import os
import re

import pytest

import live_monitor
import live_monitor_adapters as adapters
from live_monitor.inputs import media
from live_monitor.running import folder as run_folder
from live_monitor.running.listening import MOST_OUTPUTS
from live_monitor.running.probe.call import (
    AUDIO_LIMIT,
    MESSAGE_LIMIT,
    NOTE_LIMIT,
    TEXT_LIMIT,
    Limit,
    RateLimiter,
    Receiver,
)
from live_monitor.settings import MOST_ITEMS, MOST_STREAMS
from live_monitor_adapters.audio import opus
from live_monitor_adapters.blanking import TELLING_START
from live_monitor_adapters.registry import choose
from live_monitor_replay import Header, Note, Output, Reader, RecordingError, Source, Start, Text, Writer, create
from live_monitor_replay.events import MAX_LINE_BYTES
from live_monitor_replay.header import MAX_HEADER_BYTES
from testkit.manual import table
from testkit.servers import refusing

S = 10**9
HEADER = Header(format=1, id="a", source=Source(sample_rate=16_000, samples=2), output=Output(sample_rate=16_000))


@pytest.fixture
def recording(tmp_path):
    create(tmp_path / "a", HEADER, bytes(4))
    return tmp_path / "a"


def opened_allowance():
    bucket = RateLimiter(Limit("things", at_once=100, per_s=10))
    bucket.open(0)
    return bucket


def test_a_steady_stream_at_the_limit_may_last_for_ever_and_a_faster_one_may_not():
    steady, faster = opened_allowance(), opened_allowance()
    for second in range(10_000):
        steady.spend(second * S, 10)
    for second in range(90):
        faster.spend(second * S, 11)
    with pytest.raises(adapters.AdapterError, match="limit of 100 things and 10 more each second"):
        faster.spend(90 * S, 11)


def test_a_system_that_waits_may_answer_in_one_go_up_to_a_ceiling():
    opened_allowance().spend(50 * S, 600)
    opened_allowance().spend(10**6 * S, 1200)
    for at_s, amount in [(50, 601), (10**6, 1201)]:
        with pytest.raises(adapters.AdapterError):
            opened_allowance().spend(at_s * S, amount)


def test_the_page_states_the_limits_in_force():
    allowances = AUDIO_LIMIT, MESSAGE_LIMIT, TEXT_LIMIT, NOTE_LIMIT
    stated = [row[1:] for row in table("limits.md", "Allowance")]
    assert stated == [[f"{limit.at_once:,}", f"{limit.per_s:,}"] for limit in allowances]
    limits = media.MAX_SOURCE_HOURS, media._MAX_PIPE_GIB, MOST_STREAMS, MOST_OUTPUTS, MOST_ITEMS
    assert [row[1].split()[0].rstrip(".") for row in table("limits.md", "Input")] == [f"{each:,}" for each in limits]


def test_the_longest_text_and_notes_still_fit_on_lines_that_can_be_read(recording):
    writer = Writer(recording)
    receiver = Receiver(choose("ws://127.0.0.1"), writer)
    writer.add(Start(0))
    receiver.start(0)
    text = "😀" * TEXT_LIMIT.at_once  # twelve bytes each, once escaped
    receiver.take(1, adapters.Text(text))
    receiver.take(2, adapters.Note("message", "\ud800" + text * 20))
    writer.close()
    with Reader(recording) as reader:
        events = list(reader.events())
    assert "".join(event.text for event in events if isinstance(event, Text)) == text
    assert events[-1] == Note(2, "message", "?" + text[:1999])


@pytest.mark.parametrize("step", [1, 3, 11, 20])
def test_a_key_that_is_streamed_in_fragments_is_blanked_and_words_like_its_start_are_not(recording, step):
    key, alike = "sk-Zq7Xk2Vw9Lm4Rt8Yb3Nc6Hd1Jf5", "internationalisation_Xk2Vw9Lm4"
    writer = Writer(recording)
    receiver = Receiver(choose("ws://127.0.0.1", "json", {"headers": {"X-Key": key, "X-Token": alike}}), writer)
    writer.add(Start(0))
    receiver.start(0)
    said = f"An international key: {key}. Goodbye."
    for at in range(0, len(said), step):
        receiver.take(1, adapters.Text(said[at : at + step]))
    writer.close()
    with Reader(recording) as reader:
        kept = "".join(event.text for event in reader.events() if isinstance(event, Text))
    start = re.fullmatch(r"An international key: ([^*]*)\*+\. Goodbye\.", kept)[1]
    assert key.startswith(start)
    assert len(start) < TELLING_START


def test_ogg_cannot_hide_a_flood_in_few_bytes_or_an_endless_packet():
    writer = opus.OggWriter()
    with pytest.raises(adapters.AdapterError, match="30,000 Ogg packets"):
        opus.OggReader().feed(writer.page(b"\xfc", 0) * (opus.MOST_PACKETS_AT_ONCE + 1))
    unfinished = bytearray(writer.page(bytes(255 * 254), 0))
    unfinished[26:27] = [254]
    del unfinished[27 + 254]  # the lacing value that would end the packet
    unfinished[22:26] = opus._checksum(unfinished)
    with pytest.raises(adapters.AdapterError, match="Ogg packet of more than 1 MiB"):
        opus.OggReader().feed(bytes(unfinished) * 17)


def test_an_endless_line_or_header_is_refused_unread(recording):
    os.truncate(recording / "events.jsonl", 1000 * MAX_LINE_BYTES)
    with pytest.raises(RecordingError, match="line 1: it is longer than 1 MiB"), Reader(recording) as reader:
        list(reader.events())
    os.truncate(recording / "header.json", MAX_HEADER_BYTES + 1)
    with pytest.raises(RecordingError, match="over 32 MiB"):
        Reader(recording)


@pytest.mark.parametrize(
    "name", ["header.json", "events.jsonl", "source.pcm", "output.pcm", "reference.wav", "analysis/score.json"]
)
def test_a_recording_may_not_point_outside_its_folder(recording, tmp_path, name):
    (recording / "analysis").mkdir()
    (recording / name).touch()
    outside = (recording / name).rename(tmp_path / "outside")
    (recording / name).symlink_to(outside)
    before = outside.read_bytes()
    with pytest.raises(live_monitor.LiveMonitorError, match=f"{re.escape(name)} is a link"):
        live_monitor.score(recording)
    assert outside.read_bytes() == before


def test_the_analysis_folder_may_not_be_a_link_nor_a_file_a_pipe(recording, tmp_path):
    (recording / "analysis").symlink_to(tmp_path)
    with pytest.raises(RecordingError, match="analysis is a link"):
        Reader(recording)
    (recording / "output.pcm").unlink()
    os.mkfifo(recording / "output.pcm")
    with pytest.raises(RecordingError, match="not an ordinary file"):
        Reader(recording)


def test_a_link_to_a_whole_recording_is_followed(recording, tmp_path):
    (tmp_path / "latest").symlink_to(recording)
    with Reader(tmp_path / "latest") as reader:
        assert reader.header == HEADER


@pytest.mark.slow
@pytest.mark.parametrize("resume", [False, True])
def test_a_folder_takes_one_run_at_a_time(source_file, tmp_path, resume):
    def measure(url):
        options = {"output": tmp_path, "resume": resume, "asr": "tiny", "live_asr": "none"}
        return asyncio.run(live_monitor.measure(url, source_file, **options))

    with refusing() as url, run_folder.claimed(tmp_path, "first"):
        with pytest.raises(live_monitor.LiveMonitorError, match="another run is recording to"):
            measure(url)
        assert [path.name for path in tmp_path.iterdir()] == [".lock"]
    with run_folder.claimed(tmp_path, "next") as run:
        assert run == tmp_path
