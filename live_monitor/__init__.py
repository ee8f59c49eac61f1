"""Measure the latency and quality of simultaneous speech-to-speech translation, in wall-clock time."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from live_monitor.errors import InputError, LiveMonitorError

if TYPE_CHECKING:
    from live_monitor import metrics
    from live_monitor.api import compare, export, measure, measure_each, opened, report, score, watch

__all__ = [
    "InputError",
    "LiveMonitorError",
    "compare",
    "export",
    "measure",
    "measure_each",
    "metrics",
    "opened",
    "report",
    "score",
    "watch",
]

# ONNX Runtime, which runs the VAD, reports to its maker unless told not to before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    """Import on first use: `--help` and the probe's process need none of this."""
    if name == "metrics":
        return import_module("live_monitor.metrics")
    if name in __all__:
        return getattr(import_module("live_monitor.api"), name)
    raise AttributeError(f"module 'live_monitor' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
