"""How far a figure can be trusted, and whether two runs differ by more than noise. See docs/comparing.md."""

from live_monitor.comparison.estimates import intervals
from live_monitor.comparison.naming import check_names, run_names
from live_monitor.comparison.pairing import compare, without_words
from live_monitor.comparison.records import Comparison, Difference, Interval, Row, Run, Verdict

__all__ = [
    "Comparison",
    "Difference",
    "Interval",
    "Row",
    "Run",
    "Verdict",
    "check_names",
    "compare",
    "intervals",
    "run_names",
    "without_words",
]
