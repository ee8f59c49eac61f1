"""Record one output of a live event beside its floor, as a call in which nothing is sent.

Both sides are written a frame at a time, once both are known. So the recording is as late as the slower transport
makes it, and its times are those of the live edge all the same.
"""

import asyncio
from collections import deque

from live_monitor.host.timers import Clock
from live_monitor.running.probe.process import Tuning
from live_monitor.running.streams.addresses import FLOOR
from live_monitor.running.streams.timeline import FRAME_NS, FRAME_SAMPLES, SILENT_FRAME, Frame
from live_monitor.running.streams.tuner import Tuner
from live_monitor_replay import Air, Cause, End, EndedBy, Sent, Side, Start, Text, Tick, Writer

READY_TIMEOUT_S = 15
_MOST_FRAMES_AT_ONCE = 50
_FRAMES_PER_REPORT = 100
_LATEST_TICKS = 20


class Listener:
    is_owing = False

    def __init__(self, tuner: Tuner, tuning: Tuning, writer: Writer, clock: Clock) -> None:
        self._tuner, self._output, self._writer, self._clock = tuner, tuning.output, writer, clock
        self._length = max(1, round(tuning.length_s * 1e9 / FRAME_NS)) if tuning.length_s else None
        self._is_sample = tuning.is_sample
        self._ended = asyncio.Event()
        self._failures = tuner.connection(tuning.output).failures
        self._frames = 0
        self._now_ns: int | None = None
        """The recording's time, once it has started."""
        self._off_air: dict[Side, bool] = {}
        self._lags_ns: deque[int] = deque(maxlen=_LATEST_TICKS)

    async def run(self, begin_ns: int) -> None:
        self._tuner.use_for(sample=self._is_sample)
        while not self._ended.is_set() and not self._writer.failure:
            now_ns = self._clock.now_ns()
            if self._tuner.first is None:
                self._check_floor(begin_ns, now_ns)
            elif not self._frames and (failure := self._failures.get(self._output)) and failure.lasting:
                self._tuner.next[self._output] = max(self._tuner.next[self._output], self._tuner.track(FLOOR).end)
                self.end("error", f"{self._tuner.connection(self._output).name} cannot be heard: {failure}")
            else:
                self._record_frames(self._tuner.first)
            await self._clock.sleep_until(now_ns + FRAME_NS)

    def record_tick(self, _last_due_ns: int, tick: Tick) -> None:
        """The edge is set by the promptest arrival, so a stall of ours moves nothing unless we are never prompt."""
        self._lags_ns.append(min(tick.lags_ns, default=0))

    def fall_quiet(self) -> None:
        """An event is not over because it pauses."""

    def end(self, ended_by: EndedBy, reason: str = "", cause: Cause = "system") -> None:
        """The first reason to end is the one recorded."""
        if not self._ended.is_set():
            self._writer.add(End(self._now_ns or self._clock.now_ns(), ended_by, reason, cause=cause))
        self._ended.set()

    def _check_floor(self, begin_ns: int, now_ns: int) -> None:
        tuner, floor = self._tuner, self._tuner.connection(FLOOR)
        failure = floor.failures.get(FLOOR)
        is_coming = tuner.is_on_air(FLOOR) or tuner.is_settling(FLOOR, now_ns)
        is_overdue = now_ns > begin_ns + READY_TIMEOUT_S * 1e9 and not is_coming
        if is_overdue or (failure and (failure.lasting or floor.is_over)):
            self.end("error", f"the floor, {floor.name}, is not on the air: {tuner.track(FLOOR).reason}")

    def _record_frames(self, first: int) -> None:
        tuner = self._tuner
        source, heard, start = tuner.track(FLOOR), tuner.track(self._output), tuner.next[self._output]
        for number in range(start, min(source.end, heard.end, start + _MOST_FRAMES_AT_ONCE)):
            if source.frame(number).off_air and tuner.connection(FLOOR).is_over:
                self.end("user" if self._frames else "error", "the floor's pipe has closed")
                return
            self._record(tuner.epoch_ns + number * FRAME_NS, source.frame(number), heard.frame(number))
            tuner.next[self._output] = number + 1
            # All outputs' recordings end at the same frames, so that their floors stay the same.
            if self._length and (number + 1 - first) % self._length == 0:
                self.end("user", cause="user")
                return

    def _record(self, start_ns: int, source: Frame, heard: Frame) -> None:
        writer, end_ns = self._writer, start_ns + FRAME_NS
        if not self._frames:
            writer.add(Start(start_ns))
        self._report(start_ns, "source", FLOOR, source)
        self._report(start_ns, "output", self._output, heard)
        writer.add_audio(start_ns, heard.pcm)
        for at_ns, text in heard.cues:
            writer.add(Text(at_ns, text))
        writer.add_source(source.pcm or SILENT_FRAME)
        writer.add(Sent(end_ns, end_ns, end_ns, self._frames * FRAME_SAMPLES, FRAME_SAMPLES))
        writer.add(Tick(end_ns, (min(self._lags_ns, default=0),)))
        self._frames, self._now_ns = self._frames + 1, end_ns

    def _report(self, at_ns: int, side: Side, part: int, frame: Frame) -> None:
        if self._off_air.get(side) == bool(frame.off_air) and self._frames % _FRAMES_PER_REPORT:
            return
        self._off_air[side], connection = bool(frame.off_air), self._tuner.connection(part)
        # Parts of one connection keep its clock, so whatever moves one moves the other.
        is_shared = self._tuner.connection(FLOOR) is self._tuner.connection(self._output)
        uncertainty_ns = 0 if is_shared else connection.timeline.uncertainty_ns
        self._writer.add(Air(at_ns, side, frame.off_air, connection.timeline.transport, uncertainty_ns))
