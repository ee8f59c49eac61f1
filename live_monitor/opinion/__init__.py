"""Blind listening tests: the page that raters get, and the scores from their ratings. See docs/listening-tests.md."""

from live_monitor.opinion.scoring import Opinions, scores
from live_monitor.opinion.wording import Table, table

__all__ = ["Opinions", "Table", "scores", "table"]
