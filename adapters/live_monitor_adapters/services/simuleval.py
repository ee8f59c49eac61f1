"""An agent behind SimulEval's own HTTP service, driven in wall-clock time.

As in SimulEval's evaluator, each source segment is pushed and the agent is then run once. Frames wait in
a queue while it works, so an agent slower than real time falls behind as it would live.
"""

import asyncio
import time
from pathlib import Path
from typing import Any

from pydantic import Field

from live_monitor_adapters.audio.samples import from_floats, to_floats
from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link, NetworkOptions, SampleRate
from live_monitor_adapters.events import Audio, Note, Text
from live_monitor_adapters.transports.http import Client, proxy_for
from live_monitor_adapters.urls import below, public_url

IDLE_POLL_S = 0.02
# Longer than it takes the VAD to see new output, so that a verdict of quiet from before it is not obeyed.
SETTLE_NS = 10**9


class SimulEvalOptions(NetworkOptions):
    rate: SampleRate = Field(default=16_000, description="Sample rate of the source segments, in Hz")
    tgt_lang: str | None = Field(default=None, description="The agent's own code for the target, if not --lang")
    poll: bool = Field(default=False, description="After each segment, run the agent until it asks for more")


class SimulEvalLink(Link):
    _emit: Emit
    _client: Client

    def __init__(self, adapter: "SimulEval") -> None:
        self._adapter = adapter
        self._url = adapter.fill(adapter.url)
        self._frames: asyncio.Queue[tuple[bytes | str, bool]] = asyncio.Queue()
        self._idle_since_ns: int | None = None
        self._sent_samples = self._sent_words = 0

    async def open(self, emit: Emit) -> None:
        self._emit = emit
        self._client = Client(self._url, self._adapter.headers())
        await self._client.request("POST", below(self._url, "reset"))
        self.connected_ns = time.monotonic_ns()
        if proxy := proxy_for(self._url):
            emit(time.monotonic_ns(), Note("proxy", public_url(proxy)))

    async def send(self, pcm: bytes, last: bool) -> None:
        self._frames.put_nowait((pcm, last))

    async def send_word(self, word: str, last: bool) -> None:
        self._frames.put_nowait((word, last))

    async def receive(self) -> None:
        while True:
            frame, last = await self._frames.get()
            await self._push(frame, last)
            if last:
                break
            wrote, finished = await self._pop()
            while self._adapter.options.poll and wrote and not finished:
                wrote, finished = await self._pop()
            if finished:  # with one utterance. It starts afresh on the rest of the source
                await self._client.request("POST", below(self._url, "reset"))

        while True:
            wrote, finished = await self._pop()
            if finished:
                return
            if wrote:
                self._idle_since_ns = None
            else:
                self._idle_since_ns = self._idle_since_ns or time.monotonic_ns()
                await asyncio.sleep(IDLE_POLL_S)

    @property
    def working(self) -> bool:
        return self._idle_since_ns is None or time.monotonic_ns() - self._idle_since_ns < SETTLE_NS

    async def close(self) -> None:
        if hasattr(self, "_client"):
            await self._client.close()

    async def _push(self, frame: bytes | str, last: bool) -> None:
        options = self._adapter.options
        segment: dict[str, Any] = {"finished": last, "is_empty": False}
        segment["tgt_lang"] = options.tgt_lang or self._adapter.languages.target
        if isinstance(frame, str):
            segment |= {"data_type": "text", "index": self._sent_words, "content": frame}
            self._sent_words += 1
        else:
            self._sent_samples += len(frame) // 2
            segment |= {"data_type": "speech", "index": self._sent_samples * 1000 // options.rate}
            segment |= {"content": to_floats(frame).tolist(), "sample_rate": options.rate}
        await self._client.request("PUT", below(self._url, "input"), json=segment)

    async def _pop(self) -> tuple[bool, bool]:
        """Run the agent once. Returns whether it wrote anything, and whether it has finished."""
        try:
            response = await self._client.request("GET", below(self._url, "output"))
        except AdapterError as error:
            if "HTTP 500" not in str(error):
                raise
            raise AdapterError(
                "the agent's service failed (HTTP 500), and its own log says why. If that is 'not JSON serializable', "
                "serve the agent with the script that `live-monitor adapters simuleval` names."
            ) from None
        segment = response.json()
        wrote = bool(segment.get("content")) and not segment.get("is_empty")
        if wrote:
            self._emit(response.arrived_ns, _output(segment))
        return wrote, bool(segment.get("finished"))


def _output(segment: dict[str, Any]) -> Audio | Text:
    if isinstance(segment["content"], str):
        return Text(segment["content"] + " ")  # SimulEval puts a space between writes
    try:
        pcm = from_floats(segment["content"])
    except (TypeError, ValueError, OverflowError):
        raise AdapterError("the agent wrote a segment that is neither text nor a list of samples") from None
    rate = segment.get("sample_rate")
    return Audio(pcm, None if rate == -1 else rate)  # -1 is SimulEval's mark for not given


class SimulEval(Adapter):
    """A SimulEval agent, behind SimulEval's own HTTP service."""

    hint = f"serve it with: python {Path(__file__).parents[1] / 'scripts' / 'serve_simuleval.py'} --agent AGENT.py"
    schemes = ("http", "https")
    default_url = "http://127.0.0.1:12321"
    options_type = SimulEvalOptions
    options: SimulEvalOptions
    frame_ms = 320
    sends_silence = False
    rate_is_assumed = True

    def configure(self) -> None:
        self.input_rate = self.output_rate = self.options.rate

    def check_source(self, *, is_text: bool) -> None:
        """An agent may take either."""

    def link(self) -> Link:
        return SimulEvalLink(self)
