"""Which segmenter an item gets, and what that needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from live_monitor.analysis.sentences import lexical, segale
from live_monitor.analysis.sentences.matching import Match, Matcher, TimedWord
from live_monitor.analysis.sentences.segale import load_embedder
from live_monitor.errors import InputError
from live_monitor.inputs.entries import Annotations, Sentence
from live_monitor.metrics.number_forms import rewritten
from live_monitor.models import pytorch
from live_monitor.settings import Settings

LONG_SOURCE_S = 60


@dataclass(frozen=True)
class Choice:
    name: Literal["lexical", "segale"] | None
    lacks_extra: bool = False
    """It would have been segale, but PyTorch is not installed."""


def choose(settings: Settings, annotations: Annotations, duration_s: float, *, has_audio: bool = True) -> Choice:
    """A source of unknown length has an infinite one."""
    sentences = annotations.sentences
    referenced = any(sentence.reference for sentence in sentences)
    knowable = has_audio or referenced or any(sentence.source_text for sentence in sentences)
    if settings.segmenter == "lexical" and not referenced:
        raise InputError("--segmenter lexical needs --segments, and --ref-file with a line for each segment.")
    if settings.segmenter == "segale":
        pytorch.require_torch("--segmenter segale")
        if not knowable:
            raise InputError(
                "there is no source audio to transcribe. Give --segments with --ref-file or --source-text."
            )
    if settings.segmenter:
        return Choice(None if settings.segmenter == "none" else settings.segmenter)
    if referenced:
        return Choice("lexical")
    if knowable and (sentences or (annotations.reference is None and duration_s > LONG_SOURCE_S)):
        return Choice("segale") if pytorch.has_torch() else Choice(None, lacks_extra=True)
    return Choice(None)


def needs_transcript(choice: Choice, annotations: Annotations) -> bool:
    return choice.name == "segale" and not any(each.source_text or each.reference for each in annotations.sentences)


def matcher(choice: Choice, settings: Settings, source_language: str | None) -> Matcher:
    """It is for words that are `respelt`, so the numbers of the sentences are put in the same form."""
    language = settings.language
    by_meaning = partial(
        segale.match,
        embed=lambda texts: load_embedder(settings.embedding_model)(texts),
        copies_count=source_language == language,
    )

    def canonical(sentence: Sentence) -> Sentence:
        reference, source_text = sentence.reference, sentence.source_text
        return replace(
            sentence,
            reference=reference and rewritten(reference, language),
            source_text=rewritten(source_text, source_language) if source_text and source_language else source_text,
        )

    def match(said: Sequence[TimedWord], sentences: Sequence[Sentence]) -> list[Match]:
        wanted = sentences if settings.protocol else [*map(canonical, sentences)]
        return (lexical.match if choice.name == "lexical" else by_meaning)(said, wanted, language)

    return match
