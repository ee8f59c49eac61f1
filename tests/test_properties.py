"""Promises that hold for any input. The examples are the same on every run; tests/fuzz looks further."""

import contextlib
import itertools
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import live_monitor_adapters as adapters
import live_monitor_replay as recordings
from live_monitor.running.probe.call import Receiver
from live_monitor.speech.playout import DrainingPlayout, Playout
from live_monitor_adapters.audio.opus import OggReader, OggWriter
from live_monitor_adapters.registry import choose
from live_monitor_adapters.transports.rtc.engine import Packet, Reassembler
from live_monitor_adapters.wire import MAX_JSON_DEPTH, parse_json

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
on_disk = settings(seeded, max_examples=40)
CUTS = st.lists(st.floats(0, 1), max_size=12)
# Without the bytes that mark a WAV, MP3, Ogg, FLAC or WebM file, which are not read as samples.
BARE_SAMPLES = st.binary(max_size=60).map(lambda data: data.translate(None, b"IOf\x1a"))
RATES = st.sampled_from([8000, 11_025, 16_000, 44_100, 48_000])
# The wait since the last chunk in nanoseconds, and the samples.
CHUNKS = st.lists(st.tuples(st.just(0) | st.integers(0, 3 * 10**9), st.integers(1, 50_000)), min_size=1, max_size=20)
RECEIVED = st.lists(
    st.builds(adapters.Audio, st.binary(max_size=9))
    | st.builds(adapters.Text, st.text(max_size=5))
    | st.builds(adapters.Note, st.just("message"), st.text(max_size=5)),
    max_size=8,
)


def chunked(data, cuts):
    edges = sorted([0, len(data), *(round(cut * len(data)) for cut in cuts)])
    return [data[start:end] for start, end in itertools.pairwise(edges)]


def record(folder, received):
    source, output = recordings.Source(sample_rate=16_000, samples=1), recordings.Output(sample_rate=16_000)
    recordings.create(folder, recordings.Header(format=1, id="a", source=source, output=output), bytes(2))
    writer = recordings.Writer(folder)
    receiver = Receiver(choose("ws://127.0.0.1", "pcm"), writer)
    writer.add(recordings.Start(0))
    receiver.start(0)
    with contextlib.closing(writer):
        for at_ns, event in enumerate(received):
            receiver.take(at_ns, event)
        writer.add(recordings.End(len(received), "quiet"))
    return folder


def read(folder):
    """The events, and all the audio that they point at."""
    with recordings.Reader(folder) as reader:
        events = list(reader.events())
        return events, b"".join(reader.output_pcm(event) for event in events if isinstance(event, recordings.Audio))


@on_disk
@given(BARE_SAMPLES, CUTS, st.sampled_from(["s16le", "f32le"]))
def test_any_chunking_of_raw_samples_records_the_same_audio(data, cuts, sample_format):
    def recorded(messages):
        wire = choose("ws://127.0.0.1", "pcm", {"format": sample_format}).wire()
        with tempfile.TemporaryDirectory() as name:
            return read(record(Path(name, "a"), [event for message in messages for event in wire.decode(message)]))[1]

    whole = recorded([data])
    assert recorded(chunked(data, cuts)) == whole
    assert len(whole) == 2 * (len(data) // (2 if sample_format == "s16le" else 4))


@seeded
@given(st.lists(st.sampled_from([0, 1, 254, 255, 256, 510]) | st.integers(0, 2000), max_size=8), CUTS)
def test_any_chunking_of_ogg_gives_the_same_packets(sizes, cuts):
    packets, writer, reader = [np.random.default_rng(size).bytes(size) for size in sizes], OggWriter(), OggReader()
    stream = writer.headers(24_000) + b"".join(writer.page(packet, 960) for packet in packets)
    assert [packet for chunk in chunked(stream, cuts) for packet in reader.feed(chunk)] == packets


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_characters="<")), CUTS)
def test_any_chunking_of_hibiki_s_text_joins_to_the_same(text, cuts):
    wire = choose("ws://127.0.0.1", "hibiki").wire()
    fragments = [event.text for chunk in chunked(text.encode(), cuts) for event in wire.decode(b"\2" + chunk)]
    assert "".join(fragments) == text


@on_disk
@given(RECEIVED, CUTS)
def test_a_recording_reads_the_same_however_it_grew(received, cuts):
    with tempfile.TemporaryDirectory() as name:
        folder = record(Path(name, "a"), received)
        expected, lines, seen = read(folder)[0], (folder / "events.jsonl").read_bytes(), []
        with (folder / "events.jsonl").open("wb", buffering=0) as file, recordings.Reader(folder) as reader:
            for chunk in chunked(lines, cuts):
                file.write(chunk)
                seen += reader.events(growing=True)
    assert seen == expected


@on_disk
@given(RECEIVED, CUTS)
def test_a_recording_cut_at_any_byte_opens_and_keeps_every_whole_line(received, cuts):
    """Audio is written first, so a crash leaves at least the samples of the lines that are left."""
    with tempfile.TemporaryDirectory() as name:
        whole = record(Path(name, "whole"), received)
        (events, audio), lines = read(whole), (whole / "events.jsonl").read_bytes()
        cut = shutil.copytree(whole, Path(name, "cut"))
        for share in cuts:
            length = round(share * len(lines))
            kept = events[: lines[: length + 1].count(b"\n")]
            needed = 2 * sum(event.samples for event in kept if isinstance(event, recordings.Audio))
            (cut / "events.jsonl").write_bytes(lines[:length])
            (cut / "output.pcm").write_bytes(audio[: needed + length % 4])
            assert read(cut) == (kept, audio[:needed])


def queued(rate, chunks):
    playout = Playout(rate)
    for arrived_ns, (_, samples) in zip(itertools.accumulate(wait for wait, _ in chunks), chunks, strict=True):
        playout.add(arrived_ns, samples)
    return playout


def assert_playable(playout):
    for part in playout.played:
        assert part.start_ns >= part.arrived_ns
        assert abs(part.end_ns - part.start_ns - part.samples * 1e9 / playout.rate) <= 1
    for before, after in itertools.pairwise(playout.played):
        assert after.start_ns >= before.end_ns and after.offset_samples >= before.offset_samples + before.samples


@seeded
@given(RATES, CHUNKS, CUTS)
def test_playout_never_plays_early_overlaps_or_idles(rate, chunks, cuts):
    playout = queued(rate, chunks)
    assert_playable(playout)
    assert playout.end_samples == sum(samples for _, samples in chunks)
    for before, after in itertools.pairwise(playout.played):
        assert after.start_ns in (after.arrived_ns, before.end_ns)
    positions = sorted({round(cut * (playout.end_samples - 1)) for cut in cuts})
    times_ns = [time_ns for at in positions for time_ns in (playout.start_ns(at), playout.end_ns(at + 1))]
    assert times_ns == sorted(times_ns)


@seeded
@given(RATES, CHUNKS, CUTS)
def test_draining_plays_all_the_speech_never_early_and_no_later_than_the_queue(rate, chunks, cuts):
    queue, draining = queued(rate, chunks), DrainingPlayout(rate)
    edges = sorted({round(cut * queue.end_samples) for cut in cuts})
    speech = list(zip(edges[::2], edges[1::2], strict=False))
    for span in speech:
        draining.add_speech(queue, span)
    assert_playable(draining)
    assert sum(part.samples for part in draining.played) == sum(end - start for start, end in speech)
    for start, _ in speech:
        assert queue.at(start).arrived_ns <= draining.start_ns(start) <= queue.start_ns(start) + 1000


@seeded
@given(st.integers(0, 2**16 - 1), st.lists(st.lists(st.integers(0, 150), max_size=2), max_size=30))
def test_rtp_packets_play_in_order_once_and_never_before_they_arrive(first, delays_ms):
    """Each packet has a delay for each copy of it that arrives."""
    arrivals = sorted((20 * n + delay, n) for n, delays in enumerate(delays_ms, 1) for delay in delays)
    stream, audio = Reassembler(lambda payload: payload * 1920), []
    for at_ms, number in arrivals:
        audio += stream.add(Packet(at_ms * 10**6, (first + number) % 2**16, 960 * number, bytes([number])))
    audio += stream.release(10**12)
    played = [(at_ns, pcm[0]) for at_ns, pcm in audio if pcm[0]]
    numbers = [number for _, number in played]
    assert numbers == sorted(set(numbers)) and bool(numbers) == bool(arrivals)
    assert all(at_ns >= (20 * number + min(delays_ms[number - 1])) * 10**6 for at_ns, number in played)
    assert sum(len(pcm) for _, pcm in audio) == (1920 * (numbers[-1] - numbers[0] + 1) if numbers else 0)


@seeded
@given(st.integers(MAX_JSON_DEPTH - 3, MAX_JSON_DEPTH + 3), st.lists(st.text('[]{}"\\a'), min_size=1, max_size=4))
def test_json_is_refused_by_its_depth_alone_whatever_its_strings_hold(depth, texts):
    value = texts
    for level in range(depth - 1):
        value = {texts[0]: value} if level % 2 else [*texts, value, *texts]
    if depth <= MAX_JSON_DEPTH:
        assert parse_json(json.dumps(value)) == parse_json(json.dumps(value).encode()) == value
    else:
        with pytest.raises(ValueError, match="too deeply"):
            parse_json(json.dumps(value))


def test_nothing_is_written_after_the_end(tmp_path):
    record(folder := tmp_path / "a", [])
    (folder / "events.jsonl").write_text("")
    with contextlib.closing(recordings.Writer(folder)) as writer:
        for event in (recordings.Start(0), recordings.End(1, "error"), recordings.Text(0, "early")):
            writer.add(event)
        writer.add_audio(0, bytes(2))
    assert [event.type for event in read(folder)[0]] == ["start", "end"] and not (folder / "output.pcm").read_bytes()
