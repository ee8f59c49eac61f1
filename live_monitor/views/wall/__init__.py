"""A read-only page for a control room, with a tile for each output. The page asks for `state.json` twice a second."""

import base64
import hashlib
import ipaddress
import json
import re
import socket
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from importlib.resources import files
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.host.serving import serving
from live_monitor.result import Item
from live_monitor.views import latest_words
from live_monitor.views.board import Board, Tile, alert_words, furthest
from live_monitor.views.latest_words import Piece
from live_monitor.watching.watch_events import Event, Started, Status, duration

TREND_POINTS = 120
WORDS = 100
_PLAIN_NAME = re.compile(r"[\w -]{1,60}")


class Wall:
    """An observer of a run or of a watch, which passes all on to `observer`.

    States are judged when they are asked for, so an analysis that hangs leaves no tile as it was.
    """

    def __init__(self, board: Board, observer: Any = None) -> None:
        self._board, self._observer = board, observer
        self._lock = threading.Lock()

    def update(self, news: Snapshot | Status) -> None:
        with self._lock:
            self._board.update(news)
        if self._observer:
            self._observer.update(news)

    def item_closed(self, item: Item) -> None:
        with self._lock:
            self._board.item_closed(item)
        if self._observer:
            self._observer.item_closed(item)

    def event(self, event: Event) -> None:
        if isinstance(event, Started):
            with self._lock:
                self._board.expect(event.outputs)
        if self._observer:
            self._observer.event(event)

    def state(self) -> dict[str, Any]:
        """All that the page is told. It holds no address, path or message of a system's, only its words."""
        with self._lock:
            tiles = self._board.tiles()
        call = furthest(tiles)
        return {
            "page": _page()[1],
            "system": call.system if call and _PLAIN_NAME.fullmatch(call.system) else "",
            "source": _runs(latest_words.spoken(call, WORDS, marked=len(tiles) == 1)) if call else [],
            "tiles": list(map(_tile, tiles)),
        }

    @contextmanager
    def serving(self, host: str, port: int) -> Iterator[str]:
        """Gives the page's URL."""
        with serving(partial(self._answer, host, _is_loopback(host)), host, port, "the wall", "--wall") as url:
            yield f"{url}/"

    def _answer(self, host: str, is_private: bool, request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        page, _, policy = _page()
        status, kind, method = "200 OK", "text/plain", request["REQUEST_METHOD"]
        if is_private and not _is_ours(request.get("HTTP_HOST", ""), host):
            status, body = (
                "403 Forbidden",
                "Open the wall by its address, or as localhost. A proxy must send that Host.",
            )
        elif method not in ("GET", "HEAD"):
            status, body = "405 Method Not Allowed", "The wall is read-only."
        elif request["PATH_INFO"] == "/":
            kind, body = "text/html", page
        elif request["PATH_INFO"] == "/state.json":
            kind, body = "application/json", json.dumps(self.state())
        else:
            status, body = "404 Not Found", "The wall is at /."
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(content := body.encode())),
            "Content-Security-Policy": policy,
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Allow": "GET, HEAD",
        }
        start(status, list(headers.items()))
        return [] if method == "HEAD" else [content]


def _is_loopback(host: str) -> bool:
    with suppress(OSError, UnicodeError):  # serving then says what is wrong with it
        return ipaddress.ip_address(socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0][4][0]).is_loopback
    return True


def _is_ours(header: str, host: str) -> bool:
    """Another site can point its own name at 127.0.0.1, and its pages may then read what is served under that name.

    It cannot do so with an address, with localhost, or with the name that the user gave.
    """
    try:
        name = urlsplit(f"//{header}").hostname or ""
        return name in ("localhost", host.lower()) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


@cache
def _page() -> tuple[str, str, str]:
    """With a digest of it, and the policy that lets it run its own script and reach nothing but its own server."""
    page, style, script = (
        files(__name__).joinpath(f"wall.{each}").read_text("utf-8") for each in ("html", "css", "js")
    )
    policy = (
        f"default-src 'none'; script-src 'sha256-{_digest(script)}'; style-src 'sha256-{_digest(style)}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = page.replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
    return page, _digest(page), policy


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _tile(tile: Tile) -> dict[str, Any]:
    span_s, lags_s = tile.trend(TREND_POINTS)
    alerts = []
    for each in tile.firing:
        lasted_s = max(0, (datetime.now(UTC) - datetime.fromisoformat(each.time)).total_seconds())
        alerts.append(f"{alert_words(each)}{f' ({each.budget})' if each.budget else ''} for {_rounded(lasted_s)}")
    return {
        "name": tile.name,
        "language": tile.latest.language if tile.latest else tile.name.partition("-")[0],
        "level": tile.state.level,
        "state": tile.state.words,
        "detail": tile.state.detail,
        "lag_name": tile.lag_name,
        "lag_s": tile.lag_s,
        "budget_s": tile.budget_s,
        "delivered_share": tile.delivered_share,
        "alerts": alerts,
        "span": duration(span_s),
        "trend_s": [each and round(each, 2) for each in lags_s],
        "words": _runs(latest_words.heard(tile.latest, WORDS)) if tile.latest else [],
    }


def _rounded(seconds: float) -> str:
    return duration(int(seconds) if seconds < 120 else seconds // 60 * 60)


def _runs(pieces: Sequence[Piece]) -> list[tuple[str, str]]:
    return [("".join(each.text for each in run), kind) for kind, run in groupby(pieces, lambda each: each.kind)]
