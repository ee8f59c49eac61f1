"""The two recognition passes, each on threads of its own: final words, and provisional ones."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from live_monitor.audio import Span
from live_monitor.cache import Cache, key_of, versions
from live_monitor.host import resources
from live_monitor.host.resources import BackgroundJob, background_pool, in_background
from live_monitor.models import hub, parakeet_files, pytorch, recognisers, whisper_files
from live_monitor.settings import PARAKEET, WHISPER, Settings
from live_monitor.speech import ctc
from live_monitor.speech.asr import (
    FURTHEST_BOUNDARY,
    NEAR_A_SPLICE,
    REVISION,
    AsrWord,
    ProvisionalWords,
    Recognised,
    Recogniser,
)
from live_monitor.speech.parakeet import Parakeet
from live_monitor.speech.recognisers import ParakeetRecogniser, WhisperRecogniser
from live_monitor.speech.stream import Window, Windower
from live_monitor.speech.whisper import Whisper
from live_monitor_replay.header import ANALYSIS_FOLDER

_Final = tuple[Span, Recognised]
"""Final words, with the span of the playout buffer that they cover."""

_CACHE_LINES = TypeAdapter(tuple[str, Recognised])
_loading = threading.Lock()
# Calls that play one clip at once wait for the first of them to decode each window.
_SOURCE_LOCKS = [threading.Lock() for _ in range(1024)]
# The recordings of one live source, one for each output, meet each of its windows at about the same time.
_LATEST_OF_SOURCES: dict[str, Recognised] = {}
_MOST_LATEST = 500
_LIBRARIES = "ctranslate2", "faster-whisper", "onnxruntime", "py3langid", "tokenizers"


@lru_cache(maxsize=3)
def _whisper(model: str, _identity: str, device: str, workers: int) -> Whisper:
    return in_background(lambda: Whisper(model, device, workers))


@lru_cache(maxsize=1)
def _parakeet(folder: Path) -> Parakeet:
    return in_background(lambda: Parakeet(folder))


@lru_cache(maxsize=1)
def _aligner(model: str, _identity: str) -> ctc.Aligner:
    return ctc.Aligner(model)


def load_recogniser(model: str, settings: Settings, workers: int = 1, *, of_source: bool = False) -> Recogniser:
    """The last few models stay loaded, for the next item or the next call."""
    languages = _languages(settings, of_source)
    if (model := recognisers.hearing(model, languages)) != PARAKEET:
        return _load_whisper(model, languages, settings, workers)
    others = partial(_load_whisper, WHISPER, languages, settings, workers)
    for load in {_load_parakeet if language in parakeet_files.LANGUAGES else others for language in languages}:
        load()
    # One copy serves every pass and every call.
    companion = _load_whisper(recognisers.COMPANION, languages, settings, resources.workers(spare_cores=0), brief=True)
    return ParakeetRecogniser(_load_parakeet, companion, others)


def _load_parakeet() -> Parakeet:
    with _loading:
        return _parakeet(parakeet_files.model_folder())


def _load_whisper(
    model: str, languages: Sequence[str], settings: Settings, workers: int, *, brief: bool = False
) -> WhisperRecogniser:
    recognisers.check_name(model, languages)
    with _loading:
        return WhisperRecogniser(
            _whisper(model, _identity(model), settings.device, workers), model, languages, brief=brief
        )


def _languages(settings: Settings, of_source: bool) -> tuple[str, ...]:
    return settings.source_languages if of_source else settings.heard_languages


def _identity(model: str) -> str:
    """That of a Whisper model is of its files, which are fetched first if need be."""
    if model != PARAKEET:
        whisper_files.model_folder(model)
    return recognisers.identity(model)


def windower_for(settings: Settings, *, of_source: bool = False, is_awaited: bool = True) -> Windower:
    """Parakeet costs the same however speech is cut, so its words need not wait. It errs a little less if they do."""
    languages = _languages(settings, of_source)
    prompt = is_awaited and recognisers.hearing(settings.asr, languages) == PARAKEET
    return Windower(prompt=prompt, turn_may_change=len(languages) > 1)


def load_aligner(settings: Settings) -> ctc.Aligner:
    with _loading:
        return _aligner(model := ctc.model_name(settings.align_model, settings.language), hub.identity(model))


class FinalPass:
    """Decodes every closed window once. No model is loaded until a window is missing from the cache.

    The words of a source that is `shared` are also kept for other recordings. A microphone's are never needed again.
    """

    def __init__(
        self, recording: Path, settings: Settings, workers: int, *, of_source: bool = False, shared: bool = False
    ) -> None:
        self._shared = shared
        self._settings = settings
        self._workers = workers
        self._of_source, self._languages = of_source, _languages(settings, of_source)
        self._cache = Cache(recording / ANALYSIS_FOLDER / "words.jsonl", _CACHE_LINES)
        self._pool = background_pool(workers)
        self._pending: deque[Future[_Final]] = deque()
        self._last_word: AsrWord | None = None

    @property
    def waiting(self) -> int:
        """How many of the windows that were submitted have not been collected."""
        return len(self._pending)

    def submit(self, window: Window) -> None:
        self._pending.append(self._pool.submit(self._final, window))

    def collect(self, *, patient: bool) -> list[_Final]:
        """What is finished, in order. If `patient`, wait until few are left, so that a talk is never all in memory."""
        finished = []
        while self._pending and (self._pending[0].done() or (patient and len(self._pending) > 4 * self._workers)):
            span, recognised = self._pending.popleft().result()
            finished.append((span, self._stitched(recognised)))
        return finished

    def wait(self, timeout_s: float) -> None:
        wait(self._pending, timeout_s)

    def forget(self) -> None:
        """Every window that has not been collected."""
        for future in reversed(self._pending):
            future.cancel()
        self._pending, self._last_word = deque(), None

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._pending.clear()

    def _stitched(self, recognised: Recognised) -> Recognised:
        """Less the words that the window before gave too. One that lay across the cut between them belongs to this."""
        if (last := self._last_word) and recognised.words and recognised.words[0].start < last.end:
            again = (
                each.end for each in recognised.words if each.start < last.end + NEAR_A_SPLICE and each.is_like(last)
            )
            new = recognised.after(max([last.end, *again]))
            recognised = replace(new, words=tuple(replace(each, start=max(each.start, last.end)) for each in new.words))
        self._last_word = recognised.words[-1] if recognised.words else last
        return recognised

    def _final(self, window: Window) -> _Final:
        # A word or two alone do not show Parakeet which language to write.
        if_short = recognisers.hearing(self._settings.asr, self._languages) == PARAKEET and len(self._languages) < 2
        return window.span, self._recognise(window.widened(if_short=if_short)).until(window.stretches[-1].end)

    def _recognise(self, window: Window) -> Recognised:
        settings, of_source, languages = self._settings, self._of_source, self._languages
        name = recognisers.hearing(settings.asr, languages)
        with _loading:
            model = whisper_files.size_of(name), _identity(name)
        way = REVISION, model, versions(*_LIBRARIES), languages, settings.device
        key, decode = _key(way, window), partial(self._decode, window)
        if of_source:
            with _SOURCE_LOCKS[hash(key) % len(_SOURCE_LOCKS)]:
                return self._cache.through(
                    key, partial(_through_shared if self._shared else _through_latest, key, decode)
                )
        recognised = self._cache.through(key, decode)
        if settings.align == "whisper":
            return recognised
        aligner = (
            ctc.REVISION,
            hub.identity(ctc.model_name(settings.align_model, settings.language)),
            pytorch.libraries(),
        )
        return self._cache.through(
            _key((way, aligner), window), lambda: load_aligner(settings).align(window, recognised)
        )

    def _decode(self, window: Window) -> Recognised:
        recogniser = load_recogniser(self._settings.asr, self._settings, self._workers, of_source=self._of_source)
        recognised = recogniser.final(window)
        resources.release_memory(collect=False)  # windows differ in size, so what one has freed seldom fits the next
        return recognised


def _key(decoder: object, window: Window) -> str:
    layout = [(stretch.origin, stretch.sounds, stretch.splices) for stretch in window.stretches]
    return key_of(decoder, layout, window.own, data=window.audio.tobytes())


def _through_shared(key: str, decode: Callable[[], Recognised]) -> Recognised:
    """The source's words are also kept beside the models, so that every run of a clip has the same ones at no cost."""
    return Cache(hub.cache_folder() / "source-words" / f"{key}.json", _CACHE_LINES).through(key, decode)


def _through_latest(key: str, decode: Callable[[], Recognised]) -> Recognised:
    recognised = _LATEST_OF_SOURCES[key] = _LATEST_OF_SOURCES.get(key) or decode()
    for oldest in list(_LATEST_OF_SOURCES)[:-_MOST_LATEST]:
        _LATEST_OF_SOURCES.pop(oldest, None)
    return recognised


class LivePass:
    """Decodes the latest speech for the display, and skips its turn while the last try is still running."""

    INTERVAL_NS = 10**9

    def __init__(self, settings: Settings) -> None:
        self._provisional = ProvisionalWords(load_recogniser(recognisers.for_provisional_words(settings), settings))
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

    def words_after(self, buffer_position: int, last_final: str) -> tuple[list[AsrWord], int]:
        """The provisional words that final ones have not replaced, and how many of them are committed."""
        self._job.collect()
        committed_until = self._provisional.committed_until
        words = [word for word in self._provisional.words if word.start >= buffer_position]
        # The two passes can put a word at a cut on different sides of it.
        if (
            words
            and words[0].start < buffer_position + FURTHEST_BOUNDARY
            and words[0].is_like(AsrWord(last_final, 0, 0))
        ):
            del words[0]
        return words, sum(word.end <= committed_until for word in words)

    def close(self) -> None:
        self._job.close()
