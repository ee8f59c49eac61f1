"""The instrument's floor on this machine: known delays, through our own echo servers, as the probe reads them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

import live_monitor_replay as recordings
from live_monitor.analysis.call_log import spread_of
from live_monitor.audio import Samples, from_pcm, resample, to_pcm
from live_monitor.cli.systems.server import launched
from live_monitor.errors import LiveMonitorError
from live_monitor.evidence import Spread
from live_monitor.inputs.item import Input
from live_monitor.running.planning import Plan
from live_monitor.running.probe.process import Probe
from live_monitor.settings import PacingSettings, Settings
from live_monitor_adapters.registry import choose

Transport = Literal["websocket", "webrtc"]
TRANSPORTS: tuple[Transport, ...] = ("websocket", "webrtc")
DELAYS_S = (0.1, 1.0)


class Reading(BaseModel):
    """Errors are measured less true, for each frame. They include the echo server's own lateness."""

    transport: Transport
    delay_s: float
    frames: int
    error_ms: Spread


def calibrate(transports: Sequence[Transport], delays_s: Sequence[float], seconds: float) -> Iterator[Reading]:
    for transport in transports:
        for delay_s in delays_s:
            with launched("echo", "--transport", transport, "--delay-s", str(delay_s)) as url:
                errors_ns = _errors_ns(url, delay_s, seconds)
            yield Reading(transport=transport, delay_s=delay_s, frames=len(errors_ns), error_ms=spread_of(errors_ns))


def _errors_ns(url: str, delay_s: float, seconds: float) -> list[int]:
    """For each chunk: when it arrived, less when its last sample was spoken, less the known delay."""
    adapter = choose(url)
    rate = adapter.input_rate
    noise = np.random.default_rng(0).normal(0, 0.1, round(seconds * 8000)).astype(np.float32)
    source = resample(noise, 8000, rate)
    pacing = PacingSettings(frame_ms=adapter.frame_ms, max_tail_s=delay_s + 0.2)
    item = Input("noise", "noise", "noise", seconds, audio=to_pcm(source))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "noise"
        with Probe().call(Plan(adapter, [item], Settings(), pacing).create(item, folder)) as call:
            call.finished.wait()
        if call.failure:
            raise LiveMonitorError(f"{call.failure}.")
        with recordings.Reader(folder) as reader:
            events = list(reader.events())
            chunks = [event for event in events if isinstance(event, recordings.Audio)]
            returned = from_pcm(b"".join(map(reader.output_pcm, chunks)))
    if not chunks:
        reason = events[-1].reason if events and isinstance(events[-1], recordings.End) else "the probe stopped"
        raise LiveMonitorError(f"nothing came back from the echo server ({reason}).")

    zero_ns = next(event.at_ns for event in events if isinstance(event, recordings.Start))
    shift = _shift(source, returned)
    ends = [(chunk.at_ns, chunk.offset_samples + chunk.samples - shift) for chunk in chunks]
    return [at_ns - zero_ns - end * 10**9 // rate - round(delay_s * 1e9) for at_ns, end in ends if end <= len(source)]


def _shift(source: Samples, returned: Samples) -> int:
    """How many samples later the source lies in what came back. This finds a codec's delay, where it has one."""
    size = len(source) + len(returned)
    match = np.fft.irfft(np.fft.rfft(returned, size) * np.fft.rfft(source, size).conj(), size)
    return (int(match.argmax()) + len(source)) % size - len(source)
