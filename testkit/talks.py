"""Talks whose sentences are translated at known lags."""

import json
from statistics import fmean

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.inputs.entries import Sentence
from testkit.speech import Script, burst, sentences, silence

ENGLISH = [
    "The harbour was closed for three days because of the storm.",
    "Fishermen stayed at home and mended their nets.",
    "On Thursday the wind finally dropped.",
    "A ferry brought bread, medicine and letters to the island.",
    "The children were disappointed that school would open again.",
    "Nobody had been hurt, although two roofs were lost.",
    "The mayor wants to build a higher wall before next winter.",
    "It would cost more than the village earns in a year.",
]
SPANISH = [
    "El puerto estuvo cerrado tres días por culpa de la tormenta.",
    "Los pescadores se quedaron en casa y remendaron sus redes.",
    "El jueves por fin amainó el viento.",
    "Un transbordador llevó pan, medicinas y cartas a la isla.",
    "A los niños les decepcionó que la escuela volviera a abrir.",
    "Nadie resultó herido, aunque se perdieron dos tejados.",
    "La alcaldesa quiere construir un muro más alto antes del próximo invierno.",
    "Costaría más de lo que el pueblo gana en un año.",
]
INVENTION = "Please subscribe to our channel and click on this bell."
EVERY_S, LONG_S = 10, 4


def source_sentences(references=None, source_texts=None):
    return [
        Sentence(
            index * EVERY_S,
            index * EVERY_S + LONG_S,
            reference=references and references[index],
            source_text=source_texts and source_texts[index],
        )
        for index in range(len(references or source_texts))
    ]


def said_at(texts_by_start_s, spaced=True):
    """Each text is spread evenly over the length of a source sentence, so its lag is how late it starts."""
    said = []
    for start_s, text in sorted(texts_by_start_s.items()):
        words = [word + " " for word in text.split()] if spaced else list(text)
        step_s = LONG_S / len(words)
        said += [TimedWord(word, start_s + at * step_s, start_s + (at + 1) * step_s) for at, word in enumerate(words)]
    return said


def late(texts, lag_s=2):
    return {index * EVERY_S + lag_s: text for index, text in enumerate(texts) if text}


def write_log(folder, said, references):
    """A SimulEval log of one talk. Returns the arguments that score it."""
    delays_ms = [1000 * word.start_s for word in said]
    line = {"index": 0, "prediction": "".join(word.text for word in said).strip(), "delays": delays_ms}
    line |= {"elapsed": [at + 700 for at in delays_ms], "source": ["talk.wav"]}
    (folder / "instances.log").write_text(json.dumps(line | {"source_length": 1000 * EVERY_S * len(references)}))
    rows = [f"- {{duration: {LONG_S}, offset: {at * EVERY_S}, wav: talk.wav}}\n" for at in range(len(references))]
    (folder / "talk.yaml").write_text("".join(rows))
    (folder / "talk.txt").write_text("\n".join(references))
    return {"path": folder / "instances.log", "segments": folder / "talk.yaml", "ref_file": folder / "talk.txt"}


def falling_behind(count, dropped, step_s=0.5):
    """One voice speaks, and another answers ever later. Gives the source, its segments, the script and true lags."""
    source, segments, script, lags_s = silence(0), [], Script(), []
    for index, reply in enumerate([each for each in sentences("john") if len(each.words) > 5][:count]):
        spoken, start_s = sentences("ljspeech")[(0, 2, 4, 5, 6, 7, 9, 11)[index]], source.duration_s
        segments.append({"start_s": start_s, "end_s": start_s + spoken.duration_s, "reference": reply.text})
        source += spoken + silence(1)
        answer = burst(reply, start_s + 1 + step_s * index)
        pace_s = spoken.duration_s / len(reply.words)
        lag_s = fmean(at_s - start_s - place * pace_s for place, (_, at_s, _) in enumerate(answer.words))
        script, lags_s = (script, [*lags_s, None]) if index == dropped else (script + answer, [*lags_s, lag_s])
    return source, segments, script, lags_s
