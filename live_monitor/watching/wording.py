"""The parts of an alert's message that depend on a figure or on someone else's words."""

from live_monitor.catalogue import Kind, kind_of
from live_monitor.metrics.budgets import FAILURE_RATE
from live_monitor.result import Budget

_SIDES = {"<": "under", ">": "over", "<=": "at most", ">=": "at least"}
_UNITS = {"s": " s", "s/min": " s a minute", "points": " points", "share": "%"}


def sentence(text: str) -> str:
    text = text.strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.3g} min" if seconds < 7200 else f"{seconds / 3600:.3g} h"


def budget_sentence(budget: Budget, window_s: float | None = None, why_missing: str | None = None) -> str:
    kind = Kind("The share of calls that failed", "share") if budget.metric == FAILURE_RATE else kind_of(budget.metric)
    label = f"{kind.label} ({budget.over_items} of the calls)" if budget.over_items else kind.label
    scale, unit = 100 if kind.unit == "share" else 1, _UNITS.get(kind.unit, "")
    limit = f"{_SIDES[budget.comparison]} {scale * budget.limit:g}{unit} ({budget})"
    if budget.value is None:
        return sentence(f"{label} should be {limit}, but has no value: {why_missing or 'it was not measured'}")
    # A value that is just past its limit must not be rounded onto it.
    value = scale * budget.value
    digits = next((n for n in range(3, 9) if float(f"{value:.{n}g}") != scale * budget.limit), 3)
    span = duration(window_s) if window_s else "window"
    found = f"{label} came to {float(f'{value:.{digits}g}'):.9g}{unit} over the last {span}"
    if budget.doubt:
        return f"{found}, but that is doubtful, so it does not count as {limit}. {budget.doubt}"
    return f"{found}, which is {limit}." if budget.met else f"{found}, but should be {limit}."
