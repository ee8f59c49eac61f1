"""The most that one message from a system may hold."""

import json
import re
from itertools import accumulate
from typing import Any

from live_monitor_adapters.base import AdapterError

# Over a quarter of an hour of speech at 24 kHz, in base64.
MAX_MESSAGE_BYTES = 64 * 2**20
# Python's own limit differs from release to release, and code that walks the value has a lower one.
MAX_JSON_DEPTH = 100
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}


def too_large() -> AdapterError:
    return AdapterError(
        f"the system sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB. Have it send smaller chunks."
    )


def parse_json(message: str | bytes) -> Any:
    """Raises ValueError if it is not JSON, or is nested more than MAX_JSON_DEPTH deep."""
    text = message if isinstance(message, str) else message.decode("utf-8-sig")
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH:
        changes = (_DEPTH_CHANGE.get(token[0], 0) for token in _STRING_OR_BRACKET.finditer(text))
        if any(depth > MAX_JSON_DEPTH for depth in accumulate(changes)):
            raise ValueError("it is nested too deeply")
    return json.loads(text)
