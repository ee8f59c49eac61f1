"""For an app with no API: play the source into one sound device, and record another."""

import asyncio
import time
from collections import deque
from typing import Any

from pydantic import Field

from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link, Options
from live_monitor_adapters.events import Audio, Note
from live_monitor_adapters.transports import sound

# Frames are handed over this long before the device needs them. Each sample is then played at its own time.
SLACK_NS = 200_000_000
DEAD_AFTER_NS = 5 * 10**9


class DeviceOptions(Options):
    play: str | None = Field(default=None, description="The device that the app listens to, by number or name")
    record: str | None = Field(default=None, description="The device that the app speaks into")
    offset_ms: float = Field(default=0, ge=-1000, le=1000, description="What a direct loopback reads, to subtract")


class DeviceLink(Link):
    _emit: Emit

    def __init__(self, adapter: "Devices") -> None:
        self._adapter = adapter
        self._clock = sound.SampleClock(adapter.input_rate)
        self._streams: list[Any] = []
        self._frames: deque[bytes] = deque()
        self._unplayed = bytearray()
        self._unplayed_from: int | None = None
        self._last_block_ns = 0
        self._recording = False

    async def open(self, emit: Emit) -> None:
        self._emit = emit
        self._loop = asyncio.get_running_loop()
        adapter = self._adapter
        block = round(sound.BLOCK_S * adapter.input_rate)
        player = sound.open_stream(adapter.player, "output", blocksize=block, latency=0.1, callback=self._play)
        self._streams += [player, sound.capture(adapter.recorder, self._on_block)]
        while not self._last_block_ns or self._clock.samples < sound.WARM_UP_S * adapter.input_rate:
            await asyncio.sleep(0.05)
        self.lead_ns = SLACK_NS + max(0, self._clock.time_ns(self._clock.samples) - time.monotonic_ns())

    def begin(self, zero_ns: int) -> None:
        self._unplayed_from = self._clock.position(zero_ns)
        self._recording = True

    async def send(self, pcm: bytes, last: bool) -> None:
        self._frames.append(pcm)

    async def receive(self) -> None:
        while time.monotonic_ns() < self._last_block_ns + DEAD_AFTER_NS:
            await asyncio.sleep(0.2)
        raise AdapterError(f"the sound device {self._adapter.recorder.name!r} has stopped recording")

    async def close(self) -> None:
        self._recording = False  # the streams stop with the process: closing a stuck device would block

    def _play(self, out: Any, samples: int, times: Any, status: Any) -> None:
        """On PortAudio's thread."""
        ahead_s = times.outputBufferDacTime - times.currentTime if times.outputBufferDacTime else 0
        position = self._clock.samples
        self._clock.add_block(time.monotonic_ns(), ahead_s, samples)
        block = b""
        if self._unplayed_from is not None and position + samples > self._unplayed_from:
            while self._frames:
                self._unplayed += self._frames.popleft()
            # Audio whose time has passed is dropped. Played late, it would be counted as the system's lag.
            wait, late = max(0, self._unplayed_from - position), max(0, position - self._unplayed_from)
            block = bytes(2 * wait) + self._unplayed[2 * late : 2 * (late + samples - wait)]
            used = min(len(self._unplayed) // 2, late + samples - wait)
            del self._unplayed[: 2 * used]
            self._unplayed_from += used
            if status.output_underflow or len(block) < 2 * samples:
                self._later(time.monotonic_ns(), Note("dropout", "playing"))
        out[:] = block.ljust(2 * samples, b"\0")

    def _on_block(self, heard_ns: int, pcm: bytes, lost: bool) -> None:
        """On PortAudio's thread."""
        self._last_block_ns = time.monotonic_ns()
        if lost:
            self._later(self._last_block_ns, Note("dropout", "recording"))
        self._later(heard_ns - round(self._adapter.options.offset_ms * 1e6), Audio(pcm))

    def _later(self, at_ns: int, event: Audio | Note) -> None:
        if self._recording:
            self._loop.call_soon_threadsafe(self._emit, at_ns, event)


class Devices(Adapter):
    """Plays into one sound device and records another, for an app with no API."""

    default_url = ""
    options_type = DeviceOptions
    options: DeviceOptions
    takes_microphone = False

    def configure(self) -> None:
        self.player = sound.find_device(self.options.play, "output")
        self.recorder = sound.find_device(self.options.record, "input")
        self.input_rate, self.output_rate = self.player.rate, self.recorder.rate

    def secrets(self) -> list[str]:
        """Its options are sent to nobody, and a message must be able to name a device."""
        return []

    def link(self) -> Link:
        return DeviceLink(self)
