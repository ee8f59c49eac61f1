"""What was found wrong or worth knowing, as a code with values. `wording.py` has the sentence for each code."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Severity = Literal["failed", "doubtful", "warning"]


class Finding(BaseModel):
    """The code of one that is `failed` or `doubtful` is the cause in its item's verdict."""

    model_config = ConfigDict(frozen=True)

    code: str
    severity: Severity = "warning"
    values: dict[str, Any] = {}
    """Numbers, texts and lists of them, as JSON holds them."""
    direction: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """Such as `en-fr`, if it was found in only one direction of a two-way call."""


def found(severity: Severity, code: str, /, **values: object) -> Finding:
    return Finding(code=code, severity=severity, values={name: _plain(value) for name, value in values.items()})


def failed(code: str, /, **values: object) -> Finding:
    return found("failed", code, **values)


def doubtful(code: str, /, **values: object) -> Finding:
    return found("doubtful", code, **values)


def warning(code: str, /, **values: object) -> Finding:
    return found("warning", code, **values)


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return round(float(value), 6) if isinstance(value, float) else value
