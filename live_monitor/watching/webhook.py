"""Post alerts to a web address, from a thread of its own. The address is a secret, and is never repeated."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable
from typing import Self

import aiohttp

from live_monitor.watching.watch_events import Alert
from live_monitor.watching.webhook_bodies import body_for

log = logging.getLogger(__name__)

TIMEOUT_S = 10
RETRY_AFTER_S = (1, 5, 30)
MOST_WAITING = 1000
LAST_CHANCE_S = 2


class Webhook:
    """Alerts go one at a time, in order. `failed` is called for each that is given up on."""

    def __init__(self, url: str, failed: Callable[[], None]) -> None:
        self._url, self._body_of = url, body_for(url)
        self._failed = failed
        self._waiting: queue.SimpleQueue[Alert | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="webhook", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._thread.join(LAST_CHANCE_S)
        self._closed.set()
        if self._thread.is_alive():
            log.warning("The webhook has not confirmed the last alerts. They are in the watch's folder.")

    def post(self, alert: Alert) -> None:
        if self._waiting.qsize() < MOST_WAITING:
            self._waiting.put(alert)
        else:
            self._give_up(alert, f"{MOST_WAITING} alerts are waiting")

    def _run(self) -> None:
        while (alert := self._waiting.get()) and not self._closed.is_set():
            for wait_s in (*RETRY_AFTER_S, None):
                problem, passing = asyncio.run(self._send(alert))
                if problem is None:
                    break
                if not passing or wait_s is None or self._closed.wait(wait_s):
                    self._give_up(alert, problem)
                    break

    async def _send(self, alert: Alert) -> tuple[str | None, bool]:
        """What went wrong, and whether to try again. An alert that may have been taken is not sent twice."""
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_S)) as session,
                session.post(self._url, json=self._body_of(alert), allow_redirects=False) as response,
            ):
                status = response.status
                return None if status < 300 else f"it answered HTTP {status}", status == 429 or status >= 500
        except TimeoutError:
            return f"it did not answer in {TIMEOUT_S} s", False
        except aiohttp.ClientConnectorError:
            return "it could not be reached", True
        except (aiohttp.ClientError, ValueError) as error:  # their texts quote the address
            return f"the request failed with {type(error).__name__}", False

    def _give_up(self, alert: Alert, problem: str) -> None:
        self._failed()
        log.warning("The webhook may have missed alert %d (%s %s): %s.", alert.id, alert.alert, alert.state, problem)
