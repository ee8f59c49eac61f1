"""Measure one input: analyse its recording, or take its text as it is. What was measured is cached in the recording."""

import contextlib
import hashlib
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

import live_monitor_replay as recordings
from live_monitor.analysis.analyser import UPDATE_INTERVAL_S, Analyser
from live_monitor.analysis.call_log import TimingLog
from live_monitor.analysis.captions import TextStream
from live_monitor.analysis.observations import Observations, Packets
from live_monitor.analysis.output import captions_track
from live_monitor.analysis.sentences.segmenters import choose
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.sound import FAINT_DB, Inspection
from live_monitor.cache import Cache, key_of, versions
from live_monitor.errors import InputError
from live_monitor.host import resources
from live_monitor.host.playback import listening
from live_monitor.host.progress import Notices
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.models import hub, pytorch, recognisers
from live_monitor.result import Scored
from live_monitor.scoring.by_word import total_s
from live_monitor.scoring.item import measure_item
from live_monitor.scoring.verdict import Measured, judged
from live_monitor.settings import Settings
from live_monitor.speech import ctc
from live_monitor.speech.leak import Copy
from live_monitor_replay.header import ANALYSIS_FOLDER, EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE

_SCRAPS, _SCRAPS_OF_A_RELAY = 0.2, 0.5
_CACHE_LINES = TypeAdapter(tuple[str, Measured])


def measure_input(
    item: Input,
    settings: Settings,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
    workers: int | None = None,
    followed: Observations | None = None,
) -> Measured:
    """Given a `speed`, the call is replayed to the observer at that many times real time, and aloud on `listen`.

    `workers` is how many windows of speech are recognised at once. `followed` is what was observed while the call
    went on. It spares a second analysis, unless some of the audio was not the translation.
    """
    measured = _measured(item, settings, observer, speed, listen, workers, followed)
    names = {"id": item.id, "source_id": item.source_id, "output_name": item.output_name}
    return measured.with_draft(item=measured.draft.item.model_copy(update=names))


def _measured(
    item: Input,
    settings: Settings,
    observer: Observer | None,
    speed: float | None,
    listen: str | None,
    workers: int | None,
    followed: Observations | None,
) -> Measured:
    assert item.output is not None
    if isinstance(item.output, TextOutput):
        if settings.between:
            raise InputError(f"--between needs the source's speech, to tell whose turn it is. {item.name} has none.")
        return measure_item(_text_observations(item, item.output, settings))
    score_cache, observer = ScoreCache(item, item.output, settings), observer if speed else None
    if not speed and (measured := score_cache.get()):
        return measured
    with recordings.Reader(item.output, settings.output_rate) as reader:
        inspection = Inspection(reader, settings.jitter_buffer_ns)
        leak = None if settings.expect == "text" else inspection.leak
        if followed and not (leak or followed.sound.leak or inspection.playback.cancelled_s):
            measured = measure_item(inspection.added_to(followed))
        else:
            measured = _measure_recording(item, settings, inspection, leak, workers, observer, speed, listen)
        if leak and _is_no_translation(judged(measured)) and not inspection.is_crosstalk:
            # What is left is no translation, so the copy may be the answer: an echo with a greeting, say.
            whole = _measure_recording(item, settings, inspection, None, workers)
            answer = judged(whole).item
            if (answer.has_output and leak.level_db > FAINT_DB) or answer.verdict.cause == "untranslated":
                measured = whole
    if not speed:
        score_cache.put(measured)
    return measured


def _is_no_translation(scored: Scored) -> bool:
    """Taking a copy out leaves scraps where its delay wavered, and the recogniser makes words of them.

    A stream that relays the floor in its own language changes its delay as it is rejoined. Those scraps even link.
    """
    item = scored.item
    may_be_a_relay = item.streams and scored.source_language == scored.language
    most = _SCRAPS_OF_A_RELAY if may_be_a_relay else 0 if item.links else _SCRAPS
    scraps = total_s(item.heard_speech) < most * total_s(item.source_speech)
    return item.verdict.cause == "no_translation" or not item.words or scraps


def _measure_recording(
    item: Input,
    settings: Settings,
    inspection: Inspection,
    without: Copy | None,
    workers: int | None,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
) -> Measured:
    assert isinstance(item.output, Path)
    workers, played = workers or resources.workers(spare_cores=0), partial(inspection.playback.pcm, without=without)
    with (
        recordings.Reader(item.output, settings.output_rate) as reader,
        Analyser(reader, settings, item.annotations, workers, played=played) as analyser,
    ):
        notices = Notices(f"Transcribing the source of {item.id}")
        for share in analyser.source.prepare():
            notices.reached(share)
        if observer:
            analyser.view.snapshot()  # loads the provisional model before the clock starts
        with listening(item.output, listen, live=False, output_rate=settings.output_rate) as hear_out:
            batches = _by_interval(recordings.play(reader.events(), speed)) if speed else [_noticed(reader, item)]
            analyser.follow(batches, observer, patient=True)
            measured = measure_item(inspection.added_to(analyser.finish(observer), without))
            hear_out(measured.draft.item.metrics.backlog_max_s or 0)
    return measured


def _noticed(reader: recordings.Reader, item: Input) -> Iterator[recordings.Event]:
    notices, samples = Notices(f"Listening to {item.id}"), (reader.folder / OUTPUT_FILE).stat().st_size / 2
    for event in reader.events():
        if isinstance(event, recordings.Audio) and samples:
            notices.reached(event.offset_samples / samples)
        yield event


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
    for index, (at_s, fragment) in enumerate(output.fragments):
        text.add(at_s, fragment, output.erased[index] if output.erased else 0)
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
        expect=settings.expect,
        source_duration_s=item.duration_s,
        source_sent_s=item.duration_s,
        ended_by="system",
        ended_s=item.duration_s,
        packets=Packets(),
        captions=captions_track(text, settings),
        erasure=text.erasure,
        words_read=output.words_read,
        instrument=TimingLog().report(),
    )


class ScoreCache:
    """An item's last score, so that thousands can be compared in seconds. A copy of the recording keeps it."""

    def __init__(self, item: Input, folder: Path, settings: Settings) -> None:
        self._item, self._folder = item, folder
        self._cache = Cache(folder / ANALYSIS_FOLDER / "score.json", _CACHE_LINES)
        header = recordings.read_header(folder).model_dump(include={"source", "output", "system", "pacing"})
        self._source_name = header["source"].pop("name")
        self._asr = settings.asr
        aligner = settings.align_model or ctc.MODELS.get(settings.language)
        used = [settings.embedding_model, settings.link_model, aligner if settings.align == "ctc" else None]
        self._models = [name for name in used if name]
        self._inputs = key_of(
            instrument_identity(),
            pytorch.libraries(),
            header,
            [_checksum(folder / name) for name in (EVENTS_FILE, OUTPUT_FILE, SOURCE_FILE)],
            settings,
            recognisers.is_folder(settings.asr) and bool(recognisers.spellings_for(settings)),
            replace(item.annotations, reference_audio=None, second_reference_audio=None),
        )

    @property
    def _key(self) -> str:
        """Worked out each time, since a model may be fetched between `get` and `put`."""
        return key_of(self._inputs, recognisers.identity(self._asr), [*map(hub.identity, self._models)])

    def get(self) -> Measured | None:
        if not (measured := self._cache.get(self._key)):
            return None
        names = {"id": self._item.id, "source_id": self._item.source_id, "source_name": self._source_name}
        return measured.with_draft(item=measured.draft.item.model_copy(update=names), recording=self._folder)

    def put(self, measured: Measured) -> None:
        """What lacked a model is not kept, as the model may be there next time."""
        if not measured.lacked_model:
            self._cache.put(self._key, measured.with_draft(recording=None), alone=True)


@cache
def instrument_identity() -> str:
    """It changes with our own code, and with any library that can move a score."""
    digest = hashlib.sha256()
    for package in (Path(__file__).parent.parent, Path(recordings.__file__).parent):
        for path in sorted(package.rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    libraries = versions(
        "av",
        "ctranslate2",
        "faster-whisper",
        "onnxruntime",
        "opencc",
        "sacrebleu",
        "unicode-rbnf",
        "tokenizers",
        "whisper-normalizer",
    )
    return f"{digest.hexdigest()[:16]} {libraries} {pytorch.libraries()}"


def _checksum(path: Path) -> tuple[int, int] | None:
    """None if it cannot be read. Reading the recording then says why."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        value = 0
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
        return file.tell(), value
    return None
