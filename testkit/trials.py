"""Simulated systems whose calls vary as real ones do, for counting how often a gate or a ranking is right."""

from itertools import groupby

import numpy as np

from live_monitor.evidence import Stretch, WordLink
from testkit.results import clip, garbled, result_of, sentence, timed

DURATION_S = 6.0
PHRASE_WORDS = 4


def material(generator, count):
    """Each clip's reference, and how much later than usual any system is on it."""
    return [(sentence(generator), generator.uniform(-0.8, 0.8)) for _ in range(count)]


def by_phrase(generator, count, share, spread=0.6, words=PHRASE_WORDS):
    """Marks whole phrases of `count` words. A call's own chance varies about `share`, by `spread` of it."""
    chance = share * (generator.gamma(spread**-2, spread**2) if spread else 1)
    return np.repeat(generator.random(-(-count // words)) < chance, words)[:count]


def account(source_words, lags_s):
    """The figures and the fields of an item whose words are this late. One whose lag is None was missed."""
    links = [WordLink(source=at, word=at, lag_s=lag_s) for at, lag_s in enumerate(lags_s) if lag_s is not None]
    runs = [list(run) for is_lost, run in groupby(range(len(lags_s)), lambda at: lags_s[at] is None) if is_lost]
    missed = [
        Stretch(
            start_s=source_words[run[0]].start_s,
            end_s=source_words[run[-1]].end_s,
            text="",
            words=(run[0], run[-1] + 1),
        )
        for run in runs
    ]
    figures = {"delivered_share": len(links) / len(lags_s)}
    if links:
        median_s, p90_s = np.percentile([link.lag_s for link in links], [50, 90]).tolist()
        figures |= {"word_lag_s": median_s, "word_lag_p90_s": p90_s}
    return figures, {"source_words": source_words, "links": links, "missed": missed}


def accounted(id, lags_s, **others):
    """A source word every 0.4 s, each heard its lag late. One whose lag is None was missed."""
    duration_s = 0.4 * len(lags_s)
    figures, parts = account(timed("word " * len(lags_s), 0, duration_s), lags_s)
    figures |= {"linked_share": figures["delivered_share"]} | others.pop("metrics", {})
    return clip(id, figures.get("word_lag_s", 2), duration_s=duration_s, metrics=figures, **parts | others)


def played(generator, clips, lag_s=2.0, *, noise_s=0.1, errors=0.1, repeats=1, words=True, misses=0.05, late=0):
    """A call is off by heavy-tailed noise of `noise_s`, its end by that and as much again, and a whole run by 10 ms.

    With `words`, each has a lag of its own and is wrong with the chance of `errors`. That is far slower to resample.
    Phrases are missed with the chance of `misses`, and are 15 s late with that of `late`.
    """
    lag_s += generator.normal(0, 0.01)
    scored = []
    for turn in range(repeats):
        for index, (reference, own_s) in enumerate(clips):
            call_s, end_s = noise_s * generator.standard_t(4, 2) / np.sqrt(2)
            late_s = lag_s + own_s + call_s
            fields = {"source_id": f"clip-{index}", "metrics": {"end_offset_s": late_s + end_s, "yaal_s": None}}
            if words:
                count = len(reference.split())
                lags_s = late_s + generator.normal(0, 0.3, count) + 15 * by_phrase(generator, count, late, spread=0)
                lost = by_phrase(generator, count, misses)
                lost[:PHRASE_WORDS] &= not lost.all()  # or the call would have failed
                figures, parts = account(timed(reference, 0, DURATION_S), np.where(lost, None, lags_s))
                fields |= parts | {"metrics": fields["metrics"] | figures}
            call = clip(f"clip-{index}-{turn}", late_s, reference, duration_s=DURATION_S, **fields)
            scored.append(_translating(call, garbled(generator, reference, errors), reference) if words else call)
    return result_of(scored)


TIERS = (0.1,) * 3 + (0.25,) * 4 + (0.4,) * 3
TRUE_RANKS = [1] * 3 + [4] * 4 + [8] * 3


def entrants(generator, count, errors=TIERS):
    """Systems at all latencies that get these shares of their words wrong, and their names."""
    clips = material(generator, count)
    results = []
    for share in errors:
        lag_s = generator.uniform(1, 4)
        results.append(
            result_of(
                _translating(clip(f"clip-{index}", lag_s + own_s), garbled(generator, reference, share), reference)
                for index, (reference, own_s) in enumerate(clips)
            )
        )
    return results, [f"system-{index}" for index in range(len(errors))]


def _translating(scored, said, reference):
    """Only the corpus's scores are ever compared. An item's own would take most of a trial's time, so they are 0."""
    metrics = scored.item.metrics.model_copy(update={"asr_bleu": 0, "asr_chrf": 0})
    scored = scored.with_item(metrics=metrics, transcript=said, reference=reference)
    return scored.model_copy(update={"pairs": {"asr": [(said, reference)]}})
