"""Sound devices through PortAudio, with their samples placed on the monotonic clock."""

import statistics
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from live_monitor_adapters.base import AdapterError

Direction = Literal["input", "output"]

BLOCK_S = 0.005
# A stream's first reports of its own latency are wild.
WARM_UP_S = 0.7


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


def capture(device: Device, deliver: Callable[[int, bytes, bool], None]) -> Any:
    """Start recording in mono. PortAudio's thread calls `deliver` with each block after the warm-up.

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

    return open_stream(device, "input", blocksize=round(BLOCK_S * device.rate), latency=0.03, callback=on_block)
