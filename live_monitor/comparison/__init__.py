"""How far a figure can be trusted, whether two runs differ by more than noise, and ranks. See docs/comparing.md."""

from live_monitor.comparison.anonymity import anonymised
from live_monitor.comparison.conclusion import compare, verdict
from live_monitor.comparison.estimates import intervals
from live_monitor.comparison.gating import gate
from live_monitor.comparison.ranking import rank
from live_monitor.comparison.records import Comparison, Difference, Gate, Interval, Ranking, Row, Verdict

__all__ = [
    "Comparison",
    "Difference",
    "Gate",
    "Interval",
    "Ranking",
    "Row",
    "Verdict",
    "anonymised",
    "compare",
    "gate",
    "intervals",
    "rank",
    "verdict",
]
