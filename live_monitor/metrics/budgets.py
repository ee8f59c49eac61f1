"""Limits on the figures of a run, such as `laal_s<3` or `p90(laal_s)<=4`, and whether they were met."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from live_monitor.catalogue import AT_AN_EVEN_PACE, Metrics, kind_of
from live_monitor.errors import InputError
from live_monitor.metrics.aggregation import failure_rate, is_never, own_figures
from live_monitor.result import Budget, Item, Summary

FAILURE_RATE = "failure_rate"
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PERCENTILES = {"min": 0, "median": 50, "max": 100}
_OVER_ITEMS = re.compile(r"(min|median|max|p[0-9]{1,2}(?:\.[0-9]{1,3})?)\s*\((.*)\)")


def parse(texts: Iterable[str], optional_names: Sequence[str] = ()) -> list[Budget]:
    """`optional_names` are those of the metrics that were asked for with --metric."""
    return [_parsed(text, [*Metrics.model_fields, FAILURE_RATE, *optional_names]) for text in texts]


def _parsed(text: str, known: Sequence[str]) -> Budget:
    comparison: Any
    try:
        figure, comparison, number = (part.strip() for part in re.split("([<>]=?)", text))
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = math.nan
    if not math.isfinite(limit):
        raise InputError(
            f"--budget cannot be {text!r}. Give NAME<NUMBER in quotes, or the same with >, <= or >=: 'laal_s<3', "
            "'p90(laal_s)<4' or 'failure_rate<=5%'."
        )
    over_items, name = (found[1], found[2].strip()) if (found := _OVER_ITEMS.fullmatch(figure)) else (None, figure)
    if name not in known:
        hint = f"Did you mean {close[0]}? " if (close := get_close_matches(name.lower(), known, 1)) else ""
        raise InputError(
            f"--budget names an unknown metric, {name!r}. {hint}For a percentile over items, write p90(NAME). "
            f"The metrics are: {', '.join(known)}."
        )
    if number.endswith("%") and name != FAILURE_RATE and kind_of(name).unit != "share":
        raise InputError(f"--budget cannot be {text!r}: {name} is not a share. Leave out the %.")
    if name == FAILURE_RATE and (over_items or limit >= 1):
        raise InputError(
            f"--budget cannot be {text!r}. The failure rate is one share, below 1, as in 'failure_rate<=5%'."
        )
    return Budget(metric=name, comparison=comparison, limit=limit, over_items=over_items)


def by_direction(budgets: Sequence[Budget], directions: Collection[str]) -> list[Budget]:
    """Each once for each direction. Failures and the optional metrics belong to whole calls."""
    found = []
    for budget in budgets:
        if directions and budget.metric in AT_AN_EVEN_PACE:
            raise InputError(
                f"--budget {str(budget)!r} takes one speaker to talk all through the call, and --between has two. "
                "Use word_lag_s or turn_gap_s."
            )
        is_shared = budget.metric in Metrics.model_fields and not budget.direction
        found += [budget.model_copy(update={"direction": name}) for name in directions if is_shared] or [budget]
    return found


def judged_over(budget: Budget, items: Sequence[Item], summary: Summary) -> Budget:
    if name := budget.direction:
        if name not in summary.directions:
            return judged(budget, None)
        items, summary = [item.directions[name] for item in items if name in item.directions], summary.directions[name]
    return judged(budget, value_of(budget, items, summary), summary.doubt)


def value_of(budget: Budget, items: Sequence[Item], summary: Metrics) -> float | None:
    if budget.metric == FAILURE_RATE:
        return summary.failure_rate if isinstance(summary, Summary) else failure_rate(items) if items else None
    value: float | None = getattr(summary, budget.metric, None)
    if budget.over_items is None or value is None:
        return value
    percent = _PERCENTILES[budget.over_items] if budget.over_items in _PERCENTILES else float(budget.over_items[1:])
    values = own_figures(budget.metric, items)
    value = round(float(np.percentile(values, percent)), 6) if values else None
    return None if value is None or is_never(budget.metric, value) else value


def judged(budget: Budget, value: float | None, doubt: str | None = None) -> Budget:
    met = value is not None and _COMPARISONS[budget.comparison](value, budget.limit)
    doubt = doubt if met and budget.metric != FAILURE_RATE else None
    return budget.model_copy(update={"value": value, "met": met and not doubt, "doubt": doubt})
