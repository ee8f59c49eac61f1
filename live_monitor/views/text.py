"""Format numbers, and make outside text safe to show."""

import re

# Control characters start terminal escapes, and the bidirectional overrides reorder what is around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with anything that a terminal would obey written out as an escape."""
    return _UNSAFE.sub(lambda match: " " if match[0] in "\t\r\n" else ascii(match[0])[1:-1], text)


def seconds(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.2f} s"


def milliseconds(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f} ms"
