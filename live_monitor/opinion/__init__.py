"""Blind listening tests: the page that raters get, and the scores from their ratings. See docs/listening-tests.md."""

from live_monitor.opinion.records import Opinions
from live_monitor.opinion.returns import rating_files
from live_monitor.opinion.scoring import scores
from live_monitor.opinion.wording import Table, table

__all__ = ["Opinions", "Table", "rating_files", "scores", "table"]
