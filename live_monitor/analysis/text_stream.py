"""A system's own text, and when each word of it arrived."""

from bisect import bisect_right

from live_monitor.languages import unit_spans
from live_monitor.result import Word
from live_monitor.sentences.match import Said


class TextStream:
    """A word starts as its first character arrives, and ends with its last."""

    def __init__(self, language: str) -> None:
        self.text = ""
        self.words: list[Word] = []
        self.said: list[Said] = []
        self._language = language
        self._starts: list[int] = []
        self._arrivals_s: list[float] = []
        self._open = 0
        """Where the last word is written from. A fragment can carry it on."""

    def add(self, arrived_s: float, fragment: str) -> None:
        self._starts.append(len(self.text))
        self._arrivals_s.append(arrived_s)
        self.text += fragment
        first = self._open
        if not (spans := [(first + a, first + b) for a, b in unit_spans(self.text[first:], self._language)]):
            return
        del self.words[-1:], self.said[-1:]
        for (start, end), until in zip(spans, [*(start for start, _ in spans[1:]), len(self.text)], strict=True):
            start_s, end_s = (self._arrivals_s[bisect_right(self._starts, at) - 1] for at in (start, end - 1))
            self.words.append(Word(text=self.text[start:end], start_s=start_s, end_s=end_s, arrived_s=start_s))
            self.said.append(Said(self.text[first:until], start_s, end_s))
            self._open, first = first, until
