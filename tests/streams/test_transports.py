"""The probe against real servers, in real time. No model is run: the recorded waveforms show the delay."""

import contextlib
import itertools
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import av
import pytest

from live_monitor.running.streams import web
from live_monitor.running.streams.addresses import Part, StreamError
from live_monitor_replay import Air, Text
from testkit.broadcast import (
    Mediamtx,
    Programme,
    encode,
    free_port,
    hls,
    icecast,
    in_thread,
    needs_ffmpeg,
    needs_mediamtx,
    published,
    record,
    web_server,
)
from testkit.processes import linux_only
from testkit.sound import needs_sound, sound_server
from testkit.speech import sentences, without_pauses

pytestmark = pytest.mark.slow
DELAY_S, MARGIN_S, KEY = 1.0, 0.3, "hunter2"


@pytest.fixture
def floor():
    """With no pause, since a test may join it at any moment and hear only a few seconds."""
    return Programme.of(without_pauses(sentences("john")).audio, time.monotonic() - 10)


def assert_no_key(folder, capfd):
    written = [str(path).encode() + (path.read_bytes() if path.is_file() else b"") for path in folder.rglob("*")]
    assert KEY.encode() not in b"".join(written) and KEY not in "".join(capfd.readouterr())


@needs_mediamtx
@needs_ffmpeg
def test_a_known_delay_reads_the_same_over_every_transport(floor, tmp_path, capfd):
    late, datagrams = floor.later(DELAY_S), [f"{s}://127.0.0.1:{free_port(socket.SOCK_DGRAM)}" for s in ("udp", "rtp")]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Mediamtx())
        stack.enter_context(published(server.url("rtmp", KEY), floor))
        for url in (server.url("rtmp", f"aac/{KEY}"), server.url("rtsp", f"opus/{KEY}"), *datagrams):
            stack.enter_context(published(url, late))
        urls = [server.url(each, f"aac/{KEY}") for each in ("rtmp", "hls", "srt")]
        urls += [*(server.url(each, f"opus/{KEY}") for each in ("rtsp", "whep")), *datagrams]
        urls += [f"{stack.enter_context(icecast(late, 5))}/{KEY}.mp3"]
        urls += [server.url(each, f"nothing/{KEY}") for each in ("rtmp", "rtsp", "whep", "hls", "srt")]
        time.sleep(1.5)
        recorded = list(record(tmp_path, server.url("rtmp", KEY), urls, 4, lang="en").values())
    heard = {each.of(Air)[1].transport: each.delay_s() for each in recorded[:8]}
    transports = "RTMP", "HLS", "SRT", "RTSP", "WHEP", "UDP", "RTP", "HTTP"
    assert heard == dict.fromkeys(transports, pytest.approx(DELAY_S, abs=MARGIN_S))
    assert all(each.of(Air)[1].down and not each.output.any() for each in recorded[8:])
    assert len({each.source.tobytes() for each in recorded}) == 1
    assert_no_key(tmp_path, capfd)


def test_renditions_and_subtitles_keep_their_programmes_clock(floor, tmp_path, capfd):
    cues, requests = [(at + 0.6, at + 1.5, f"<i>Wort{at}</i> hier.") for at in range(100)], []
    with hls({"en": floor, "fr": floor.later(DELAY_S)}, {"de": cues}, 0.96, requests) as url:
        url = f"{url.replace('//', f'//me:{KEY}@')}/{KEY}/live.m3u8"
        recorded = record(tmp_path, url, dict.fromkeys(("fr", "de", "ja"), url), 3, source_lang="en")
    assert recorded["fr"].delay_s() == pytest.approx(DELAY_S, abs=0.002)
    assert {each.uncertainty_ns for each in recorded["fr"].of(Air)} == {0}
    shown = recorded["de"].of(Text)
    numbers = [int(each.text.removeprefix(" Wort").removesuffix(" hier.")) for each in shown]
    assert len(shown) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1))
    late_s = [each.at_ns / 1e9 - floor.origin_s - cues[at][0] for at, each in zip(numbers, shown, strict=True)]
    assert late_s == pytest.approx([0] * len(shown), abs=MARGIN_S)
    assert "#track=2 (fr), #track=3 (de, subtitles)" in recorded["ja"].events[-1].reason
    assert {each.headers["Authorization"] for each in requests} == {"Basic bWU6aHVudGVyMg=="}
    assert_no_key(tmp_path, capfd)


def test_a_booth_that_drops_is_rejoined_and_one_that_hangs_holds_up_nobody(floor, tmp_path):
    def booth(hangs):
        def answer(request, over):
            request.send_response(200)
            request.end_headers()
            is_first = next(visits) == 0
            until = SimpleNamespace(wait=lambda wait_s: over.wait(wait_s) or (is_first and has_recorded_s(3)))
            encode([floor.later(DELAY_S)], request.wfile, "adts", "aac", until, burst_s=is_first * 4)
            over.wait(60 * hangs)

        visits = itertools.count()
        return web_server(answer)

    def has_recorded_s(length_s):
        return any(path.stat().st_size > 32_000 * length_s for path in tmp_path.glob("*/source.pcm"))

    with icecast(floor, 1, "adts", "aac") as url, booth(hangs=False) as drops, booth(hangs=True) as hangs:
        back, dead = record(tmp_path, url, [f"de={drops}", f"fr={hangs}"], 10, source_lang="en").values()
    assert [back.delay_s(0, 3), back.delay_s(6)] == pytest.approx([DELAY_S] * 2, abs=MARGIN_S)
    downs = [[each.down for each in own.of(Air) if each.side == "output"] for own in (back, dead)]
    assert downs[0][-2:] == ["it ended", None] and downs[1][0] is None and downs[1][-1] == "nothing has come"
    assert back.source.tobytes() == dead.source.tobytes() and len(dead.source) == 160_000


@linux_only
def test_the_tracks_of_a_pipe_are_read_until_it_closes(floor, tmp_path):
    ours, theirs = os.pipe()

    def write(over):
        with contextlib.suppress(av.FFmpegError), os.fdopen(theirs, "wb"):
            over.wait = lambda wait_s: time.sleep(wait_s) or time.monotonic() > floor.origin_s + 17
            encode([floor, floor.later(DELAY_S)], f"pipe:{theirs}", "nut", "mp2", over)

    with os.fdopen(ours), in_thread(write):
        [recorded] = record(tmp_path, f"/dev/fd/{ours}#track=1", [f"de=/dev/fd/{ours}#track=2"], 60).values()
    assert recorded.delay_s() == pytest.approx(DELAY_S, abs=0.02)
    assert recorded.events[-1].reason == "the floor's pipe has closed"


@needs_sound
@needs_ffmpeg
def test_two_channels_of_a_sound_device_are_a_floor_and_a_booth(tmp_path):
    voice, stereo = without_pauses(sentences("john")).save(tmp_path / "voice.wav"), tmp_path / "stereo.wav"
    delayed = f"pan=stereo|c0=c0|c1=c0,adelay=0|{1000 * DELAY_S}"
    subprocess.run(["ffmpeg", "-v", "error", "-i", voice, "-af", delayed, stereo], check=True)
    script = "import sys, pathlib, testkit.broadcast as b; print(b.record(pathlib.Path(sys.argv[1]), 'mic:a#channel=1',"
    script += " ['de=mic:a#channel=2'], 3)['de'].delay_s())"  # PortAudio lists its devices once in a process
    with sound_server() as (environment, _), subprocess.Popen(["paplay", "-d", "a", stereo], env=environment) as player:
        command = [sys.executable, "-c", script, tmp_path]
        done = subprocess.run(command, env=environment, capture_output=True, cwd=Path(__file__).parents[2])
        player.kill()
    assert float(done.stdout or "nan") == pytest.approx(DELAY_S, abs=0.01), done.stderr


class Kept:
    """A sink that gives up at the first failure."""

    def __init__(self):
        self.pieces = []

    def connected(self, *_):
        pass

    def take(self, piece):
        self.pieces.append(piece)

    def lost(self, *_):
        pass

    def sleep(self, _):
        time.sleep(0.02)


def failure_of(url, headers=None):
    with pytest.raises(StreamError) as failure:
        web.read(url, headers or {}, {0: Part(address=url)}, sink := Kept())
    assert not sink.pieces
    return str(failure.value)


@needs_ffmpeg
@pytest.mark.parametrize(
    "muxer",
    [
        "hls -hls_time 1 -hls_list_size 0 -hls_key_info_file key.txt all.m3u8",
        "hls -hls_time 1 -hls_list_size 0 -hls_flags single_file -hls_segment_type fmp4 all.m3u8",
        "segment -segment_time 1 -segment_list all.m3u8 %d.aac",
    ],
)
def test_encrypted_ranged_and_bare_segments_join_without_a_break(muxer, tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(16)))
    (tmp_path / "key.txt").write_text("key\nkey\n")
    subprocess.run(f"ffmpeg -v error -f lavfi -i sine=d=4 -c:a aac -f {muxer}".split(), cwd=tmp_path, check=True)
    whole, polls = (tmp_path / "all.m3u8").read_bytes(), itertools.count()

    def answer(request, _):
        if request.path != "/live":
            return (tmp_path / request.path[1:]).read_bytes()
        return whole if next(polls) > 2 else b"#EXTINF".join(whole.split(b"#EXTINF")[:2])

    with web_server(answer) as url, pytest.raises(StreamError, match="it ended"):
        web.read(f"{url}/live", {}, {0: Part(address=url)}, sink := Kept())
    holes_ns = [after.start_ns - before.end_ns for before, after in itertools.pairwise(sink.pieces)]
    assert max(map(abs, holes_ns)) < 1e6
    assert sum(len(each.pcm) for each in sink.pieces) / 32_000 == pytest.approx(4, abs=0.1)


MEDIA = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n{}#EXTINF:1,\n{}\n"


@pytest.mark.parametrize(
    "pages",
    [
        {"/": MEDIA.format("", "file://FILE")},
        {"/": MEDIA.format("", "concat:FILE")},
        {"/": MEDIA.format('#EXT-X-MAP:URI="file://FILE"\n', "a"), "/a": "a"},
        {"/": MEDIA.format('#EXT-X-KEY:METHOD=AES-128,URI="file://FILE"\n', "a"), "/a": "a"},
        {"/": "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nfile://FILE\n"},
        {"/": MEDIA.format("", "a"), "/a": MEDIA.format("", "file://FILE") + "#EXT-X-ENDLIST\n"},
        {"/": MEDIA.format("", "a"), "/a": "Location: file://FILE"},
        {"/": "Location: file://FILE"},
        {"/": "ffconcat version 1.0\nfile FILE\n"},
    ],
)
def test_a_server_cannot_make_us_open_a_local_file(pages, tmp_path, source):
    local = source.save(tmp_path / "local.wav")

    def answer(request, _):
        page = pages[request.path].replace("FILE", str(local))
        return (302, {"Location": page.split()[1]}) if page.startswith("Location") else page.encode()

    with web_server(answer) as url:
        assert failure_of(f"{url}/") in (
            "it points to something that is not on the web",
            "it is not audio in a format that can be listened to",
        )


def test_a_key_goes_only_to_the_host_that_was_named_and_no_answer_is_quoted():
    seen = []
    with (
        web_server(lambda request, _: seen.append(dict(request.headers)) or (403, {})) as other,
        web_server(lambda request, _: (302, {"Location": f"{other}/{KEY}"})) as url,
    ):
        assert failure_of(url.replace("//", f"//me:{KEY}@"), {"X-Key": KEY}) == "the server answered HTTP 403"
    assert len(seen) == 1 and not {"Authorization", "X-Key"} & seen[0].keys()


def test_a_file_on_a_web_server_is_not_taken_for_a_live_floor(tmp_path):
    finished = {"/a.wav": without_pauses(sentences("john")).save(tmp_path / "a.wav").read_bytes()}
    finished["/a.m3u8"] = (MEDIA.format("", "a.wav") + "#EXT-X-ENDLIST").encode()
    with web_server(lambda request, _: finished[request.path]) as url:
        assert failure_of(f"{url}/a.m3u8") == web.NOT_LIVE
        [recorded] = record(tmp_path / "run", f"{url}/a.wav", [f"de={url}/a.m3u8"], 5).values()
    assert recorded.events[-1].ended_by == "error" and web.NOT_LIVE in recorded.events[-1].reason
