"""Tell words that are spoken from what stands in their place: a note of a sound, or a mark for a missing value."""

import re
from collections.abc import Iterable
from dataclasses import replace

from live_monitor.inputs.entries import Sentence

# What spreadsheets (in any of their languages), pandas, R and databases write for a cell with no value.
# "None" and "null" are words, and may be all that was said.
_MISSING = re.compile(
    r"#(N/?A|NV|N/[BD]|Н/Д|DIV/0!|[^\W\d_a-z]{3,12}[!?]|[¡¿][^\W\d_a-z]{3,12}[!?])|Err:\d{3}|N/?A|n/a|<NA>|NaN|nan|NULL|\\N"
)
_BRACKETED = re.compile(r"[\[【［][^\[\]【】［］]*+[\]】］]|[(（]([^()（）]++)[)）]|(?<!\*)\*([^*]++)\*(?!\*)")
_UNSPACED_LETTER = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_MOST_WORDS, _MOST_CHARACTERS = 4, 8


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text) is not None


def is_sound(text: str) -> bool:
    """Whether `text` only notes what is heard besides speech: `(Applause)`, `[Musik]` or `♪`."""
    rest, has_signs = without_sounds(text), any(sign in text for sign in "♩♪♫♬🎵🎶")
    return (has_signs or _BRACKETED.search(text) is not None) and not any(map(str.isalnum, rest))


def without_sounds(text: str) -> str:
    return _BRACKETED.sub(lambda match: match[0] if _is_aside(match[1] or match[2] or "") else "", text)


def words(text: str | None) -> str | None:
    """`text`, or None if it stands for no speech."""
    return text if text and any(map(str.isalnum, text)) and not is_missing(text) and not is_sound(text) else None


def sentences(segments: Iterable[Sentence]) -> tuple[Sentence, ...]:
    """Without those that their texts show to have no speech."""
    found = []
    for each in segments:
        texts = [text for text in (each.reference, each.source_text) if text and not is_missing(text)]
        if not texts or not all(map(is_sound, texts)):
            found.append(replace(each, reference=words(each.reference), source_text=words(each.source_text)))
    return tuple(found)


def _is_aside(inside: str) -> bool:
    """Round brackets also hold speech, which is longer than a note, or has a number or a sentence's end."""
    count = len(inside.split())
    return (
        count > _MOST_WORDS
        or len(_UNSPACED_LETTER.findall(inside)) > _MOST_CHARACTERS
        or any(map(str.isdigit, inside))
        or (inside.rstrip().endswith(tuple(".?!")) and count > 1)
        or inside.endswith(tuple("。？！"))
    )
