"""What is refused before any stream is joined, which track is taken, and what is written of an address."""

import asyncio
import json
import logging
import threading
from urllib.parse import urlsplit

import pytest

import live_monitor
from live_monitor.cli import main
from live_monitor.errors import InputError
from live_monitor.running.listening import tuned_in
from live_monitor.running.streams.addresses import Offered, Part, choose_tracks, kind_of, public_name
from live_monitor.running.streams.tuner import retry_s
from testkit.servers import refusing

FLOOR, BOOTH = "rtmp://HOST/live/hunter2", "de=rtsp://HOST/hunter2"


@pytest.mark.parametrize(
    ("address", "name", "kind"),
    [
        ("rtmp://host/live/test", "rtmp://host", "rtmp"),
        ("rtmps://host:443/app playpath=key", "rtmps://host:443", "rtmp"),
        ("RTSP://me:p%40ss@[::1]:554/floor?key=1", "RTSP://[::1]:554", "rtsp"),
        ("https://me:12/34@host/live.m3u8", "https://", "http"),
        ("https://host/key/whep?token=1", "https://host", "whep"),
        ("whep+https://host/key", "whep+https://host", "whep"),
        ("srt://host:9000?streamid=key&passphrase=key", "srt://host:9000", "srt"),
        ("udp://@239.1.1.1:5000", "udp://239.1.1.1:5000", "udp"),
        ("mic:USB", "mic:USB", "device"),
        ("/tmp/key", "a pipe", "pipe"),
    ],
)
def test_only_the_scheme_and_the_host_are_written(address, name, kind):
    assert (public_name(address), kind_of(address)) == (name, kind)


@pytest.mark.parametrize(
    ("floor", "arguments", "said"),
    [
        ("ws://HOST/hunter2", {}, "ws://127.0.0.1:[0-9]+ cannot be listened to"),
        ("file:///hunter2", {}, "cannot be listened to"),
        ("rtmp://me:hunter2/x@HOST/live", {}, "no whole URL"),
        ("udp://127.0.0.1?hunter2", {}, "no whole URL"),
        ("host/live/hunter2", {}, "no URL, sound device or pipe"),
        (__file__, {}, "For files, use: live-monitor score"),
        (FLOOR, {"heard": f"de={FLOOR}"}, "is the floor itself"),
        (FLOOR, {"heard": "german=rtmp://HOST/hunter2"}, "cannot tell the language 'german'"),
        (FLOOR, {"heard": "de:rtmp://HOST/hunter2"}, "Give its code and ="),
        (FLOOR, {"heard": None}, "then --heard LANG=URL"),
        ("ws://HOST", {"heard": None, "source": FLOOR}, "then --heard LANG=URL"),
        (FLOOR, {"heard": [BOOTH] * 33}, "more than can be listened to"),
        (FLOOR, {"source": "talk.wav"}, "only the floor's stream"),
        (FLOOR, {"repeat": 2}, "--repeat cannot apply"),
        (FLOOR, {"offset_s": 1}, "--offset-s cannot apply"),
        (FLOOR, {"between": "de,en"}, "Give it no language"),
        (FLOOR, {"word_lag": False}, "only lag"),
        (FLOOR, {"options": {"stun": "none"}}, "no option 'stun'"),
        (FLOOR, {"budgets": ["laal_s<3"]}, "could never be met"),
        ("ws://HOST", {"heard": None, "duration_s": 5}, "--duration-s is for --heard"),
    ],
)
def test_what_cannot_be_listened_to_is_refused_without_its_key(floor, arguments, said, tmp_path):
    with refusing() as url, pytest.raises(InputError, match=said) as refusal:
        given = json.dumps({"system": floor, "heard": BOOTH} | arguments).replace("HOST", urlsplit(url).netloc)
        asyncio.run(live_monitor.measure(**json.loads(given), output=tmp_path / "run"))
    assert "hunter2" not in str(refusal.value) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        FLOOR,
        f"replay {FLOOR}",
        f"report {FLOOR} --heard {BOOTH} -o page.html",
        f"run ws://HOST {FLOOR}",
        f"watch {FLOOR} --heard {BOOTH} {BOOTH} {BOOTH}",
        f"run {FLOOR} --heard de=HOST/hunter2/a.sdp",
    ],
)
def test_a_url_in_the_wrong_place_is_not_quoted_with_its_key(command, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("live_monitor"), "handlers", [])
    with refusing() as url, pytest.raises(SystemExit, match="2"):
        monkeypatch.setattr("sys.argv", ["live-monitor", *command.replace("HOST", urlsplit(url).netloc).split()])
        main.main()
    assert (said := capsys.readouterr().err).startswith("error:") and "hunter2" not in said


def test_a_watch_of_a_system_refuses_an_offset(tmp_path):
    with refusing() as url, pytest.raises(InputError, match="--offset-s is for --heard"):
        live_monitor.watch(url, offset_s=1, duration_s=1, output=tmp_path / "watch")


def test_our_own_wait_adds_little_to_a_gap():
    tried_s = [0.0]
    while tried_s[-1] < 600:
        tried_s.append(tried_s[-1] + retry_s(tried_s[-1]))
    assert min(at_s for at_s in tried_s if at_s > 8) < 9 and len(tried_s) < 200


def test_each_output_is_a_target_in_its_own_language():
    heard = [BOOTH, "rtsp://HOST/other", "de=rtsp://HOST/second"]
    with tuned_in([FLOOR], {"heard": heard, "lang": "fr"}, 5, threading.Event()) as plan:
        assert [plan.settings_of(item).lang for item in plan.items] == ["de", "fr", "de"]
        assert len({item.output_name for item in plan.items}) == len({item.folder_name for item in plan.items}) == 3
        assert "hunter2" not in repr(plan) + plan.header(plan.items[0], None).model_dump_json()


def test_one_output_may_hold_both_directions():
    arguments = {"heard": "rtsp://HOST/both", "between": "en,fr", "budgets": ["turn_gap_s<1"]}
    with tuned_in([FLOOR], arguments, 5, threading.Event()) as plan:
        assert [list(plan.settings_of(item).directions) for item in plan.items] == [["en-fr", "fr-en"]]
        assert [each.direction for each in plan.budgets] == ["en-fr", "fr-en"]


class Losses(dict):
    def lost(self, part, error):
        self[part] = str(error)


TRACKS = [
    Offered("fra"),
    Offered("en", is_default=True),
    Offered("ger"),
    Offered("en", True),
    Offered("key-123!", True),
]


@pytest.mark.parametrize(
    ("floor", "output", "places"),
    [
        ({}, {"lang": "de"}, (1, 2)),
        ({"lang": "fr"}, {"lang": "en-GB"}, (0, 1)),
        ({"lang": "en"}, {"lang": "en"}, (1, 3)),
        ({"track": 3}, {"track": 5, "lang": "fr"}, (2, 4)),
        ({"track": 1, "channel": 1}, {"track": 1, "channel": 2}, (0, 0)),
    ],
)
def test_a_track_is_chosen_by_its_number_or_its_language(floor, output, places):
    parts = {0: Part(address="", **floor), 1: Part(address="", **output)}
    assert tuple(choose_tracks(TRACKS, parts, Losses()).values()) == places


def test_an_output_with_no_track_gets_a_list_and_the_others_go_on():
    losses, parts = Losses(), {0: Part(address=""), 1: Part(address="", lang="ja"), 2: Part(address="", lang="fr")}
    assert choose_tracks(TRACKS, parts, losses) == {0: 1, 2: 0}
    assert losses[1].endswith("#track=3 (de), #track=4 (en, subtitles), #track=5 (no language, subtitles)")
