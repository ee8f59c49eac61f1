"""Transports and wire protocols: how live-monitor reaches a system under test."""

from live_monitor_adapters.base import Adapter, AdapterError, Link, Options
from live_monitor_adapters.events import Audio, Note, Received, Text
from live_monitor_adapters.registry import choose

__all__ = ["Adapter", "AdapterError", "Audio", "Link", "Note", "Options", "Received", "Text", "choose"]
