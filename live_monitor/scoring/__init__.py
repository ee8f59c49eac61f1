"""From a recording to its figures and warnings, and from those to a result, here or on a cluster."""

from importlib import import_module


def __getattr__(name: str) -> object:
    """`score` and `opened` are public under this path too. They live in api.py, which imports this package."""
    if name in ("score", "opened"):
        return getattr(import_module("live_monitor.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
