"""HTTP requests, for signalling and for SimulEval's service."""

import asyncio
import contextlib
import time
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import urljoin, urlsplit

import aiohttp

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.refusals import refused, unreachable
from live_monitor_adapters.urls import is_loopback, public_url, same_origin
from live_monitor_adapters.wire import MAX_MESSAGE_BYTES, parse_json, too_large, words_of

MOST_REDIRECTS = 5
_WRONG_PROTOCOL, _HANDSHAKE_TIMEOUT_S = (400, 404, 405, 426, 501), 2
_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "bGl2ZS1tb25pdG9yIGtleQ==",
}


@dataclass(frozen=True)
class Response:
    url: str
    arrived_ns: int
    body: bytes
    location: str | None
    retry_after: str | None = None

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> dict[str, Any]:
        try:
            parsed = parse_json(self.body)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            raise AdapterError(
                f"{public_url(self.url)} did not answer with a JSON object. Check the URL and the adapter."
            )
        return parsed


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or urllib.request.proxy_bypass(parts.netloc):
        return None
    return urllib.request.getproxies().get(parts.scheme)


class Client:
    """Make it inside a running loop. It has no timeouts: the call has its own deadlines."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._home = url
        self._headers = dict(headers)
        self._answered = False
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout())

    async def request(self, method: str, url: str, headers: Mapping[str, str] | None = None, **body: Any) -> Response:
        """A redirect keeps its method and body. Keys go only to the origin that the user named."""
        wanted = self._headers | dict(headers or {})
        plain = {name: value for name, value in wanted.items() if name == "Content-Type"}
        for _ in range(MOST_REDIRECTS):
            status, response = await self._once(method, url, wanted if same_origin(url, self._home) else plain, body)
            if not (300 <= status < 400 and response.location):
                break
            url = response.location
        if status >= 300:
            if status in _WRONG_PROTOCOL:
                await self._refuse_a_websocket(url, wanted)
            raise refused(url, _error_words(response), status, response.retry_after)
        self._answered = True
        return response

    async def close(self) -> None:
        await self._session.close()

    async def _refuse_a_websocket(self, url: str, headers: Mapping[str, str]) -> None:
        """Raises if the first request failed because a WebSocket service is there. We may have added its path."""
        if self._answered or not same_origin(url, self._home):
            return
        for place in dict.fromkeys([url.removesuffix("/offer"), url]):
            with contextlib.suppress(aiohttp.ClientError, OSError):
                async with asyncio.timeout(_HANDSHAKE_TIMEOUT_S), aiohttp.ClientSession() as session:
                    answer = await session.get(
                        place, headers={**headers, **_UPGRADE}, proxy=proxy_for(url), allow_redirects=False
                    )
                if answer.status == HTTPStatus.SWITCHING_PROTOCOLS:
                    raise AdapterError(
                        f"{public_url(place)} is a WebSocket service, and an http URL means WebRTC or another HTTP "
                        f"protocol. Give ws{public_url(place).removeprefix('http')} instead."
                    )

    async def _once(self, method: str, url: str, headers: dict[str, str], body: dict[str, Any]) -> tuple[int, Response]:
        try:
            answer = await self._session.request(
                method, url, headers=headers, proxy=proxy_for(url), allow_redirects=False, **body
            )
            content = bytearray()
            async for part in answer.content.iter_any():
                content += part
                if len(content) > MAX_MESSAGE_BYTES:
                    answer.close()
                    raise too_large()
        except aiohttp.ClientResponseError as error:  # its own text has the whole URL in it
            raise unreachable(url, Exception(error.message or type(error).__name__)) from None
        except (aiohttp.ClientError, OSError) as error:
            if not isinstance(error, aiohttp.ClientConnectorError):  # it was reached, and hung up
                await self._refuse_a_websocket(url, headers)
            raise unreachable(url, error) from None
        location = answer.headers.get("Location")
        return answer.status, Response(
            url,
            time.monotonic_ns(),
            bytes(content),
            location and urljoin(url, location),
            answer.headers.get("Retry-After"),
        )


def _error_words(response: Response) -> str:
    try:
        body = response.json()
    except AdapterError:
        return response.text
    return words_of(body.get("error") or body.get("detail") or body)
