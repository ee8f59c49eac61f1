"""The live view as plain lines, for a pipe or a log."""

import os
from collections.abc import Sequence
from typing import IO, Self, TextIO

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.languages import join_units
from live_monitor.result import Item, Word
from live_monitor.views.summary import HEADLINES, figure, trust
from live_monitor.views.text import printable, seconds

STATUS_INTERVAL_S = 2


def discard(file: IO[str]) -> None:
    """The reader has gone, as after `| head`. The call goes on, and its result is saved all the same."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), file.fileno())


class PlainView:
    """Final words are printed once each. A status line follows every two seconds of the recording."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._printed_words = 0
        self._status_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.flush()

    def update(self, snapshot: Snapshot) -> None:
        def joined(words: Sequence[Word]) -> str:
            return join_units([word.text for word in words], snapshot.language)

        clock = f"{snapshot.now_s:6.1f} s"
        if new := snapshot.final_words[self._printed_words :]:
            self._printed_words = len(snapshot.final_words)
            self._print(f"{clock}  final: {joined(new)}")
        if snapshot.now_s >= self._status_s + STATUS_INTERVAL_S:
            self._status_s = snapshot.now_s
            guess = f"; provisional: {joined(snapshot.provisional_words)}" if snapshot.provisional_words else ""
            health = "" if snapshot.instrument.trusted else ", timing NOT trusted"
            self._print(
                f"{clock}  {snapshot.phase}, running LAAL {seconds(snapshot.laal_s)}, "
                f"backlog {snapshot.backlog_s:.1f} s, silent {snapshot.silent_s:.1f} s{health}{guess}"
            )

    def item_closed(self, item: Item) -> None:
        figures = ", ".join(f"{label} {figure(name, item.metrics[name])}" for name, label in HEADLINES.items())
        self._print(f"{item.id}: {figures}, {len(item.words)} words, ended by {item.ended_by}, timing {trust(item)}")
        self._printed_words, self._status_s = 0, 0.0

    def _print(self, line: str) -> None:
        try:
            print(printable(line), file=self._file, flush=True)
        except BrokenPipeError:
            discard(self._file)
