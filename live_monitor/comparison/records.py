"""What a comparison gives. Every figure is in its metric's own unit."""

import json
from collections.abc import Iterable
from statistics import median_high
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from live_monitor.catalogue import is_latency
from live_monitor.evidence import Diagnosis
from live_monitor.findings import Finding
from live_monitor.metrics.aggregation import TOLERATED_SHARE
from live_monitor.result import Fault
from live_monitor.wording import in_words

COMPARISON_FORMAT = 1

Unit = Literal["items", "blocks", "repeats"]
Verdict = Literal["better", "worse", "higher", "lower", "noise", "unknown"]


def rounded(value: float) -> float:
    """To the six places that results have, and never -0.0."""
    return round(float(value), 6) + 0.0


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Interval(_Record):
    """A figure with its 95% interval. If there is none, `low` and `high` are None and `reason` says why."""

    value: float
    low: float | None = None
    high: float | None = None
    units: int
    """How many things were resampled. An item's repeats are drawn with it, unless they are the unit."""
    unit: Unit
    """Whole items, blocks of consecutive sentences, or the repeats of under five items."""
    reason: str | None = None


class Difference(Interval):
    """A run's figure less the first run's, over the items that have a value in both."""

    verdict: Verdict
    """`higher` and `lower` are for a metric with no better direction. `reason` says why one is `unknown`."""
    statement: str
    items: int = 0
    between: tuple[float, float] | None = None
    """The first run's figure and this run's, over those items."""
    p_value: float | None = None
    """Two-sided, and not corrected for other comparisons."""

    @property
    def significant(self) -> bool:
        return self.verdict not in ("noise", "unknown")


class Row(_Record):
    """One metric. Each list has an entry for each run, which is None where there is no figure."""

    label: str
    items: int
    """How many items have a value in every run that measures this."""
    values: list[Interval | None]
    """Each over the items that have a value in that run and in at least one other. In a ranking, over all its own."""
    covered: list[int] = []
    """How many items those are."""
    differences: list[Difference | None]
    """The first is always None, and in a ranking all are."""
    not_measured: dict[str, str]
    """By the name of the run."""


class Shortfall(_Record):
    """A run delivers less than another: beyond noise, or by so much that it cannot be let pass as chance."""

    than: str
    """The other run's name."""
    share: float
    by: Literal["delivered", "linked", "missed"]
    """What `share` is. How much less of the source was `delivered`; where either run has no such figure, how much
    fewer words were `linked`; where that is not known either, all that this run `missed`."""
    p_value: float | None = None
    """Only if it was measured, on enough units."""
    is_plain: bool = True
    """It is large enough to count whatever its interval says."""

    def in_words(self, *, naming: bool = True) -> str:
        """They follow the run's name."""
        than = f" than {self.than}" * naming
        return {
            "delivered": f"delivers {self.share:.0%} less{than}",
            "linked": f"seems to deliver less{than}, with {self.share:.0%} fewer words linked",
            "missed": f"misses {self.share:.0%} of what is said, which {self.than} is not known to do",
        }[self.by]


class Run(_Record):
    name: str
    signature: str
    items: int
    failed: list[str]
    """The ids of its items that failed."""
    missing: list[str]
    """The ids of items that another run has."""
    untrusted: list[str]
    """The ids of its items for which the instrument's own timing was out of bounds."""
    doubtful: list[str] = []
    failed_by_cause: dict[Fault, int] = {}
    shared: int = 0
    """How many of the first run's items it has. Repeats count once."""
    failed_share: float = 0
    """Of its calls on those."""
    unplayed: int = 0
    doubt: str | None = None
    """Why no verdict may rest on its figures."""
    unfit: str | None = None
    """Why it cannot be called the best at anything, as words that follow its name."""
    shortfalls: list[Shortfall] = []
    """One for each run that delivers more. It is never called as fast as those."""
    unaccounted: int = 0
    """How many items have a `delivered_share` in the first run and none in this one, if that is over 5% of them."""

    def short_of(self, others: Iterable["Run"]) -> Shortfall | None:
        """Its surest and largest against any of these."""
        names = {other.name for other in others}
        return next((each for each in self.shortfalls if each.than in names), None)


class SideBySide(_Record):
    """What a comparison and a ranking both have."""

    format: int = COMPARISON_FORMAT
    verdict: str = ""
    """The outcome in one plain sentence."""
    items: int = 0
    """How many items any figure can cover. Repeats count once."""
    runs: list[Run]
    metrics: dict[str, Row]
    """Those that at least one run has."""
    findings: list[Finding]
    """Whatever else could explain a difference. `warnings` has them in words."""
    warnings: list[str] = Field(default_factory=lambda fields: list(map(in_words, fields["findings"])))

    def contends(self, metric: str, run: int) -> bool:
        """Whether a figure can be set beside the others: it is sound, and covers nearly as many items.

        A delay must also not have been bought by delivering less.
        """
        row = self.metrics[metric]
        if row.values[run] is None or self.runs[run].unfit or (is_latency(metric) and self.shortfall(run)):
            return False
        return row.covered[run] >= (1 - TOLERATED_SHARE) * median_high(filter(None, row.covered))

    def shortfall(self, run: int) -> Shortfall | None:
        """Against the runs that it competes with."""
        return self.runs[run].short_of(other for other in self.runs if not other.unfit)

    def to_json(self) -> str:
        return json.dumps(self.model_dump(), indent=2, allow_nan=False)


class Gate(_Record):
    """Whether every run may take the first one's place. Only `passed` says that it may."""

    outcome: Literal["passed", "worse", "unknown"]
    metrics: list[str]
    """Those that were looked at."""
    statements: list[str]


class PartsChange(_Record):
    """The parts of a run's lag against the first run's, over the items that have them in both."""

    part: str | None
    """The one that changed most, such as `waits_for_pause_s`. None if none changed by 0.2 s."""
    changes_s: dict[str, float]
    between: tuple[Diagnosis, Diagnosis]
    statement: str


class Comparison(SideBySide):
    parts: list[PartsChange | None] = []
    """For each run. The first is always None."""
    shared_items: int
    """How many items every run has."""
    gate: Gate | None = None
    clauses: list[str] = Field(default=[], exclude=True)
    """The parts that `verdict` is joined from. The first says who is faster."""


class Standing(_Record):
    run: int
    """An index into `runs`, and into each metric's `values`."""
    name: str
    rank: int | None = None
    """Within its regime. Three systems that share rank 1 are followed by rank 4."""
    pareto: bool = False
    """No ranked system, in any regime, is at least as good on both figures and better on one. One that delivers
    less than another ranked system is not on the front, and keeps no other off it."""
    beats: list[str] = []
    """The systems of its regime that it is better than, after the correction."""
    reason: str | None = None
    """Why it has no rank."""


class Regime(_Record):
    label: str
    limit: float | None = None
    """The most latency that it allows."""
    standings: list[Standing]
    """The best first."""


class Ranking(SideBySide):
    latency: str | None
    quality: str | None
    """If no run has a figure of quality, they are ranked by latency."""
    regimes: list[Regime]
    unranked: list[Standing]
    comparisons: int
    """How many pairs were tested, and corrected for."""

    def shortfall(self, run: int) -> Shortfall | None:
        regimes = ([each.run for each in regime.standings] for regime in self.regimes)
        return self.runs[run].short_of(self.runs[other] for runs in regimes if run in runs for other in runs)

    def groups(self) -> list[tuple[str, list[Standing]]]:
        """The parts of its table, each with its title."""
        parts = [(regime.label, regime.standings) for regime in self.regimes] + [("Not ranked", self.unranked)]
        return [(title, standings) for title, standings in parts if standings]
