"""Pair terms near the path, and tell the pairs of a translation from those that any two texts have by chance.

In every matrix a row is a term of output and a column is a term of the source.
"""

from math import inf
from statistics import fmean

import numpy as np
from anyascii import anyascii
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from live_monitor.analysis.links.path import Flags, Floats, Indices
from live_monitor.analysis.links.terms import Terms, copied

# Costs are in cosine.
_DISTANCE_COST = 0.002
_OTHER_PASSAGE_COST = 0.1
_FURTHEST_TERMS = 40
_LEAST_COSINE = 0.4
_LEAST_MARGIN = 0.03
# So many terms in a row that are spelt as in the source are an echo, however their context moves their vectors.
_ECHO_RUN = 5
_ANCHOR_LETTERS, _LEAST_ALIKE, _ANCHOR_COSINE = 4, 0.7, 0.7

# A pair's evidence is its cosine less _LEAST_COSINE, and other terms have none.
_CHANCE_EVIDENCE, _CHANCE_PER_SHARED_TERM = 0.04, 0.3
_BASE_NEEDED, _NEEDED_PER_TERM, _MOST_NEEDED = 0.7, 0.04, 3.0
# An item of a few words can never reach _BASE_NEEDED. This much for each term is enough.
_AMPLE_PER_TERM = 0.2
_NEIGHBOURS = 6
# Free wording leaves few pairs, but each term is still more like some term near the path than it would be by chance.
_PHRASE_TERMS, _CHANCE_LIKENESS = 8, 0.45
_LEAST_NEARBY_EVIDENCE = 0.04


def spelt_alike(spoken: Terms, heard: Terms) -> Floats:
    """The least cosine of each two terms. Names, numbers and cognates are anchors, whatever their vectors."""
    rows, columns = ([_latin(spelling) for spelling in side.spellings] for side in (heard, spoken))
    ratios = cdist(rows, columns, scorer=Indel.normalized_similarity, score_cutoff=_LEAST_ALIKE, dtype=np.float32)
    lengths = [[_ANCHOR_LETTERS if each.isdigit() else len(each) for each in side] for side in (rows, columns)]
    return np.where(np.minimum.outer(*lengths) >= _ANCHOR_LETTERS, _ANCHOR_COSINE * ratios, 0)


def _latin(spelling: str) -> str:
    """Chinese characters that sound alike have nothing else in common."""
    return spelling if spelling.isascii() or max(spelling) >= "\u3000" else anyascii(spelling).lower()


def mutual_best(cosines: Floats, path: Indices, spoken: Terms, heard: Terms) -> tuple[Indices, Floats, Flags]:
    """For each row: its best column near the path, the evidence for that pair, and whether it beats its rivals clearly.

    The evidence is 0 unless the row is that column's best too: the argmax rule of SimAlign (Jalili Sabet et al. 2020).
    """
    rows = np.arange(len(cosines))
    distances = np.abs(np.arange(cosines.shape[1]) - path[:, None])
    elsewhere = 1 - _passages_shared(path, spoken.passages, heard.passages)
    costs = _DISTANCE_COST * distances + _OTHER_PASSAGE_COST * elsewhere
    nearby = np.where(distances <= _FURTHEST_TERMS, cosines - costs, -1)
    best = nearby.argmax(axis=1)
    scores = nearby[rows, best]
    winners = nearby.argmax(axis=0)[best]
    sayings = heard.repeats[winners] & (best[:, None] == best)  # of output that is said again, the first counts
    winners = np.where(sayings.any(axis=1), sayings.argmax(axis=1), winners)
    evidence = np.where(winners == rows, np.maximum(scores - _LEAST_COSINE, 0), 0)
    rivals = np.maximum(
        np.where(spoken.repeats[best], -1, nearby).max(axis=1), np.where(heard.repeats, -1, nearby.T[best]).max(axis=1)
    )
    echoed = np.array(spoken.spellings)[best] == np.array(heard.spellings)
    evidence[(evidence > 0) & echoed & copied(heard.spellings, spoken.spellings, _ECHO_RUN)] = 1 - _LEAST_COSINE
    return best, evidence, echoed | (scores - rivals >= _LEAST_MARGIN)


def _passages_shared(path: Indices, spoken: Indices, heard: Indices) -> Floats:
    """From 0 to 1, how far the path joins each row's passage to each column's. Words move within their sentence."""
    joined = np.zeros((heard[-1] + 1, spoken[-1] + 1))
    np.add.at(joined, (heard, spoken[path]), 1)
    shorter = np.minimum.outer(np.bincount(heard), np.bincount(spoken))
    return np.minimum(joined / np.maximum(shorter / 2, 1), 1)[heard][:, spoken]


def confident(
    evidence: Floats, cosines: Floats, path: Indices, spoken: Terms, heard: Terms, lead: float, *, translates: bool
) -> tuple[Flags, list[float]]:
    """Which rows' pairs are links; and before each row, the `lead` that a search from there should be given.

    A link has other pairs around it, and lies in a stretch of output whose evidence is well above chance. The
    stretches come from a Viterbi search over two states, translation and chance. The lead is the first's total less
    the second's, and -inf at the start of a talk.
    """
    # More matches by chance in a text of the source's own language, whatever the codes say, and in a longer one.
    shared = fmean(map(set(spoken.spellings).__contains__, heard.spellings))
    gains = evidence - _CHANCE_EVIDENCE - _CHANCE_PER_SHARED_TERM * shared
    if translates:  # any two texts of one language and subject are that alike
        near = np.abs(np.arange(cosines.shape[1]) - path[:, None]) <= _PHRASE_TERMS
        gains += np.where(near, cosines, 0).max(axis=1) - _CHANCE_LIKENESS
    terms = max(len(spoken.units), len(heard.units))
    needed = min(_BASE_NEEDED + _NEEDED_PER_TERM * terms, _AMPLE_PER_TERM * terms, _MOST_NEEDED)
    forward = _leads(gains, needed, lead)
    translated = np.add(forward, _leads(gains[::-1], needed, -inf)[::-1]) + gains > 0

    nearby = np.convolve(evidence, np.ones(2 * _NEIGHBOURS + 1))[_NEIGHBOURS:-_NEIGHBOURS]
    supported = nearby >= _LEAST_NEARBY_EVIDENCE * min(len(evidence), 2 * _NEIGHBOURS + 1)
    return (evidence > 0) & translated & supported, forward


def _leads(gains: Floats, needed: float, lead: float) -> list[float]:
    """The lead before each gain, if a stretch of translation costs `needed`: half to begin and half to end."""
    before = []
    for gain in gains.tolist():
        before.append(min(max(lead, -needed / 2), needed / 2))
        lead = before[-1] + gain
    return before
