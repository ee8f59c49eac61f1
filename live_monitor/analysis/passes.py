"""The two recognition passes, each on threads of its own: final words, and provisional ones."""

import threading
from collections import deque
from concurrent.futures import Future, wait
from functools import lru_cache
from pathlib import Path

from live_monitor.analysis import memory
from live_monitor.analysis.cache import WordCache, model_identity
from live_monitor.analysis.priority import background_pool, in_background
from live_monitor.audio import Span
from live_monitor.settings import Settings
from live_monitor.speech import ctc, models
from live_monitor.speech.pieces import Piece
from live_monitor.speech.recogniser import REVISION, Recognised, Recogniser, TapeWord
from live_monitor.speech.whisper import Whisper

_loading = threading.Lock()


@lru_cache(maxsize=3)
def _whisper(model: str, device: str, workers: int) -> Whisper:
    return in_background(lambda: Whisper(model, device, workers))


_aligner = lru_cache(maxsize=1)(ctc.Aligner)


def load_recogniser(model: str, settings: Settings, workers: int = 1, *, of_source: bool = False) -> Recogniser:
    """The last few models stay loaded, for the next item or the next call."""
    language = settings.source_language if of_source else settings.language
    models.check_name(model, language)
    with _loading:
        return Recogniser(_whisper(model, settings.device, workers), model, language)


def load_aligner(settings: Settings) -> ctc.Aligner:
    with _loading:
        return _aligner(ctc.model_name(settings.align_model, settings.language))


class FinalPass:
    """Decodes every closed piece once. No model is loaded until a piece is missing from the cache."""

    def __init__(self, recording: Path, settings: Settings, workers: int, *, of_source: bool = False) -> None:
        self._settings = settings
        self._workers = workers
        self._of_source = of_source
        self._cache = WordCache(recording, remember=of_source)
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
        settings, of_source = self._settings, self._of_source
        language = settings.source_language if of_source else settings.language
        decoder = REVISION, model_identity(settings.asr), language, settings.device
        recognised = self._cache.through(decoder, piece, lambda: self._decode(piece))
        if settings.align == "whisper" or of_source:
            return recognised
        aligner = ctc.REVISION, model_identity(ctc.model_name(settings.align_model, settings.language))
        return self._cache.through((decoder, aligner), piece, lambda: load_aligner(settings).align(piece, recognised))

    def _decode(self, piece: Piece) -> Recognised:
        recogniser = load_recogniser(self._settings.asr, self._settings, self._workers, of_source=self._of_source)
        recognised = recogniser.carefully(piece)
        memory.release(collect=False)  # pieces differ in size, so what one has freed seldom fits the next
        return recognised


class LivePass:
    """Decodes the latest speech for the display, and skips its turn while the last try is still running."""

    INTERVAL_NS = 10**9

    def __init__(self, settings: Settings) -> None:
        self._recogniser = load_recogniser(models.provisional_model(settings), settings)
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
