"""Check everything about a measurement that can be checked without a download or a connection."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from pydantic import JsonValue

import live_monitor_replay as recordings
from live_monitor import budgets as limits
from live_monitor import quality
from live_monitor.analysis import stored
from live_monitor.arguments import PathLike, as_input_errors
from live_monitor.corpora import annotations, media, names, testsets
from live_monitor.corpora.entries import Annotations, Clip, Entry, Given, Talk
from live_monitor.errors import InputError
from live_monitor.probe.job import MOST_STREAMS, Job
from live_monitor.result import Budget
from live_monitor.sentences.choice import choose as choose_segmenter
from live_monitor.settings import NO_LIVE_ASR, PacingSettings, Settings, analysis_settings, layered
from live_monitor.speech import models
from live_monitor_adapters import Adapter, Languages, choose, sound
from live_monitor_adapters.urls import public_url

MICROPHONE = "mic"
MOST_ITEMS = 1_000_000
# Calls that began together would send their frames together, and meet the system at its busiest.
# This is no multiple of a frame.
STAGGER_S = 0.0513
# From this many streams, the waking of their threads takes enough of a processor to make the probe late.
CROWD = 16


@dataclass(frozen=True)
class Work:
    """One item to play. Its `audio` is a clip to decode, PCM16 at the adapter's rate, or None for the microphone."""

    id: str
    source_id: str
    name: str
    audio: Clip | bytes | None
    duration_s: float
    annotations: Annotations = field(default_factory=Annotations)
    index: int = 0
    folder_name: str = "item"
    streams: int | None = None
    """In a load test, the step that it belongs to."""


@dataclass(frozen=True)
class Plan:
    """A measurement whose inputs have all been checked. For a sound device, "" means the default one."""

    adapter: Adapter
    items: Sequence[Work]
    settings: Settings
    pacing: PacingSettings
    name: str = "run"
    microphone: str | None = None
    listen: str | None = None
    budgets: Sequence[Budget] = ()
    parallel: int = 1
    stagger_s: float = 0
    """The least time between two calls' connecting."""

    @property
    def is_crowded(self) -> bool:
        return self.parallel >= CROWD

    @property
    def is_load_test(self) -> bool:
        return self.items[0].streams is not None

    def steps(self) -> Iterator["Plan"]:
        """A load test as a plan for each number of streams."""
        for streams, group in itertools.groupby(self.items, lambda work: work.streams or 1):
            items = list(group)
            # All must have begun early in the shortest source, or they would never play at once.
            spread_s = min(work.duration_s for work in items) / 3
            yield replace(self, items=items, parallel=streams, stagger_s=min(STAGGER_S, spread_s / streams))

    def settings_of(self, work: Work) -> Settings:
        return layered(Settings, {"source_lang": work.annotations.source_lang}, self.settings.model_dump())

    def header(self, work: Work, samples: int | None) -> recordings.Header:
        adapter = self.adapter
        header = recordings.Header(
            format=recordings.FORMAT,
            id=work.id,
            source_id=None if work.source_id == work.id else work.source_id,
            index=work.index,
            streams=work.streams,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            source=recordings.Source(name=work.name, sample_rate=adapter.input_rate, samples=samples),
            output=recordings.Output(sample_rate=adapter.output_rate),
            system=recordings.System(
                name=adapter.system_name,
                url=public_url(adapter.url) or None,
                adapter=adapter.name,
                options=adapter.public_options(),
            ),
            pacing=recordings.Pacing(**self.pacing.model_dump()),
            settings=self.settings_of(work).model_dump(mode="json"),
        )
        return stored.annotated(header, work.annotations)

    def create(self, work: Work, folder: Path) -> Job:
        """Make the item's recording, and the job that fills it."""
        pcm = media.decode_clip(work.audio, self.adapter.input_rate) if isinstance(work.audio, Clip) else work.audio
        header = self.header(work, None if pcm is None else len(pcm) // 2)
        recordings.create(folder, header, pcm or b"", stored.renditions(work.annotations))
        return Job(
            recording=folder.absolute(),
            url=self.adapter.url,
            adapter=self.adapter.name,
            options=self.adapter.options.model_dump(mode="json"),
            lang=self.settings.lang,
            source_lang=self.settings_of(work).source_lang,
            microphone=self.microphone,
            stagger_s=self.stagger_s,
            crowded=self.is_crowded,
        )


def plan(
    system: str,
    source: PathLike,
    given: Given,
    *,
    adapter: str | None = None,
    options: Mapping[str, JsonValue] | None = None,
    listen: str | None = None,
    budgets: Sequence[str] = (),
    limit: int | None = None,
    repeat: int = 1,
    parallel: int | Sequence[int] = 1,
    pacing: Mapping[str, object],
    settings: Mapping[str, object],
) -> Plan:
    """A sequence for `parallel` makes a load test, with a step for each number."""
    counts, steps = ([parallel], None) if isinstance(parallel, int) else (list(parallel), list(parallel))
    if steps is not None and (not steps or len(set(steps)) < len(steps)):
        raise InputError("--parallel needs each number of streams once, as in 1,4,16,64.")
    # Under load the processor is the probe's, and words are recognised afterwards.
    checked = analysis_settings({**settings, "live_asr": NO_LIVE_ASR} if steps else settings)
    models.check_name(checked.asr, checked.language)
    if checked.live_asr != NO_LIVE_ASR:
        models.check_name(checked.live_asr, checked.language)
    allowed = limits.parse(budgets, quality.names(checked))
    for option, value, most in (
        ("limit", limit, inf),
        ("repeat", repeat, MOST_ITEMS),
        *(("parallel", count, MOST_STREAMS) for count in counts),
    ):
        if value is not None and not 1 <= value <= most:
            raise InputError(
                f"--{option} cannot be {value}. Give 1 or more{'' if most == inf else f', up to {most:,}'}."
            )

    microphone = _microphone(source)
    entries = [] if microphone is not None else testsets.read(Path(source), given, checked.lang, checked.source_lang)
    with as_input_errors():
        for language in {checked.source_lang or entry.annotations.source_lang for entry in entries[:limit]} or [
            checked.source_lang
        ]:
            chosen = choose(os.fspath(system), adapter, options, Languages(checked.lang, language))
        _check_devices(chosen, microphone, listen, repeat, max(counts) > 1 or bool(steps))
    if microphone is None:
        items = _items(entries, limit, repeat, chosen.input_rate)
    else:
        [known] = annotations.read(given, [Talk(MICROPHONE, inf)])
        items = [Work(MICROPHONE, MICROPHONE, MICROPHONE, None, inf, known, folder_name=MICROPHONE)]
    for work in items:
        choose_segmenter(checked, work.annotations, work.duration_s)
    name = items[0].folder_name if len(entries) <= 1 else names.folder_names([Path(source).absolute().stem])[0]
    if steps:
        items = _under_load(items, steps)
    paced, most = _pacing(chosen, pacing), max(counts)
    return Plan(chosen, items, checked, paced, name, microphone, listen, allowed, most, STAGGER_S if most > 1 else 0)


def _items(entries: Sequence[Entry], limit: int | None, repeat: int, rate: int) -> list[Work]:
    """The set once through, then again for each repeat. An item's id and folder do not depend on the limit."""
    if len(entries) * repeat > MOST_ITEMS:
        raise InputError(f"{len(entries) * repeat:,} items are more than a run can hold ({MOST_ITEMS:,}). Split it.")
    played = entries[:limit]
    audio: list[Clip | bytes] = [entry.audio for entry in played]
    if len(played) == 1:  # decoded now, which finds damage anywhere in it, and reads a pipe only once
        audio = [pcm := media.decode_clip(played[0].audio, rate)]
        durations_s = testsets.check_audio(played) if played[0].audio.path.is_file() else [len(pcm) / 2 / rate]
    else:
        durations_s = testsets.check_audio(played)
    firsts = [
        Work(entry.id, entry.id, entry.name, clip, duration_s, entry.annotations)
        for entry, clip, duration_s in zip(played, audio, durations_s, strict=True)
    ]
    ids = names.unique_ids([entry.id for entry in entries] * repeat)
    return [
        replace(firsts[index % len(entries)], id=unique, index=index, folder_name=folder_name)
        for index, (unique, folder_name) in enumerate(zip(ids, names.folder_names(ids), strict=True))
        if index % len(entries) < len(played)
    ]


def _under_load(items: Sequence[Work], steps: Sequence[int]) -> list[Work]:
    """A step plays every item once for each of its streams, so that all steps have the same mix and take as long."""
    if (total := len(items) * sum(steps)) > MOST_ITEMS:
        raise InputError(f"{total:,} calls are more than a run can hold ({MOST_ITEMS:,}). Use --limit.")
    calls = [(streams, number, work) for streams in steps for number in range(1, streams + 1) for work in items]
    ids = names.unique_ids([f"{work.id}-x{streams}-{number}" for streams, number, work in calls])
    return [
        replace(work, id=unique, index=index, folder_name=folder_name, streams=streams)
        for index, ((streams, _, work), unique, folder_name) in enumerate(
            zip(calls, ids, names.folder_names(ids), strict=True)
        )
    ]


def _pacing(adapter: Adapter, given: Mapping[str, object]) -> PacingSettings:
    paced = layered(PacingSettings, {"frame_ms": adapter.frame_ms}, given)
    if adapter.packet_ms and paced.frame_ms % adapter.packet_ms:
        raise InputError(
            f"the {adapter.name} adapter sends {adapter.packet_ms:g} ms packets. Give --frame-ms a multiple."
        )
    if given.get("max_tail_s") is None:  # a long --quiet-s alone must not run into the default deadline
        return paced.model_copy(update={"max_tail_s": max(paced.max_tail_s, 2 * paced.quiet_s)})
    return paced


def _check_devices(adapter: Adapter, microphone: str | None, listen: str | None, repeat: int, parallel: bool) -> None:
    if parallel and (microphone is not None or listen is not None or adapter.name == "device"):
        raise InputError("a sound device serves one call at a time. Leave out --parallel.")
    if microphone is not None:
        if repeat > 1:
            raise InputError("a microphone cannot be played again. Leave out --repeat.")
        if not adapter.takes_microphone:
            raise InputError(f"the {adapter.name} adapter cannot take a microphone. Give a file.")
        sound.find_device(microphone, "input")
    if listen is not None:
        sound.find_device(listen, "output")


def _microphone(source: PathLike) -> str | None:
    """The device in `mic` or `mic:DEVICE`. A file of that name is `./mic`."""
    kind, _, device = source.partition(":") if isinstance(source, str) else ("", "", "")
    return device if kind == MICROPHONE else None
