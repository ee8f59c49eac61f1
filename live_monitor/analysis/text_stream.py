"""A system's own text, and when each word of it arrived."""

from bisect import bisect_right

from live_monitor.languages import unit_spans
from live_monitor.result import Word
from live_monitor.settings import Anchor


class TextStream:
    def __init__(self) -> None:
        self.text = ""
        self._starts: list[int] = []
        self._arrivals_s: list[float] = []

    def add(self, arrived_s: float, fragment: str) -> None:
        self._starts.append(len(self.text))
        self._arrivals_s.append(arrived_s)
        self.text += fragment

    def words(self, language: str) -> list[Word]:
        texts = [self.text[start:end] for start, end in unit_spans(self.text, language)]
        times = zip(texts, self.arrivals_s(language, "start"), self.arrivals_s(language, "end"), strict=True)
        return [Word(text=text, start_s=start_s, end_s=end_s, arrived_s=start_s) for text, start_s, end_s in times]

    def arrivals_s(self, language: str, anchor: Anchor) -> list[float]:
        """For each word, when its first character arrived, or with the `end` anchor its last."""
        anchors = [end - 1 if anchor == "end" else start for start, end in unit_spans(self.text, language)]
        return [self._arrivals_s[bisect_right(self._starts, at) - 1] for at in anchors]
