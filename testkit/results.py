"""Results built in memory, from word times that a test chooses. No model runs."""

from pathlib import Path
from statistics import fmean

import numpy as np

from live_monitor import metrics
from live_monitor.catalogue import Metrics
from live_monitor.evidence import Instrument, Segment, Spread, Word, WordLink
from live_monitor.languages import units
from live_monitor.metrics.aggregation import summarise
from live_monitor.metrics.text_quality import normaliser
from live_monitor.result import Item, Scored
from live_monitor.settings import Settings

SIGNATURE = {"lang": "en", "output": "speech", "asr": "small", "anchor": "start", "playout": "queue"}
VOCABULARY = [
    start + end for start in ("ba", "ko", "mi", "ru", "te", "so", "la") for end in ("p", "rt", "lm", "ve", "sk")
]
_SPREAD = Spread(p50=0.5, p99=1, max=2)


def sentence(generator, words=12):
    return " ".join(generator.choice(VOCABULARY, words))


def garbled(generator, text, share):
    return " ".join("xyz" if generator.random() < share else word for word in text.split())


def timed(text, start_s, duration_s, language="en"):
    parts = units(text, language)
    starts_s = (start_s + index * duration_s / len(parts) for index in range(len(parts)))
    return [Word(text=part, start_s=at, end_s=at + 0.2, arrived_s=at) for part, at in zip(parts, starts_s, strict=True)]


def clip(id, lag_s=2.0, said="one two three four", reference=None, *, duration_s=6.0, language="en", **others):
    """`said` is spread over the source's length, `lag_s` late. That is its LAAL, given no longer reference."""
    words = timed(said, lag_s, duration_s, language)
    figures = {}
    if words:
        delays_s = [word.start_s for word in words]
        lengths = duration_s, reference and len(units(reference, language))
        figures = {"laal_s": metrics.laal(delays_s, *lengths), "yaal_s": metrics.yaal(delays_s, *lengths)}
    pairs = [] if reference is None else [(said, reference)]
    return _scored(id, words, said, reference, duration_s, language, figures, pairs, **others)


def talk(id, lags_s, said=None, references=None, groups=None, **others):
    """A sentence every 5 s, each 4 s long and heard its lag late. One whose lag is None was not translated."""
    references = references or [f"this is sentence {VOCABULARY[index % 35]} here" for index in range(len(lags_s))]
    words, segments = [], []
    for index, (lag_s, text, reference) in enumerate(zip(lags_s, said or references, references, strict=True)):
        text, first = "" if lag_s is None else text, len(words)
        words += timed(text, 5 * index + (lag_s or 0), 4)
        segments.append(
            Segment(
                start_s=5 * index,
                end_s=5 * index + 4,
                text=text,
                reference=reference,
                group=groups[index] if groups else index,
                words=(first, len(words)),
                **dict.fromkeys(["lag_s", "yaal_s", "laal_s"], lag_s),
            )
        )
    pooled = list({each.group: each.lag_s for each in segments if each.lag_s is not None}.values())
    figures = {
        "laal_s": metrics.laal([word.start_s for word in words], 5 * len(lags_s), len(" ".join(references).split())),
        "long_yaal_s": fmean(pooled),
        "stream_laal_s": fmean(pooled),
        "lag_p50_s": float(np.percentile(pooled, 50)),
        "lag_p90_s": float(np.percentile(pooled, 90)),
        "coverage": fmean(lag_s is not None for lag_s in lags_s),
    }
    pairs = [(each.text, each.reference) for each in segments]
    whole = " ".join(word.text for word in words), " ".join(references)
    return _scored(id, words, *whole, 5 * len(lags_s), "en", figures, pairs, segments=segments, **others)


def linked(id, lags_s, **others):
    """A source word every 0.4 s, each heard its lag late. One whose lag is None was not translated."""
    duration_s, text = 0.4 * len(lags_s), " ".join(VOCABULARY[at % 35] for at in range(len(lags_s)))
    source_words, words, links = timed(text, 0, duration_s), [], []
    for at, (word, lag_s) in enumerate(zip(source_words, lags_s, strict=True)):
        if lag_s is not None:
            links.append(WordLink(source=at, word=len(words), lag_s=lag_s))
            words += timed(word.text.upper(), word.start_s + lag_s, 0.4)
    found_s = [link.lag_s for link in links]
    figures = {
        "word_lag_s": float(np.median(found_s)),
        "word_lag_p90_s": float(np.percentile(found_s, 90)),
        "linked_share": len(links) / len(lags_s),
        "laal_s": fmean(found_s),
    }
    said = " ".join(word.text for word in words)
    return _scored(
        id, words, said, None, duration_s, "en", figures, [], source_words=source_words, links=links, **others
    )


def result_of(scored, folder="run"):
    return summarise(list(scored), Path(folder))


def simulated(count, seed, lag_s=2.0, errors=0.2, noise_s=0.1):
    """One system on `count` clips. Every seed has the same clips, whose lags differ far more than the noise."""
    material, system = np.random.default_rng(0), np.random.default_rng([1, seed])
    scored = []
    for index in range(count):
        reference, own_s = sentence(material), material.uniform(-0.8, 0.8)
        said = garbled(system, reference, errors)
        scored.append(clip(f"clip-{index:04}", lag_s + own_s + system.normal(0, noise_s), said, reference))
    return result_of(scored)


def _scored(id, words, said, reference, duration_s, language, figures, pairs, /, **others):
    signature, recording = SIGNATURE | others.pop("signature", {}), others.pop("recording", None)
    normalise = normaliser(language)
    normalised = [(normalise(hypothesis), normalise(text)) for hypothesis, text in pairs]
    if words and pairs:
        texts = [list(side) for side in zip(*normalised, strict=True)]
        figures |= {"asr_bleu": metrics.bleu(*texts, language), "asr_chrf": metrics.chrf(*texts)}
    figures = Metrics(**figures | others.pop("metrics", {}))
    spreads = dict.fromkeys(["send_lateness_ms", "loop_lag_ms", "send_blocked_ms"], _SPREAD)
    fields = {
        "id": id,
        "source_id": id,
        "source_name": f"{id}.wav",
        "ended_by": "quiet",
        "end_reason": None,
        "source_duration_s": duration_s,
        "reference": reference,
        "reference_length": len(units(reference, language)) if reference else None,
        "transcript": said,
        "system_text": "",
        "metrics": figures,
        "not_measured": {name: "no speech was heard" for name in figures.names if figures[name] is None},
        "words": words,
        "instrument": Instrument(**spreads, trusted=others.pop("trusted", True)),
        "warnings": [],
    }
    pairs = {"asr": normalised, "text": [("", reference) for _, reference in pairs]} if pairs else {}
    item = Item(**fields | others)
    return Scored(
        item=item.with_findings(item.findings) if item.findings else item,
        settings=Settings(lang=language, anchor=signature["anchor"], playout=signature["playout"]),
        output=signature["output"],
        source_kind="log-delays" if signature.get("clock") == "simulated-delays" else "file",
        signature=signature,
        pairs=pairs,
        recording=recording,
    )
