"""Blind listening tests: the page that raters get, and the scores from their ratings. See docs/listening-tests.md."""

from live_monitor.opinion.scoring import Opinions, scores

__all__ = ["Opinions", "scores"]
