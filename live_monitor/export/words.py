"""The words that an item's latency is measured on, and their text as it was written."""

import re

from live_monitor.languages import UNSPACED, written_units
from live_monitor.result import Item, Scored, Word

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def measured(item: Item) -> list[Word]:
    return item.words or item.text_words


def has_times(item: Item) -> bool:
    """The words of a finished translation have places in its audio. Those of a text file have nothing."""
    return item.timed or not item.text_words


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def written(scored: Scored) -> list[str]:
    """A piece of the output for each measured word. Joined, they are the whole output."""
    item, words = scored.item, measured(scored.item)
    pieces = written_units(item.transcript if item.words else item.system_text, scored.language)
    if len(pieces) == len(words):
        return pieces
    return [word.text + ("" if scored.language in UNSPACED else " ") for word in words]
