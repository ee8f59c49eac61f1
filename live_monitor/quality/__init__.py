"""The optional metrics of --metric: meaning, voice and intent. They run after timing has ended.

A custom metric is a function that takes a `Sample` and returns a number, None or a `Score`.
"""

from live_monitor.quality.applying import apply, check, names, needs_source_text
from live_monitor.quality.sample import NotMeasured, Sample, Score

__all__ = ["NotMeasured", "Sample", "Score", "apply", "check", "names", "needs_source_text"]
