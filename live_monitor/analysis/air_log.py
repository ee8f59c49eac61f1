"""When each side of a recording of live streams was off the air, and how surely its live edge was known."""

from math import inf
from statistics import median

from live_monitor.evidence import Gap, Streams
from live_monitor_replay import Air, Side


class AirLog:
    """Times are seconds from time zero."""

    def __init__(self) -> None:
        self.down: dict[Side, Gap] = {}
        """The gaps that have not ended."""
        self.on_air_s = 0.0
        """When the last gap ended."""
        self._gaps: list[Gap] = []
        self._transports: dict[Side, str] = {}
        self._uncertainties_ns: dict[Side, list[int]] = {}

    def add(self, event: Air, at_s: float) -> None:
        if event.down:
            self.down.setdefault(event.side, Gap(side=event.side, start_s=at_s, end_s=at_s, reason=event.down))
            return
        if gap := self.down.pop(event.side, None):
            self._gaps.append(gap.model_copy(update={"end_s": at_s}))
            self.on_air_s = at_s
        self._transports[event.side] = event.transport
        self._uncertainties_ns.setdefault(event.side, []).append(event.uncertainty_ns)

    @property
    def latest(self) -> Gap | None:
        """The gap that goes on. With no floor, nothing can be said of an output."""
        return self.down.get("source") or self.down.get("output")

    def lacked_floor(self, from_s: float, until_s: float, lag_s: float) -> bool:
        """Whether all output in this time may translate what was said before we joined, or with the floor down."""
        gaps = [(gap.start_s, gap.end_s) for gap in self._gaps if gap.side == "source"]
        gaps += [(self.down["source"].start_s, inf)] if "source" in self.down else []
        return any(start_s <= from_s and until_s <= end_s + lag_s for start_s, end_s in [(0, 0), *gaps])

    def streams(self, ended_s: float) -> Streams:
        gaps = [*self._gaps, *(gap.model_copy(update={"end_s": ended_s}) for gap in self.down.values())]
        usual_ns = [median(each) for each in self._uncertainties_ns.values()]
        return Streams(
            source_transport=self._transports.get("source"),
            transport=self._transports.get("output"),
            # Either edge can only be placed too late, so the two errors do not add up.
            uncertainty_s=round(max(usual_ns) / 1e9, 3) if len(usual_ns) == 2 else None,
            gaps=sorted((gap for gap in gaps if gap.end_s > gap.start_s), key=lambda gap: gap.start_s),
        )
