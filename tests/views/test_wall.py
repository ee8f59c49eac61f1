"""The wall: what its server answers, and its page in real browsers."""

import asyncio
import contextlib
import http.client
import json
import re
import socket
import threading
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import live_monitor
from live_monitor.errors import InputError
from live_monitor.views.wall import Wall
from live_monitor.watching.watch_events import Started
from testkit.browsers import browsers
from testkit.command import live_monitor as command
from testkit.servers import Scripted, serving
from testkit.showing import Clock, board_of, call_at
from testkit.speech import Script
from testkit.watching import alert, status

MARKUP = '<img src=x onerror="document.title=1"></p><script>alert(1)</script><b>&amp;\u202e'
GREEN = "rgb(67, 214, 143)"
TILES = """[...document.querySelectorAll("article")].map((tile) => ({
    level: tile.className, text: tile.innerText, colour: getComputedStyle(tile.querySelector(".lag b")).color,
    lag: tile.querySelector(".lag b").innerText,
    size: parseFloat(getComputedStyle(tile.querySelector(".lag b")).fontSize),
    spills: [...tile.querySelectorAll(".tile, .top, .figures")].some((each) => each.scrollWidth > each.clientWidth)
        || tile.firstElementChild.scrollHeight > tile.firstElementChild.clientHeight,
    direction: getComputedStyle(tile.querySelector(".words p")).direction,
    drawn: tile.querySelector(".line").getAttribute("d").length > 100,
}))"""


def ask(url, path="/state.json", method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request(method, path, headers=headers)
        return (response := connection.getresponse()).status, response.read().decode()


def event(clock=None):
    """Four booths, five minutes in. French is dead, Japanese is late, and German's captions are markup."""
    wall = Wall(board_of(budgets=["word_lag_s<3"], clock=clock))
    wall.event(Started(message="", system="mock", folder="run", metrics_url=None, outputs=["de", "fr", "ja", "ar"]))
    for now_s in range(0, 290, 2):
        if clock:
            clock.now_s = now_s
        for name, lag_s in (("de", 1.5), ("fr", 2), ("ja", 4), ("ar", 2)):
            changes = {"final_words": [], "provisional_words": [], "system_text": MARKUP} if name == "de" else {}
            is_dead = name == "fr" and now_s > 200
            call = call_at(now_s, name, lag_s, off_air="output" if is_dead else None, **changes)
            told = {"figures": {"delivered_share": 0.96}, "firing": [alert()] * is_dead}
            wall.update(status(call, output_name=name, elapsed_s=now_s, **told))
    return wall


def test_a_rebound_name_reads_nothing_and_nothing_can_be_written():
    with event().serving("127.0.0.1", 0) as url:
        port = urlsplit(url).port
        for path in ("/", "/state.json"):
            for host in (f"127.0.0.1:{port}", "localhost:9", f"LOCALHOST:{port}", f"[::1]:{port}"):
                assert ask(url, path, Host=host)[0] == 200
            for host in (f"rebound.example:{port}", "127.0.0.1.example", "localhost.example", "[", ""):
                refused, body = ask(url, path, Host=host)
                assert refused == 403 and "Hafen" not in body
        assert [ask(url, method=method)[0] for method in ("POST", "PUT", "DELETE", "OPTIONS")] == [405] * 4
        assert [ask(url, path)[0] for path in ("/wall.js", "/../__init__.py", "/?screen=2")] == [404, 404, 200]


def test_no_address_key_or_path_is_told():
    wall, url = Wall(board_of()), "wss://inner.example/v1"
    firing = [alert(message=f"A call failed: {url}?key=hunter2. Listen to /srv/runs/000001-talk.")]
    wall.update(status(call_at(50, system=url, id=f"{url}: talk", end_reason=url), system=url, firing=firing))
    told = json.dumps(wall.state())
    assert "no connection for 0 s" in told and not any(part in told for part in ("inner", "hunter2", "srv", "talk"))


def test_a_client_that_says_nothing_holds_up_neither_others_nor_the_end():
    with socket.socket() as mute, Wall(board_of()).serving("127.0.0.1", 0) as url:
        mute.connect(("127.0.0.1", urlsplit(url).port))
        assert json.loads(ask(url)[1])["tiles"] == []


@pytest.mark.parametrize("function", [live_monitor.watch, lambda *a, **k: asyncio.run(live_monitor.measure(*a, **k))])
def test_a_taken_port_is_refused_before_anything_starts(function, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot serve the wall on 127.0.0.1:{port}: .* Give --wall another"):
            function(f"ws://127.0.0.1:{port}", wall=port, output=tmp_path / "run", asr="tiny")
        refused = command("watch", f"ws://127.0.0.1:{port}", "--wall", "host", "-o", tmp_path / "run")
    assert refused.returncode == 2 and "--wall cannot be 'host'" in refused.stderr and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_watch_of_one_system_has_a_tile_and_its_own_observer_is_still_told(source, tmp_path, caplog):
    caplog.set_level("INFO", "live_monitor")
    told, events, stop = [], [], threading.Event()

    def update(_):
        [url] = re.findall(r"The wall is at (\S+)", caplog.text)
        told.append((url, json.loads(ask(url)[1])))
        if any(tile["words"] for tile in told[-1][1]["tiles"]):
            stop.set()

    observer, path = SimpleNamespace(update=update, event=events.append), source.save(tmp_path / "talk.wav")
    options = {"asr": "tiny", "live_asr": "none", "word_lag": False, "options": {"text": True}, "duration_s": 60}
    with serving(Scripted(Script(((0.5, MARKUP),)))) as system:
        live_monitor.watch(system, path, wall=0, observer=observer, stop=stop, output=tmp_path / "run", **options)
    url, state = told[-1]
    [tile] = state["tiles"]
    assert tile["name"] == "en" and "<script>" in tile["words"][0][0] and "127.0.0.1" not in json.dumps(state)
    assert (events[0].type, events[-1].type) == ("started", "ended")
    with pytest.raises(ConnectionRefusedError):
        ask(url)


@pytest.fixture(scope="module")
def browser():
    with browsers() as started:
        yield started


@contextlib.contextmanager
def page_at(browser, url, width, height):
    """The test fails if the page asks for anything but its own server, or a script of it fails."""
    page, complaints = browser.new_page(viewport={"width": width, "height": height}), []
    with contextlib.closing(page):
        page.on("request", lambda request: request.url.startswith((url, "data:")) or complaints.append(request.url))
        page.on("pageerror", complaints.append)
        page.goto(url)
        yield page
    assert complaints == []


def tiles_when(page, *levels, summary=""):
    """Polled from here, as the page's policy forbids what Playwright would wait with."""
    deadline_s = time.monotonic() + 30
    while True:
        tiles = page.evaluate(TILES)
        if (shown := tuple(each["level"] for each in tiles)) == levels and summary in page.inner_text("#summary"):
            return tiles
        assert time.monotonic() < deadline_s, shown
        time.sleep(0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "width", "height"), [("chromium", 1920, 1080), ("firefox", 390, 844)])
def test_the_page_through_a_lost_connection_and_a_hang(browser, name, width, height, tmp_path):
    wall, levels = event(clock := Clock()), ("good", "bad", "warn", "good")
    with contextlib.ExitStack() as server:
        url = server.enter_context(wall.serving("127.0.0.1", 0))
        with page_at(browser(name), url, width, height) as page:
            german, french, japanese, arabic = tiles = tiles_when(page, *levels)
            page.screenshot(path=tmp_path / "live.png", full_page=True)
            assert all(part in german["text"] for part in ("German", "96%", "budget 3 s", MARKUP[:-1] + r"\u202e"))
            assert page.evaluate("document.querySelectorAll('main img, main script, .words b').length") == 0
            assert (german["colour"], french["lag"], arabic["direction"]) == (GREEN, "–", "rtl")
            assert "o connection for" in french["text"] and "OVER BUDGET" in japanese["text"]
            assert all(
                each["drawn"] and not each["spills"] and each["size"] > (100 if width > 400 else 50) for each in tiles
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert width < 400 or page.evaluate("document.documentElement.scrollHeight") <= height
            assert "harbour" in page.inner_text("#source")

            def nothing_looks_live(summary):
                stale = tiles_when(page, *["stale"] * 4, summary=summary)
                assert all(each["colour"] != GREEN and each["lag"] == "–" for each in stale)
                assert page.evaluate("getComputedStyle(document.querySelector('#source .words')).opacity") == "0.4"

            server.close()
            nothing_looks_live("No data since")
            page.screenshot(path=tmp_path / "lost.png", full_page=True)
            server.enter_context(wall.serving("127.0.0.1", urlsplit(url).port))
            tiles_when(page, *levels)
            with wall._lock:  # the connection is accepted, and never answered
                nothing_looks_live("No data since")
            tiles_when(page, *levels)
            clock.now_s += 10  # the server answers, but analysis has stopped
            nothing_looks_live("Check 4 of 4")
