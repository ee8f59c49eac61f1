"""The two recognition passes, each on threads of its own: final words, and provisional ones."""

import threading
from collections import deque
from concurrent.futures import Future, wait
from functools import lru_cache
from pathlib import Path

from live_monitor.analysis.cache import WordCache
from live_monitor.analysis.priority import background_pool, in_background
from live_monitor.audio import Span
from live_monitor.settings import Settings
from live_monitor.speech import models
from live_monitor.speech.pieces import Piece
from live_monitor.speech.recogniser import Recognised, Recogniser, TapeWord
from live_monitor.speech.whisper import Whisper

_loading = threading.Lock()


@lru_cache(maxsize=3)
def _whisper(model: str, device: str, workers: int) -> Whisper:
    return in_background(lambda: Whisper(model, device, workers))


def load_recogniser(model: str, settings: Settings, workers: int = 1) -> Recogniser:
    """The last few models stay loaded, for the next item or the next call."""
    models.check_name(model, settings.language)
    with _loading:
        return Recogniser(_whisper(model, settings.device, workers), model, settings.language)


class FinalPass:
    """Decodes every closed piece once. The model is not loaded until a piece is missing from the cache."""

    def __init__(self, recording: Path, settings: Settings, workers: int) -> None:
        self._settings = settings
        self._workers = workers
        self._cache = WordCache(recording, settings)
        self._pool = background_pool(workers)
        self._pending: deque[tuple[Span, Future[Recognised]]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def submit(self, piece: Piece) -> None:
        self._pending.append((piece.span, self._pool.submit(self._recognise, piece)))

    def collect(self, *, patient: bool) -> list[tuple[Span, Recognised]]:
        """The finished pieces in order, each with its span on the tape.

        If `patient`, wait until few are left, so that a long recording is never all in memory.
        """
        finished = []
        while self._pending and (self._pending[0][1].done() or (patient and len(self._pending) > 2 * self._workers)):
            span, future = self._pending.popleft()
            finished.append((span, future.result()))
        return finished

    def wait(self, timeout_s: float) -> None:
        wait([future for _, future in self._pending], timeout_s)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _recognise(self, piece: Piece) -> Recognised:
        key = self._cache.key(piece)
        if (recognised := self._cache.get(key)) is None:
            recognised = load_recogniser(self._settings.asr, self._settings, self._workers).carefully(piece)
            self._cache.put(key, recognised)
        return recognised


class LivePass:
    """Decodes the latest speech for the display, and skips its turn while the last try is still running."""

    INTERVAL_NS = 10**9

    def __init__(self, settings: Settings) -> None:
        self._recogniser = load_recogniser(settings.live_asr, settings)
        self._pool = background_pool(1)
        self._running: Future[Recognised] | None = None
        self._span = (0, 0)
        self._next_ns = 0
        self._words: list[TapeWord] = []

    def is_due(self, now_ns: int) -> bool:
        return self._running is None and now_ns >= self._next_ns

    def offer(self, piece: Piece | None, now_ns: int) -> None:
        if piece is not None and piece.span != self._span:
            self._span, self._next_ns = piece.span, now_ns + self.INTERVAL_NS
            self._running = self._pool.submit(self._recogniser.quickly, piece)

    def words_after(self, tape_position: int) -> list[TapeWord]:
        """The provisional words that final ones have not replaced."""
        if self._running is not None and self._running.done():
            if words := self._running.result().words:
                self._words = [word for word in self._words if word.end <= self._span[0]] + list(words)
            self._running = None
        self._words = [word for word in self._words if word.start >= tape_position]
        return self._words

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
