import contextlib
from dataclasses import replace

import pytest
from hypothesis import given

from live_monitor.running.streams import playlists
from live_monitor.running.streams.addresses import StreamError
from live_monitor.running.streams.playlists import Cue, Rendition, Resource
from tests.fuzz.damage import damaged_bytes
from tests.test_properties import seeded

HOME = "https://host/event/live.m3u8?token=1"
MAIN = b"""#EXTM3U
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="subs",NAME="Deutsch, CC",LANGUAGE="de",URI="subs/de.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="high",NAME="Floor",LANGUAGE="en",DEFAULT=YES,URI="high/en.m3u8"
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="low",NAME="Floor",LANGUAGE="en",DEFAULT=YES
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="low",NAME="A,LANGUAGE=fr",LANGUAGE="deu",URI="//other/de.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=5000000,CODECS="avc1.4d401f,mp4a.40.2",AUDIO="high",SUBTITLES="subs"
high.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=400000,AUDIO="low",SUBTITLES="subs"
low.m3u8
"""
MEDIA = b"""#EXTM3U
#EXT-X-TARGETDURATION:6
#EXT-X-MEDIA-SEQUENCE:41
#EXT-X-MAP:URI="all.mp4",BYTERANGE="700@0"
#EXT-X-GAP
#EXTINF:6.0,
#EXT-X-BYTERANGE:100@700
all.mp4
#EXT-X-KEY:METHOD=AES-128,URI="/key"
#EXTINF:5.5,A title
#EXT-X-BYTERANGE:50
all.mp4
#EXT-X-PART:DURATION=0.2,URI="part.mp4"
"""
SUBTITLES = b"""WEBVTT
X-TIMESTAMP-MAP=MPEGTS:900000,LOCAL:00:00:02.000

first
00:03.500 --> 01:00:05.000 line:90%
<i>Guten</i>
Morgen
"""
SEEDS = {"main": MAIN, "media": MEDIA, "subtitles": SUBTITLES}


def read(data):
    return playlists.cues(data) if playlists.is_webvtt(data) else playlists.parse(data, HOME)


def test_the_renditions_are_those_of_the_smallest_variant_with_audio_first():
    assert read(MAIN) == [
        Rendition("https://host/event/low.m3u8", "en", is_default=True),
        Rendition("https://other/de.m3u8", "deu"),
        Rendition("https://host/event/subs/de.m3u8", "de", is_text=True),
    ]


def test_a_segment_has_its_number_bytes_header_and_key():
    media = read(MEDIA)
    first, second = media.segments
    assert (media.target_s, media.has_ended, first.is_gap, first.key) == (6, False, True, None)
    assert (second.number, second.length_s, second.is_gap, second.iv) == (42, 5.5, False, (42).to_bytes(16))
    assert (second.resource.span, second.header.span) == ((800, 850), (0, 700))
    assert second.key == Resource("https://host/key")
    assert replace(second, number=0).follows(first) and not first.follows(first)


def test_a_cue_is_on_the_programmes_clock():
    assert read(SUBTITLES) == [Cue(11_500_000_000, 3613 * 10**9, "<i>Guten</i>\nMorgen")]


@pytest.mark.parametrize("name", SEEDS)
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        bytes.rstrip,
    ],
)
def test_line_ends_and_a_byte_order_mark_change_nothing(name, saved):
    assert read(saved(SEEDS[name])) == read(SEEDS[name])


def test_bare_audio_is_timed_by_its_tag():
    tag = b"ID3\4\0\0\0\0\0\x3fPRIV\0\0\0\x35\0\0com.apple.streaming.transportStreamTimestamp\0" + (135_000).to_bytes(8)
    assert playlists.packed_start_ns(tag + b"\xff\xf1") == 1_500_000_000
    assert playlists.packed_start_ns(b"G" + tag) == 0


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (MEDIA.replace(b"AES-128", b"SAMPLE-AES"), "DRM"),
        (MEDIA.replace(b":6\n", b":3600\n"), "over 30 s"),
        (MEDIA.replace(b"5.5", b"nan"), "not valid"),
        (b"#EXTM3U\n#EXTINF:1,Radio\nhttp://host/radio", "list of streams"),
        (b"#EXTM3U\n#EXTINF:-1,Radio\nhttp://host/radio", "list of streams"),
    ],
)
def test_what_cannot_be_followed_says_why(data, said):
    with pytest.raises(StreamError, match=said):
        read(data)


@seeded
@given(damaged_bytes(MAIN) | damaged_bytes(MEDIA) | damaged_bytes(SUBTITLES))
def test_damage_gives_our_own_error_at_most(data):
    with contextlib.suppress(StreamError):
        assert read(data) is not None
