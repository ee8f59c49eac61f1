"""Sound devices through PortAudio, on the monotonic clock, and the adapter that uses two for an app with no API."""

import asyncio
import statistics
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link, Options
from live_monitor_adapters.events import Audio, Note

Direction = Literal["input", "output"]

BLOCK_S = 0.005
# A stream's first reports of its own latency are wild.
WARM_UP_S = 0.7


# Frames are handed over this long before the device needs them. Each sample is then played at its own time.
SLACK_NS = 200_000_000
DEAD_AFTER_NS = 5 * 10**9


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    inputs: int
    outputs: int
    rate: int


def portaudio() -> Any:
    try:
        import sounddevice
    except OSError:
        raise AdapterError(
            "sound devices need the PortAudio library, which was not found. On Debian or Ubuntu, install libportaudio2."
        ) from None
    return sounddevice


def list_devices() -> list[Device]:
    return [_device(info) for info in portaudio().query_devices()]


def find_device(name: str | None, direction: Direction) -> Device:
    """By number or by part of its name, or else the default."""
    library = portaudio()
    try:
        return _device(library.query_devices(int(name) if name and name.isdecimal() else name or None, direction))
    except (ValueError, library.PortAudioError):
        which = f"no single {direction} device matches {name!r}" if name else f"there is no default {direction} device"
        raise AdapterError(f"{which}. See `live-monitor devices`.") from None


def _device(info: dict[str, Any]) -> Device:
    rate = round(info["default_samplerate"])
    return Device(info["index"], info["name"], info["max_input_channels"], info["max_output_channels"], rate)


def open_stream(device: Device, direction: Direction, channels: int = 1, **settings: Any) -> Any:
    """A running stream of PCM16 at the device's own rate."""
    library = portaudio()
    kind = library.RawInputStream if direction == "input" else library.RawOutputStream
    try:
        stream = kind(device.rate, device=device.index, channels=channels, dtype="int16", **settings)
        stream.start()
    except library.PortAudioError as error:
        raise AdapterError(f"cannot open the sound device {device.name!r}: {error}. Is it in use?") from None
    return stream


class SampleClock:
    """When each sample of a stream passes the converter, by the device's own reports.

    Those are on a clock of PortAudio's choosing, so only their differences are used. The median of the
    last half second smooths out their jitter, and follows the drift of the device's crystal.
    """

    def __init__(self, rate: int) -> None:
        self.samples = 0
        self._rate = rate
        self._origins_ns: deque[int] = deque(maxlen=round(0.5 / BLOCK_S))
        self._origin_ns = 0

    def add_block(self, now_ns: int, from_now_s: float, samples: int) -> None:
        """The block's first sample passes the converter `from_now_s` after `now_ns`."""
        self._origins_ns.append(now_ns + round(from_now_s * 1e9) - self.samples * 10**9 // self._rate)
        self._origin_ns = statistics.median_low(self._origins_ns)
        self.samples += samples

    def time_ns(self, position: int) -> int:
        return self._origin_ns + position * 10**9 // self._rate

    def position(self, time_ns: int) -> int:
        return (time_ns - self._origin_ns) * self._rate // 10**9


def capture(device: Device, deliver: Callable[[int, bytes, bool], None], channels: int = 1) -> Any:
    """Start recording. PortAudio's thread calls `deliver` with each block after the warm-up.

    It gets the time that the block's first sample was heard, the PCM16, and whether samples were lost before it.
    """
    clock = SampleClock(device.rate)

    def on_block(data: Any, samples: int, times: Any, status: Any) -> None:
        now_ns = time.monotonic_ns()
        # Some hosts report no times. The block is then at least as old as it is long.
        age_s = times.currentTime - times.inputBufferAdcTime if times.inputBufferAdcTime else 0
        clock.add_block(now_ns, -max(age_s, samples / device.rate), samples)
        if clock.samples > WARM_UP_S * device.rate:
            deliver(clock.time_ns(clock.samples - samples), bytes(data), status.input_overflow)

    return open_stream(
        device, "input", channels, blocksize=round(BLOCK_S * device.rate), latency=0.03, callback=on_block
    )


class DeviceOptions(Options):
    play: str | None = Field(default=None, description="The device that the app listens to, by number or name")
    record: str | None = Field(default=None, description="The device that the app speaks into")
    offset_ms: float = Field(default=0, ge=-1000, le=1000, description="What a direct loopback reads, to subtract")


class DeviceLink(Link):
    _emit: Emit

    def __init__(self, adapter: "Devices") -> None:
        self._adapter = adapter
        self._clock = SampleClock(adapter.input_rate)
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
        block = round(BLOCK_S * adapter.input_rate)
        player = open_stream(adapter.player, "output", blocksize=block, latency=0.1, callback=self._play)
        self._streams += [player, capture(adapter.recorder, self._on_block)]
        while not self._last_block_ns or self._clock.samples < WARM_UP_S * adapter.input_rate:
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
        self.player = find_device(self.options.play, "output")
        self.recorder = find_device(self.options.record, "input")
        self.input_rate, self.output_rate = self.player.rate, self.recorder.rate

    def secrets(self) -> list[str]:
        """Its options are sent to nobody, and a message must be able to name a device."""
        return []

    def link(self) -> Link:
        return DeviceLink(self)
