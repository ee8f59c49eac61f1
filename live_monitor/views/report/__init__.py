"""Runs as one HTML page that works offline. See docs/report.md."""

from live_monitor.views.report.page import check_output, render, write_output

__all__ = ["check_output", "render", "write_output"]
