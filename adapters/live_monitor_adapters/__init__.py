"""Transports and wire protocols: how live-monitor reaches a system under test."""

from live_monitor_adapters.base import Adapter, AdapterError, Link, NetworkOptions, Options
from live_monitor_adapters.events import (
    Audio,
    Cancel,
    Captions,
    Finished,
    Network,
    Note,
    Problem,
    Ready,
    Received,
    Renew,
    Reply,
    Revision,
    Text,
)
from live_monitor_adapters.transports.websocket import WebSocketAdapter
from live_monitor_adapters.wire import JsonWire, Wire

__all__ = [
    "Adapter",
    "AdapterError",
    "Audio",
    "Cancel",
    "Captions",
    "Finished",
    "JsonWire",
    "Link",
    "Network",
    "NetworkOptions",
    "Note",
    "Options",
    "Problem",
    "Ready",
    "Received",
    "Renew",
    "Reply",
    "Revision",
    "Text",
    "WebSocketAdapter",
    "Wire",
]
