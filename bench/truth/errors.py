"""How far a run's words and figures are from the truth, in milliseconds, as rows of a table."""

import re
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from bench.truth.corpus import Case
from testkit.truth import end_errors, start_errors

FIGURES = ("laal_s", "start_offset_s", "end_offset_s")
HEADINGS = ("Sentences", "Miscounted", "Word start", "Word end", "LAAL", "LAAL median", "Start Offset", "End Offset")


@dataclass(frozen=True)
class Outcome:
    case: Case
    miscounted: bool
    starts: list
    ends: list
    figures: dict


def outcome(case, words, figures):
    """Word errors are over the words that were recognised rightly. The figures take every sentence as it came."""
    truth = case.script().words
    errors = {name: figures[name] - true for name, true in case.figures(truth).items() if figures[name] is not None}
    return Outcome(case, len(words) != len(truth), start_errors(words, truth), end_errors(words, truth), errors)


def spread(errors_s):
    """Bias, mean absolute error and the 95th percentile of the absolute error."""
    errors = 1000 * np.array(errors_s)
    return f"{errors.mean():+.0f} / {abs(errors).mean():.0f} / {np.percentile(abs(errors), 95):.0f}"


def word_error_rate(texts, truths):
    """In per cent, without case or punctuation."""
    edits = count = 0
    for pair in zip(texts, truths, strict=True):
        heard, true = (re.findall(r"\w+", text.lower()) for text in pair)
        edits, count = edits + Levenshtein.distance(heard, true), count + len(true)
    return f"{100 * edits / count:.1f}"


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def cells(outcomes):
    laal, start, end = ([each.figures[name] for each in outcomes if name in each.figures] for name in FIGURES)
    return (
        len(outcomes) if len(laal) == len(outcomes) else f"{len(outcomes)}, {len(laal)} with a LAAL",
        sum(each.miscounted for each in outcomes),
        spread([error for each in outcomes for error in each.starts]),
        spread([error for each in outcomes for error in each.ends]),
        spread(laal),
        f"{1000 * np.median(np.abs(laal)):.0f}",
        spread(start),
        spread(end),
    )
