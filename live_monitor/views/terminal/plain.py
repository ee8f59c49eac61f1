"""The live view as plain lines, for a pipe or a log."""

from collections.abc import Sequence
from typing import Self, TextIO

from live_monitor.analysis.snapshot import Snapshot
from live_monitor.catalogue import kind_of
from live_monitor.languages import join_units
from live_monitor.metrics import headlines
from live_monitor.result import Item, Word
from live_monitor.views.terminal.lag_chart import clock, lag_now
from live_monitor.views.terminal.summary import trust
from live_monitor.views.text import print_line, printable, seconds

STATUS_INTERVAL_S = 2


class PlainView:
    """Final words and settled sentences are printed once each, and a status line every two seconds of the call."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._id: str | None = None
        self._printed_words = self._printed_sentences = 0
        self._status_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.flush()

    def update(self, snapshot: Snapshot) -> None:
        def joined(words: Sequence[Word]) -> str:
            return join_units([word.text for word in words], snapshot.language)

        if snapshot.id != self._id:
            self._id, self._printed_words, self._printed_sentences, self._status_s = snapshot.id, 0, 0, 0.0
            if progress := snapshot.progress:
                done = f"{progress.done} of {progress.total} items done"
                self._print(f"{snapshot.id}: playing, {done}, about {clock(progress.left_s)} left")
        now, talk = f"{snapshot.now_s:6.1f} s", snapshot.talk
        if new := snapshot.final_words[self._printed_words :]:
            self._printed_words = len(snapshot.final_words)
            self._print(f"{now}  final: {joined(new)}")
        for each in talk.settled[self._printed_sentences :] if talk else []:
            self._printed_sentences += 1
            outcome = f"lag {seconds(each.lag_s)}: {each.text}" if each.text else "untranslated"
            self._print(f"{now}  sentence at {each.start_s:.1f} s, {outcome}")
        if snapshot.now_s >= self._status_s + STATUS_INTERVAL_S:
            self._status_s = snapshot.now_s
            guess = f"; provisional: {joined(snapshot.provisional_words)}" if snapshot.provisional_words else ""
            health = "" if snapshot.instrument.trusted else ", timing NOT trusted"
            self._print(
                f"{now}  {snapshot.phase}, {lag_now(snapshot)}, "
                f"backlog {snapshot.backlog_s:.1f} s, silent {snapshot.silent_s:.1f} s{health}{guess}"
            )

    def item_closed(self, item: Item) -> None:
        names = headlines.of_item(item)
        figures = ", ".join(f"{kind_of(name).label} {kind_of(name).show(item.metrics[name])}" for name in names)
        if (verdict := item.verdict).cause:
            figures = f"{verdict.state.upper()} ({verdict.cause}), {figures}"
        words = len(item.output_words)
        self._print(f"{item.id}: {figures}, {words} words, ended by {item.ended_by}, timing {trust(item)}")

    def _print(self, line: str) -> None:
        print_line(printable(line), self._file)
