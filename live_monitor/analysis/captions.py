"""The words of a system's text, timed by their arrival in seconds from time zero, through any revisions."""

import unicodedata
from bisect import bisect_left
from itertools import pairwise
from os.path import commonprefix

from live_monitor.analysis.links.terms import spelling_of
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import Word
from live_monitor.languages import UNSPACED, unit_spans


class TextStream:
    """A word starts as its first character arrives, and ends with its last.

    If it is revised, it and all after it count from then: only a text's beginning can be said to be settled.
    """

    def __init__(self, language: str) -> None:
        self.text = ""
        """With its accents composed (NFC), as references are."""
        self._as_sent = ""
        self.words: list[Word] = []
        self.said: list[TimedWord] = []
        self._language = language
        self._origins: list[int] = []
        """Where each word is written from."""
        self._firsts_s: list[float] = []
        """When each place for a word was first filled."""
        self._erased = self._fragments = self._repeating = 0
        self._last_fragment = ""

    @property
    def erasure(self) -> float | None:
        """Words erased for each word of the final text (Arivazhagan et al. 2020)."""
        return self._erased / count if (count := self._count(self.text)) else None

    @property
    def looks_cumulative(self) -> bool:
        """Whether fragments keep beginning with the one before, as captions do that are meant to replace it."""
        return self._repeating >= max(_FEWEST_REPEATING, self._fragments / 3)

    def add(self, arrived_s: float, fragment: str, erased: int = 0) -> None:
        """The fragment takes the place of the last `erased` characters, counted as they were sent."""
        if not erased and (new := fragment.strip()):
            self._fragments += 1
            self._repeating += len(self._last_fragment) > 2 and new.startswith(self._last_fragment) and " " in new
            self._last_fragment = new
        kept = self._write(fragment, erased)
        # The last word that is kept is read again too, since a fragment can carry it on.
        first = max(0, bisect_left(self._origins, kept) - 1)
        origin, before = self._origins[first] if self._origins else 0, self.words[first:]
        del self.words[first:], self.said[first:], self._origins[first:]
        spans = [(origin + a, origin + b) for a, b in unit_spans(self.text[origin:], self._language)]
        for at, ((start, end), (until, _)) in enumerate(pairwise([*spans, (len(self.text), 0)])):
            text, start_s, end_s = self.text[start:end], arrived_s, arrived_s
            was = before[at] if at < len(before) else None
            if was and (text == was.text or (erased and spelling_of(text) == spelling_of(was.text))):
                start_s, end_s = was.start_s, was.end_s
            else:
                start_s = was.start_s if was and not erased else arrived_s
                before = []
            if len(self.words) == len(self._firsts_s):
                self._firsts_s.append(start_s)
            first_s = self._firsts_s[len(self.words)]
            self.words.append(Word(text=text, start_s=start_s, end_s=end_s, arrived_s=start_s, first_s=first_s))
            self.said.append(TimedWord(self.text[origin:until], start_s, end_s))
            self._origins.append(origin)
            origin = until

    def _write(self, fragment: str, erased: int) -> int:
        """Returns how much of `text` is as it was. An accent may come, or go, without its letter."""
        cut = max(0, len(self._as_sent) - erased)
        before, gone = self._as_sent[max(0, cut - _LONGEST_LETTER) : cut], self._as_sent[cut:]
        self._as_sent = self._as_sent[:cut] + fragment
        self._erased += self._count(unicodedata.normalize("NFC", gone))
        _, old, new = ends = [unicodedata.normalize("NFC", before + end) for end in ("", gone, fragment)]
        same = len(commonprefix(ends))  # noqa: RUF071 - by character is meant
        kept = max(0, len(self.text) - len(old) + same)
        self.text = self.text[:kept] + new[same:]
        return kept

    def _count(self, text: str) -> int:
        return len("".join(text.split()) if self._language in UNSPACED else text.split())


_FEWEST_REPEATING = 3
# In code points, with its marks: the limit of Unicode's Stream-Safe Text Format.
_LONGEST_LETTER = 32
