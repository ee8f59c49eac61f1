"""Inputs that are nearly right. Random bytes alone would never get past a parser's first check."""

import copy
import itertools
import json
import os
import re
import time

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

fuzzing = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "1000")),
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

AWKWARD = [
    *"\0\t\n\r\"',;|:#-.\\/[]{}&*!%$?@~\x1b\x85\u2028\ufeff²٣",
    *["", "..", "nan", "inf", "-1", "0", "1e999", "1e14", "1e-320", "null", "true", "\\ud800", "\\u0000", "&a", "*a"],
    *["9" * 30, "9" * 5000, "a" * 300, "[" * 2000, "{a: " * 2000, '{"a":' * 2000],
]
_INSERTS = st.sampled_from([text.encode() for text in AWKWARD]) | st.binary(max_size=4)
LONG = ["1" * 50_000 + "x", "\n" * 50_000, " " * 50_000 + "x"]
ODD_VALUES = [
    *[None, True, -1, 0, 2**50, 2**63, 10**400, 1e308, float("nan"), "", "\0", "\ud800", "a" * 300, "9" * 5000],
    *[[], [[]], [None], [[1], [1, 2]], [10**400], {}, {"a": 1}],
]
SLOW_S = 3
_SCALARS = st.integers() | st.floats() | st.sampled_from(AWKWARD + ODD_VALUES).map(copy.deepcopy)
VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4
)


@st.composite
def damaged_bytes(draw, whole):
    data = whole
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(data) + 1)))
        end = start + draw(st.sampled_from([0, 0, 1, 1, 2, 5, 20, len(data)]))
        data = data[:start] + draw(_INSERTS | st.just(data[start:end] * 2)) + data[end:]
    return data


@st.composite
def damaged_value(draw, whole):
    """JSON with a field or two removed, or of another type."""
    value = copy.deepcopy(whole)
    for _ in range(draw(st.integers(1, 2))):
        if places := list(_places(value)):
            holder, key = places[draw(st.sampled_from(range(len(places))))]
            if draw(st.integers(0, 4)) == 4:
                del holder[key]
            else:
                holder[key] = draw(VALUES)
    return value


def encoded(seed):
    """A seed is bytes, a JSON object, or a list of them for JSON lines."""
    if isinstance(seed, bytes):
        return seed
    return b"".join(json.dumps(row).encode() + b"\n" for row in (seed if isinstance(seed, list) else [seed]))


def swept(seed):
    """Each word of a text, or each field of JSON, replaced in turn by everything awkward."""
    if isinstance(seed, bytes):
        for word, text in itertools.product(re.finditer(rb"[\w.]+", seed), AWKWARD + LONG):
            yield seed[: word.start()] + text.encode() + seed[word.end() :]
        return
    for index, value in itertools.product(range(len(list(_places(seed)))), ODD_VALUES):
        holder, key = list(_places(changed := copy.deepcopy(seed)))[index]
        holder[key] = value
        yield encoded(changed)


def fuzz(seed, attempt, refusal):
    """`attempt(data)` must take the seed. Given anything else it may raise a `refusal`, but only quickly."""

    def check(data):
        began_s = time.process_time()
        try:
            attempt(data)
        except refusal:
            pass
        except Exception as error:
            error.add_note(f"The input began: {data[:1000]!r}")
            raise
        assert time.process_time() - began_s < SLOW_S, data[:1000]

    attempt(encoded(seed))
    for data in swept(seed):
        check(data)
    damaged = damaged_bytes(encoded(seed))
    fuzzing(given(damaged if isinstance(seed, bytes) else damaged | damaged_value(seed).map(encoded))(check))()


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
