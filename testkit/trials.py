"""Simulated systems whose calls vary as real ones do, for counting how often a gate or a ranking is right."""

import numpy as np

from live_monitor.result import WordLink
from testkit.results import clip, garbled, result_of, sentence, timed

DURATION_S = 6.0


def material(generator, count):
    """Each clip's reference, and how much later than usual any system is on it."""
    return [(sentence(generator), generator.uniform(-0.8, 0.8)) for _ in range(count)]


def played(generator, clips, lag_s=2.0, *, noise_s=0.1, errors=0.1, repeats=1, words=True):
    """A call is off by heavy-tailed noise of `noise_s`, its end by that and as much again, and a whole run by 10 ms.

    With `words`, each has a lag of its own and is wrong with the chance of `errors`. That is far slower to resample.
    """
    lag_s += generator.normal(0, 0.01)
    scored = []
    for turn in range(repeats):
        for index, (reference, own_s) in enumerate(clips):
            call_s, end_s = noise_s * generator.standard_t(4, 2) / np.sqrt(2)
            late_s = lag_s + own_s + call_s
            fields = {"source_id": f"clip-{index}", "metrics": {"end_offset_s": late_s + end_s, "yaal_s": None}}
            if words:
                lags_s = late_s + generator.normal(0, 0.3, len(reference.split()))
                fields["metrics"] |= {"word_lag_s": float(np.median(lags_s))}
                fields["source_words"] = timed(reference, 0, DURATION_S)
                fields["links"] = [WordLink(source=at, word=at, lag_s=each) for at, each in enumerate(lags_s)]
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
