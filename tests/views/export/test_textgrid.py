"""What a TextGrid holds. tests/peers has Praat itself read the same items."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import live_monitor
from live_monitor.views.textgrid import textgrid
from testkit.results import clip, result_of
from testkit.textgrids import CASES, words
from tests.test_properties import seeded


def labelled(text):
    """Each tier's intervals that have a label. All its intervals must have a length, and together cover the whole."""
    lines = iter(text.splitlines()[3:])
    whole, tiers = (float(next(lines)), float(next(lines))), {}
    assert next(lines) == "<exists>"
    for _ in range(int(next(lines))):
        kind, name, start, end, count = (next(lines) for _ in range(5))
        assert (kind, float(start), float(end)) == ('"IntervalTier"', *whole)
        own = [[float(next(lines)), float(next(lines)), next(lines)[1:-1]] for _ in range(int(count))]
        assert (own[0][0], own[-1][1]) == whole and all(start < end for start, end, _ in own)
        assert all(one[1] == following[0] for one, following in pairwise(own))
        assert not any('"' in label.replace('""', "") for _, _, label in own)
        tiers[name[1:-1]] = [[start, end, label.replace('""', '"')] for start, end, label in own if label]
    assert next(lines, None) is None
    return tiers


@pytest.mark.parametrize("case", CASES)
def test_words_and_links_are_where_they_were_said(case, tmp_path):
    scored, expected = CASES[case]
    [path] = live_monitor.export(result_of([scored]), tmp_path, to="textgrid")
    assert path.name == "a.TextGrid" and labelled(path.read_text(encoding="utf-8")) == expected


TIMES = st.sampled_from([-1, -0.0004, 0, 0.0004, 0.001, 1, 9]) | st.floats(-5, 20)


@seeded
@given(st.lists(st.tuples(st.text('a"\\!語\n\u2028', min_size=1), TIMES, TIMES), max_size=12))
def test_no_word_is_lost_or_moved_by_more_than_a_millisecond_for_each_before_it(said):
    found = labelled(textgrid(clip("a").with_item(words=words(*said)).item))["output"]
    starts_s = sorted(start_s for _, start_s, _ in said)
    for before, (interval, start_s) in enumerate(zip(found, starts_s, strict=True)):
        assert -0.00051 < interval[0] - start_s < 0.00051 + 0.001 * before
