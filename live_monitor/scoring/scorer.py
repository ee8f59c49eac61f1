"""Score one input: analyse its recording, or take its text as it is. A recording's whole score is cached in it."""

import contextlib
import hashlib
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

import live_monitor_replay as recordings
from live_monitor.analysis.analyser import UPDATE_INTERVAL_S, Analyser
from live_monitor.analysis.instrument import TimingLog
from live_monitor.analysis.observations import Observations, Packets
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.system_output import TextStream
from live_monitor.cache import Cache, key_of, model_identity
from live_monitor.importers.inputs import Input, TextOutput
from live_monitor.listen.launch import listening
from live_monitor.models import pytorch, whisper_files
from live_monitor.result import Scored
from live_monitor.scoring.item import score_item
from live_monitor.sentences.segmenters import choose
from live_monitor.settings import Settings
from live_monitor.system import resources
from live_monitor_replay.header import ANALYSIS_FOLDER, EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE

_CACHE_LINES = TypeAdapter(tuple[str, Scored])


def score_input(
    item: Input,
    settings: Settings,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
    workers: int | None = None,
) -> Scored:
    """Given a `speed`, the call is replayed to the observer at that many times real time, and aloud on `listen`.

    `workers` is how many windows of speech are recognised at once.
    """
    assert item.output is not None
    if isinstance(item.output, TextOutput):
        return score_item(_text_observations(item, item.output, settings))
    score_cache, observer = ScoreCache(item, item.output, settings), observer if speed else None
    if not speed and (scored := score_cache.get()):
        return scored
    with (
        recordings.Reader(item.output) as reader,
        Analyser(reader, settings, item.annotations, workers or resources.workers(spare_cores=0)) as analyser,
    ):
        for _ in analyser.prepare():
            pass
        if observer:
            analyser.snapshot()  # loads the provisional model before the clock starts
        with listening(item.output, listen, live=False) as hear_out:
            batches = _by_interval(recordings.play(reader.events(), speed)) if speed else [reader.events()]
            analyser.follow(batches, observer, patient=True)
            scored = score_item(analyser.finish(observer))
            hear_out(scored.item.metrics.backlog_max_s or 0)
    if not speed:
        score_cache.put(scored)
    return scored


def _by_interval(events: Iterable[recordings.Event]) -> Iterator[Iterator[recordings.Event]]:
    """In batches that each take one update's time. The first has one event, so that the view appears at once."""
    events = iter(events)

    def batch(first: recordings.Event, until_s: float) -> Iterator[recordings.Event]:
        yield first
        while time.monotonic() < until_s and (event := next(events, None)):
            yield event

    for index, first in enumerate(events):
        yield batch(first, time.monotonic() + UPDATE_INTERVAL_S * bool(index))


def _text_observations(item: Input, output: TextOutput, settings: Settings) -> Observations:
    text = TextStream(settings.language)
    for at_s, fragment in output.fragments:
        text.add(at_s, fragment)
    return Observations(
        id=item.id,
        source_id=item.source_id,
        source_name=item.name,
        folder=None,
        settings=settings,
        pacing=recordings.Pacing(),
        annotations=item.annotations,
        source_language=settings.source_language,
        sentences_by_asr=False,
        segmenter=choose(settings, item.annotations, item.duration_s, has_audio=False),
        source_kind=output.kind,
        source_duration_s=item.duration_s,
        source_sent_s=item.duration_s,
        ended_by="system",
        ended_s=item.duration_s,
        packets=Packets(),
        system_text=" ".join(text.text.split()),
        text_words=text.words,
        text_said=text.said,
        instrument=TimingLog().report(),
    )


class ScoreCache:
    """An item's last score, so that thousands can be compared in seconds. A copy of the recording keeps it."""

    def __init__(self, item: Input, folder: Path, settings: Settings) -> None:
        self._item, self._folder = item, folder
        self._cache = Cache(folder / ANALYSIS_FOLDER / "score.json", _CACHE_LINES)
        header = recordings.read_header(folder).model_dump(include={"source", "output", "system", "pacing"})
        self._source_name = header["source"].pop("name")
        self._key = key_of(
            instrument_identity(),
            pytorch.has_torch(),
            header,
            [_checksum(folder / name) for name in (EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE)],
            settings,
            whisper_files.identity(settings.asr),
            [
                model_identity(name)
                for name in (settings.align_model, settings.embedding_model, settings.link_model)
                if name
            ],
            whisper_files.is_folder(settings.asr) and bool(whisper_files.spellings_for(settings)),
            replace(item.annotations, reference_audio=None, second_reference_audio=None),
        )

    def get(self) -> Scored | None:
        if not (scored := self._cache.get(self._key)):
            return None
        names = {"id": self._item.id, "source_id": self._item.source_id, "source_name": self._source_name}
        return scored.model_copy(update={"item": scored.item.model_copy(update=names), "recording": self._folder})

    def put(self, scored: Scored) -> None:
        """A score that lacked a model is not kept, as the model may be there next time."""
        if not scored.lacked_model:
            self._cache.put(self._key, scored.model_copy(update={"recording": None}), alone=True)


@cache
def instrument_identity() -> str:
    """It changes with our own code, and with any library that can move a score."""
    digest = hashlib.sha256()
    for package in (Path(__file__).parent.parent, Path(recordings.__file__).parent):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    libraries = ("ctranslate2", "faster-whisper", "sacrebleu", "transformers")
    return f"{digest.hexdigest()[:16]} {' '.join(map(version, libraries))}"


def _checksum(path: Path) -> tuple[int, int] | None:
    """None if it cannot be read. Reading the recording then says why."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        value = 0
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
        return file.tell(), value
    return None
