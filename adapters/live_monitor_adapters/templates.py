"""A profile's messages, with the placeholders that change from one message to the next."""

import json
import re
import uuid
from collections.abc import Callable, Mapping

from pydantic import JsonValue

from live_monitor_adapters.masking import CHANGING_NAME

_CHANGING = re.compile(rf"\$\$|\$\{{({CHANGING_NAME})\}}", re.ASCII)
# These mark a name that is a whole value, and one that is inside a string. No profile's own text can hold them.
_WHOLE, _INSIDE = (f"<{uuid.uuid4().hex}>" for _ in range(2))
_SLOT = re.compile(rf'"{_WHOLE}([\w.:-]+){_WHOLE}"|{_INSIDE}([\w.:-]+){_INSIDE}')


class Template:
    """It is written as JSON once, as frames are sent in the loop that times the call.

    A placeholder that is a whole value keeps its type, such as a number, unless its name ends in `:text`.
    """

    def __init__(self, message: JsonValue, filled: Callable[[JsonValue], JsonValue]) -> None:
        """`filled` puts in the placeholders that stay the same throughout a call."""
        pieces = _SLOT.split(json.dumps(filled(_marked(message))))
        self._start = pieces[0]
        self._slots = [
            (whole or inside.removesuffix(":text"), bool(whole), after)
            for whole, inside, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
        ]
        self.names = {name for name, _, _ in self._slots}

    def written(self, values: Mapping[str, JsonValue]) -> str:
        pieces = [self._start]
        for name, is_whole, after in self._slots:
            text = json.dumps(value := values[name])
            pieces += text if is_whole else (text if isinstance(value, str) else json.dumps(text))[1:-1], after
        return "".join(pieces)


def _marked(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _marked(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_marked(item) for item in value]
    if not isinstance(value, str):
        return value
    if (whole := _CHANGING.fullmatch(value)) and whole[1] and not whole[1].endswith(":text"):
        return f"{_WHOLE}{whole[1]}{_WHOLE}"
    # `filled` undoes the escape $$ only in text that still has ${, so that is left for it or done here.
    marked = _CHANGING.sub(lambda found: f"{_INSIDE}{found[1]}{_INSIDE}" if found[1] else found[0], value)
    return marked.replace("$$", "$") if "${" in value and "${" not in marked else marked
