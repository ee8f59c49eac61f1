"""The two recognition passes, each on threads of its own: final words, and provisional ones."""

import threading
from collections import deque
from concurrent.futures import Future, wait
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from live_monitor.audio import Span
from live_monitor.cache import Cache, key_of, versions
from live_monitor.host import resources
from live_monitor.host.resources import BackgroundJob, background_pool, in_background
from live_monitor.models import hub, pytorch, whisper_files
from live_monitor.settings import Settings
from live_monitor.speech import ctc
from live_monitor.speech.asr import REVISION, AsrWord, ProvisionalWords, Recognised, Recogniser
from live_monitor.speech.stream import Window
from live_monitor.speech.whisper import Whisper
from live_monitor_replay.header import ANALYSIS_FOLDER

_Final = tuple[Span, Recognised]
"""Final words, with the span of the playout buffer that they cover."""

_CACHE_LINES = TypeAdapter(tuple[str, Recognised])
_loading = threading.Lock()
# Calls that play one clip at once wait for the first of them to decode each window.
_SOURCE_LOCKS = [threading.Lock() for _ in range(1024)]


@lru_cache(maxsize=3)
def _whisper(model: str, _identity: str, device: str, workers: int) -> Whisper:
    return in_background(lambda: Whisper(model, device, workers))


@lru_cache(maxsize=1)
def _aligner(model: str, _identity: str) -> ctc.Aligner:
    return ctc.Aligner(model)


def load_recogniser(model: str, settings: Settings, workers: int = 1, *, of_source: bool = False) -> Recogniser:
    """The last few models stay loaded, for the next item or the next call."""
    language = settings.source_language if of_source else settings.language
    whisper_files.check_name(model, language)
    with _loading:
        return Recogniser(_whisper(model, _identity(model), settings.device, workers), model, language)


def _identity(model: str) -> str:
    """Of the model's files, which are fetched first if need be."""
    whisper_files.model_folder(model)
    return whisper_files.identity(model)


def load_aligner(settings: Settings) -> ctc.Aligner:
    with _loading:
        return _aligner(model := ctc.model_name(settings.align_model, settings.language), hub.identity(model))


class FinalPass:
    """Decodes every closed window once. No model is loaded until a window is missing from the cache.

    A window's phrases are tried as they come. From the first that is in doubt, words come from decoding it whole.
    The words of a source that is `shared` are also kept for other recordings. A microphone's are never needed again.
    """

    def __init__(
        self, recording: Path, settings: Settings, workers: int, *, of_source: bool = False, shared: bool = False
    ) -> None:
        self._shared = shared
        self._settings = settings
        self._workers = workers
        self._of_source = of_source
        self._cache = Cache(recording / ANALYSIS_FOLDER / "words.jsonl", _CACHE_LINES)
        self._pool = background_pool(workers)
        self._pending: deque[Future[_Final | None]] = deque()
        self._phrases: dict[Span, Future[_Final | None]] = {}
        """Those of the open window."""
        self._has_decoded = False

    @property
    def waiting(self) -> int:
        """How many of the windows and phrases that were submitted have not been collected."""
        return len(self._pending)

    def submit(self, window: Window) -> None:
        if window.is_phrase:
            future = self._pool.submit(self._phrase, window, next(reversed(self._phrases.values()), None))
            self._phrases[window.span] = future
        else:
            future, self._phrases = self._pool.submit(self._rest, window, self._phrases), {}
        self._pending.append(future)

    def collect(self, *, patient: bool) -> list[_Final]:
        """What is finished, in order. If `patient`, wait until few are left, so that a talk is never all in memory."""
        finished = []
        while self._pending and (self._pending[0].done() or (patient and len(self._pending) > 4 * self._workers)):
            if final := self._pending.popleft().result():
                finished.append(final)
        return finished

    def wait(self, timeout_s: float) -> None:
        wait(self._pending, timeout_s)

    def forget(self) -> None:
        """Every window that has not been collected."""
        for future in reversed(self._pending):
            future.cancel()
        self._pending, self._phrases = deque(), {}

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._pending.clear()

    def _phrase(self, phrase: Window, before: Future[_Final | None] | None) -> _Final | None:
        # A spare worker need not wait to learn whether its words are wanted, unless it would load a model for them.
        if before and (before.done() or not self._has_decoded) and not before.result():
            return None
        recognised = self._recognise(phrase)
        return (phrase.span, recognised) if recognised.words and (before is None or before.result()) else None

    def _rest(self, window: Window, phrases: dict[Span, Future[_Final | None]]) -> _Final | None:
        final_until = max((end for (_, end), future in phrases.items() if future.result()), default=0)
        if not (stretches := [each for each in window.stretches if each.span[1] > final_until]):
            return None
        rest = Window(stretches, is_phrase=True)
        if phrases and all(future.result() for future in phrases.values()) and (last := self._recognise(rest)).words:
            return rest.span, last
        return rest.span, self._recognise(window, cheap_first=window.span not in phrases).after(final_until)

    def _recognise(self, window: Window, *, cheap_first: bool = True) -> Recognised:
        settings, of_source = self._settings, self._of_source
        language = settings.source_language if of_source else settings.language
        with _loading:
            model = whisper_files.size_of(settings.asr), _identity(settings.asr)
        decoder = REVISION, model, versions("ctranslate2", "faster-whisper", "tokenizers"), language, settings.device
        way = decoder, window.is_phrase, cheap_first
        key, decode = _key(way, window), partial(self._decode, window, cheap_first)
        if self._shared:
            with _SOURCE_LOCKS[hash(key) % len(_SOURCE_LOCKS)]:
                return self._cache.through(key, lambda: _shared_cache(key).through(key, decode))
        recognised = self._cache.through(key, decode)
        if of_source or settings.align == "whisper":
            return recognised
        aligner = (
            ctc.REVISION,
            hub.identity(ctc.model_name(settings.align_model, settings.language)),
            pytorch.libraries(),
        )
        return self._cache.through(
            _key((way, aligner), window), lambda: load_aligner(settings).align(window, recognised)
        )

    def _decode(self, window: Window, cheap_first: bool) -> Recognised:
        recogniser = load_recogniser(self._settings.asr, self._settings, self._workers, of_source=self._of_source)
        self._has_decoded = True
        recognised = (
            recogniser.phrase(window) if window.is_phrase else recogniser.final(window, cheap_first=cheap_first)
        )
        resources.release_memory(collect=False)  # windows differ in size, so what one has freed seldom fits the next
        return recognised


def _key(decoder: object, window: Window) -> str:
    layout = [(stretch.origin, stretch.sounds, stretch.splices) for stretch in window.stretches]
    return key_of(decoder, layout, data=window.audio.tobytes())


def _shared_cache(key: str) -> Cache[Recognised]:
    """The source's words are also kept beside the models, so that every run of a clip has the same ones at no cost."""
    return Cache(hub.cache_folder() / "source-words" / f"{key}.json", _CACHE_LINES)


class LivePass:
    """Decodes the latest speech for the display, and skips its turn while the last try is still running."""

    INTERVAL_NS = 10**9

    def __init__(self, settings: Settings) -> None:
        self._provisional = ProvisionalWords(load_recogniser(whisper_files.provisional_model(settings), settings))
        self._job = BackgroundJob[None]()
        self._span = (0, 0)
        self._next_ns = 0

    @property
    def foreign(self) -> bool:
        return self._provisional.foreign

    def is_due(self, now_ns: int) -> bool:
        return self._job.running is None and now_ns >= self._next_ns

    def offer(self, window: Window | None, now_ns: int, final_until: int) -> None:
        if window is not None and window.span != self._span:
            self._span, self._next_ns = window.span, now_ns + self.INTERVAL_NS
            self._job.begin(self._provisional.update, window, final_until)

    def words_after(self, buffer_position: int) -> tuple[list[AsrWord], int]:
        """The provisional words that final ones have not replaced, and how many of them are committed."""
        self._job.collect()
        committed_until = self._provisional.committed_until
        words = [word for word in self._provisional.words if word.start >= buffer_position]
        return words, sum(word.end <= committed_until for word in words)

    def close(self) -> None:
        self._job.close()
