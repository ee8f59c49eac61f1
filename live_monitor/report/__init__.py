"""Runs as one HTML page that works offline. See docs/report.md."""

from live_monitor.report.output import check_output, write_output
from live_monitor.report.page import render

__all__ = ["check_output", "render", "write_output"]
