"""Streams over HTTP: Icecast and the like, and HLS with its audio and WebVTT renditions.

Every byte is fetched here, over HTTP alone, and FFmpeg is given only the bytes.
"""

import base64
import contextlib
import http.client
import io
import random
import socket
import ssl
import threading
import time
import urllib.error
import urllib.request
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from live_monitor.inputs.rolling import Screen
from live_monitor.running.streams import demuxing, playlists
from live_monitor.running.streams.addresses import Offered, Part, Parts, Sink, StreamError, choose_tracks
from live_monitor.running.streams.demuxing import TIMEOUT_S, Decoder, Partial
from live_monitor.running.streams.playlists import Media, Resource, Segment
from live_monitor.running.streams.timeline import Piece
from live_monitor_adapters.transports.http import proxy_for
from live_monitor_adapters.urls import same_origin

MOST_PLAYLIST_BYTES, MOST_SEGMENT_BYTES = 8 * 2**20, 64 * 2**20
# A playlist is polled this often, from just before its next segment is due. It bounds the error of each stamp.
POLL_S, _EARLY_S, _OVERDUE_S = 0.08, 0.3, 2
_RETRY_S = 1
NOT_LIVE = "it is a finished recording, and not live. Download it, and use `score`"


class Web:
    """The user, the password and the headers go only to the origin that the user named."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        parts = urlsplit(url)
        user, _, host = parts.netloc.rpartition("@")
        self.home = parts._replace(netloc=host).geturl()
        basic = {"Authorization": f"Basic {base64.b64encode(unquote_to_bytes(user)).decode()}"} if user else {}
        self._private = basic | dict(headers)
        self._opener = urllib.request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", "live-monitor")]
        for handler in (
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=ssl.create_default_context() if parts.scheme == "https" else None),
            urllib.request.HTTPCookieProcessor(),
        ):
            self._opener.add_handler(handler)

    @contextlib.contextmanager
    def opened(self, url: str, span: tuple[int, int] | None = None) -> Iterator[Any]:
        """The response, after any redirects."""
        try:
            for _ in range(6):
                with self._opener.open(self._request(url, span), timeout=TIMEOUT_S) as response:
                    if 300 <= response.status < 400 and (location := response.headers.get("Location")):
                        url = playlists.joined(url, location)
                        continue
                    if response.status >= 300:
                        raise StreamError(f"the server answered HTTP {response.status}")
                    yield response
                    return
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise StreamError(_cause(error)) from None
        raise StreamError("the server redirects without end")

    def get(self, resource: Resource, most_bytes: int) -> tuple[str, bytes]:
        """Where it was found, and all of it."""
        with self.opened(resource.url, resource.span) as response:
            body = _whole(response, most_bytes)
            return response.url, body[slice(*resource.span)] if resource.span and response.status != 206 else body

    def _request(self, url: str, span: tuple[int, int] | None) -> urllib.request.Request:
        if (scheme := urlsplit(url).scheme) not in ("http", "https"):
            raise StreamError("it points to something that is not on the web", lasting=True)
        request = urllib.request.Request(url, headers=self._private if same_origin(url, self.home) else {})
        if span:
            request.add_header("Range", f"bytes={span[0]}-{span[1] - 1}")
        if proxy := proxy_for(url):
            urllib.request.ProxyHandler({}).proxy_open(request, proxy, scheme)
        return request


def _whole(response: Any, most_bytes: int, first: bytes = b"") -> bytes:
    body: bytes = first + response.read(most_bytes + 1)
    if len(body) > most_bytes:
        raise StreamError(f"it sent a playlist or a segment of over {most_bytes // 2**20} MiB")
    return body


def _cause(error: BaseException) -> str:
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return "its certificate is not trusted"
    if isinstance(cause, socket.gaierror):
        return "its host was not found"
    if isinstance(cause, ConnectionRefusedError):
        return "the connection was refused"
    return f"nothing came for {TIMEOUT_S} s" if isinstance(cause, TimeoutError) else "the request failed"


def read(url: str, headers: Mapping[str, str], parts: Parts, sink: Sink) -> None:
    web = Web(url, headers)
    with web.opened(web.home) as response:
        if not playlists.begins_one(first := response.read(10)):
            demuxing.read_bytes(Partial(response, first), "HTTP", parts, sink)
            return
        found = playlists.parse(_whole(response, MOST_PLAYLIST_BYTES, first), response.url)
    if isinstance(found, Media):
        followers = [_Follower(web, response.url, parts, sink)]
    else:
        followers = _of_renditions(web, found, parts, sink)
    sink.connected("HLS", round(1e9 * _first_target_s(followers)))
    _follow_all(followers, sink)


def _of_renditions(web: Web, renditions: list[playlists.Rendition], parts: Parts, sink: Sink) -> list["_Follower"]:
    offered = [Offered(each.language, each.is_text, each.is_default) for each in renditions]
    wanted: dict[int, dict[int, Part]] = {}
    for number, place in choose_tracks(offered, parts, sink).items():
        wanted.setdefault(place, {})[number] = parts[number].model_copy(update={"track": 1})
    followers = [_Follower(web, renditions[at].url, own, sink, renditions[at].is_text) for at, own in wanted.items()]
    if all(each.is_text for each in followers):  # a subtitle is shown when the programme gets to it
        followers.append(_Follower(web, renditions[0].url, {0: Part(address="", track=1)}, sink, only_clock=True))
    return followers


def _first_target_s(followers: list["_Follower"]) -> float:
    targets_s, failure = [], None
    for each in followers:
        try:
            targets_s.append(each.playlist()[1].target_s)
        except StreamError as error:
            failure = error
    if failure and not targets_s:
        raise failure
    return max(targets_s)


def _follow_all(followers: list["_Follower"], sink: Sink) -> None:
    """A rendition that fails is tried again by itself. Once no audio is left, the whole stream is joined again."""
    over = threading.Event()
    for each in followers:
        threading.Thread(target=each.keep_following, args=(over,), name="rendition", daemon=True).start()
    try:
        while True:
            sink.sleep(0.2)
            failures = [each.failure for each in followers if not each.is_text]
            if failures[0] and all(failures):
                raise failures[0]
    finally:
        over.set()


class _Follower:
    """Of one media playlist. A segment has arrived once it is listed: how long it takes to fetch is not lag."""

    def __init__(
        self, web: Web, url: str, parts: Parts, sink: Sink, is_text: bool = False, *, only_clock: bool = False
    ) -> None:
        self.is_text = is_text
        self.failure: StreamError | None = None
        self._web, self._url, self._parts, self._sink, self._only_clock = web, url, parts, sink, only_clock
        self._latest: tuple[bytes, Media] | None = None
        self._fetched: dict[Resource, bytes] = {}
        self._screen, self._shown = Screen(), deque[playlists.Cue](maxlen=200)

    def playlist(self) -> tuple[int, Media]:
        """With when it arrived."""
        url, body = self._web.get(Resource(self._url), MOST_PLAYLIST_BYTES)
        arrived_ns = time.monotonic_ns()
        if self._latest is None or body != self._latest[0]:
            if not isinstance(found := playlists.parse(body, url), Media):
                raise StreamError("its playlist lists further playlists", lasting=True)
            if found.has_ended and self._latest is None:
                raise StreamError(NOT_LIVE, lasting=True)
            self._latest = body, found
        return arrived_ns, self._latest[1]

    def keep_following(self, over: threading.Event) -> None:
        while not over.is_set():
            try:
                self._follow(over)
            except Exception as error:  # its text may hold the URL
                self.failure = error if isinstance(error, StreamError) else StreamError("it could not be read")
                with contextlib.suppress(Exception):  # the listening is over
                    for part in () if self._only_clock or over.is_set() else self._parts:
                        self._sink.lost(part, self.failure)
                over.wait(_RETRY_S)

    def _follow(self, over: threading.Event) -> None:
        decoder, grew_ns = Decoder(self._parts, self._sink, only_clock=self._only_clock), 0
        last: Segment | None = None
        self._fetched.clear()
        while not over.is_set():
            arrived_ns, media = self.playlist()
            new = [each for each in media.segments if last is None or each.follows(last)]
            for segment in new[-1:] if last is None else new:
                self._play(segment, arrived_ns, decoder, over)
                last, self.failure = segment, None
            grew_ns = arrived_ns if new or not grew_ns else grew_ns
            waited_s = (time.monotonic_ns() - grew_ns) / 1e9
            began_anew = last is not None and media.segments and media.segments[-1].number < last.number - 2
            if media.has_ended or began_anew or waited_s > 3 * media.target_s + _OVERDUE_S:
                raise StreamError("it ended" if media.has_ended or began_anew else "its playlist has stopped growing")
            due_s = min((each.length_s for each in media.segments[-5:]), default=media.target_s)
            interval_s = POLL_S if waited_s < media.target_s + _OVERDUE_S else _RETRY_S
            # At random, or every segment would be found equally late.
            over.wait(max(0, due_s - _EARLY_S - waited_s) + interval_s * random.uniform(0.5, 1.5))

    def _play(self, segment: Segment, arrived_ns: int, decoder: Decoder, over: threading.Event) -> None:
        if segment.is_gap:
            return
        data = self._web.get(segment.resource, MOST_SEGMENT_BYTES)[1]
        if segment.key:
            data = playlists.decrypted(data, self._kept(segment.key), segment.iv)
        data = self._kept(segment.header) + data if segment.header else data
        if over.is_set():
            return
        if self.is_text:
            self._show(playlists.cues(data), arrived_ns)
        elif playlists.is_webvtt(data):
            raise StreamError("subtitles are timed by their programme. Give its main playlist", lasting=True)
        else:
            with demuxing.opened(io.BytesIO(data)) as container:
                decoder.play(container, arrived_ns, playlists.packed_start_ns(data))

    def _show(self, cues: list[playlists.Cue], arrived_ns: int) -> None:
        """A cue that spans two segments is in both."""
        new = [cue for cue in cues if cue not in self._shown]
        self._shown += new
        texts = [(cue.start_ns, self._screen.show(cue.start_ns / 1e9, cue.end_ns / 1e9, cue.text)) for cue in new]
        for part in self._parts:
            for start_ns, text in [*texts, (0, "")]:
                self._sink.take(Piece(part, arrived_ns, start_ns, text=text))

    def _kept(self, resource: Resource) -> bytes:
        if resource not in self._fetched:
            self._fetched = dict(list(self._fetched.items())[-1:])
            self._fetched[resource] = self._web.get(resource, MOST_PLAYLIST_BYTES)[1]
        return self._fetched[resource]
