"""Check everything about a measurement that can be checked without a download or a connection."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor import quality
from live_monitor.analysis.sentences.segmenters import choose as choose_segmenter
from live_monitor.catalogue import IN_WORDS, OVER_THE_CORPUS, needing
from live_monitor.errors import InputError
from live_monitor.inputs import annotations, media, names, samples, testsets
from live_monitor.inputs import item as inputs
from live_monitor.inputs.entries import Clip, Entry
from live_monitor.inputs.item import Input
from live_monitor.metrics import budgets as limits
from live_monitor.metrics.statistics import LEAST_DRIFT_SPAN_S
from live_monitor.models import bert_files, recognisers
from live_monitor.result import Budget
from live_monitor.running.probe.process import Job, Probe, Tuning
from live_monitor.scoring import by_sentence, by_word
from live_monitor.settings import (
    MOST_ITEMS,
    NO_LIVE_ASR,
    WORDS_PER_MIN,
    Arguments,
    CallSettings,
    OutputSettings,
    PacingSettings,
    References,
    RunSettings,
    Settings,
    analysis_settings,
    as_json,
    layered,
)
from live_monitor_adapters import Adapter
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_adapters.transports import network, sound
from live_monitor_adapters.urls import public_url
from live_monitor_replay.header import HEADER_FILE

log = logging.getLogger(__name__)

MICROPHONE = "mic"
# A longer file is decoded again for each call, so that it is not in memory all through them.
_LONGEST_HELD_S = 300
# Calls that began together would send their frames together, and meet the system at its busiest.
# This is no multiple of a frame.
STAGGER_S = 0.0513
# From this many streams, the waking of their threads takes enough of a processor to make the probe late.
CROWD = 16


@dataclass(frozen=True)
class Plan:
    """A measurement whose inputs have all been checked. For a sound device, "" means the default one."""

    adapter: Adapter
    items: Sequence[Input]
    settings: Settings
    pacing: PacingSettings
    name: str = "run"
    microphone: str | None = None
    listen: str | None = None
    budgets: Sequence[Budget] = ()
    parallel: int = 1
    stagger_s: float = 0
    """The least time between two calls' connecting."""
    output: Path | None = None
    """None stands for a new folder under runs/."""
    resume: bool = False
    calls_per_min: float | None = None
    targets: Mapping[str, "Plan"] = field(default_factory=dict)
    """With several target languages, the plan of each alone, by `output_name`. It has its adapter and settings."""
    tuning: Tuning | None = None
    """The live streams, if they are only listened to. The floor then stands where a `microphone` would."""
    probe: Probe | None = None
    """The one that holds them."""

    @property
    def system_name(self) -> str:
        """A profile's own, or else the service's, or else the address."""
        adapter = self.adapter
        at_default = not adapter.url or adapter.url == adapter.default_url
        return adapter.system_name or (adapter.name if at_default else public_url(adapter.url).partition("://")[2])

    @property
    def is_of_text(self) -> bool:
        return self.pacing.words_per_min is not None

    @property
    def is_crowded(self) -> bool:
        return self.parallel >= CROWD

    @property
    def is_load_test(self) -> bool:
        return self.items[0].streams is not None

    def steps(self) -> Iterator["Plan"]:
        """A load test as a plan for each number of streams."""
        for streams, group in itertools.groupby(self.items, lambda item: item.streams or 1):
            items = list(group)
            # All must have begun early in the shortest source, or they would never play at once.
            spread_s = min(item.duration_s for item in items) / 3
            yield replace(self, items=items, parallel=streams, stagger_s=min(STAGGER_S, spread_s / streams))

    def target_of(self, item: Input) -> "Plan":
        return self.targets.get(item.output_name or "", self)

    def settings_of(self, item: Input) -> Settings:
        settings = self.target_of(item).settings
        return replace(settings, source_lang=settings.source_lang or item.annotations.source_lang)

    def at_url(self, url: str) -> "Plan":
        adapter = self.adapter
        given = adapter.options.model_dump(mode="json", exclude_unset=True)
        targets = {name: each.at_url(url) for name, each in self.targets.items()}
        return replace(self, adapter=choose(url, adapter.name, given, adapter.languages), targets=targets)

    def header(self, item: Input, samples: int | None) -> recordings.Header:
        adapter = self.target_of(item).adapter
        header = recordings.Header(
            format=recordings.FORMAT,
            id=item.id,
            source_id=None if item.source_id == item.id else item.source_id,
            output_name=item.output_name,
            index=item.index,
            streams=item.streams,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            source=recordings.Source(
                name=item.name,
                sample_rate=adapter.input_rate,
                samples=samples,
                is_text=self.is_of_text,
                is_stream=self.tuning is not None,
            ),
            output=recordings.Output(sample_rate=adapter.output_rate, assumed=adapter.rate_is_assumed),
            system=recordings.System(
                name=adapter.system_name,
                url=public_url(adapter.url) or None,
                adapter=adapter.name,
                options=adapter.public_options(),
                masked=True,
            ),
            pacing=recordings.Pacing(
                frame_ms=self.pacing.frame_ms,
                quiet_s=self.pacing.least_quiet_s,
                max_tail_s=self.pacing.max_tail_s,
                network=self.pacing.network,
                waits_for_answers=self.pacing.quiet_s is None,
            ),
            settings=as_json(self.settings_of(item)),
        )
        return inputs.annotated(header, item.annotations)

    def create(self, item: Input, folder: Path) -> Job:
        """Make the item's recording, and the job that fills it."""
        if self.targets:
            return self.target_of(item).create(item, folder)
        pcm = media.decode_clip(item.audio, self.adapter.input_rate) if isinstance(item.audio, Clip) else item.audio
        if self.is_of_text:
            frame_samples = round(self.pacing.frame_ms * self.adapter.input_rate / 1000)
            pcm = bytes(2 * frame_samples * len(item.annotations.source_words))
        header = self.header(item, None if pcm is None else len(pcm) // 2)
        recordings.create(folder, header, pcm or b"", inputs.renditions(item.annotations))
        return Job(
            recording=folder.absolute(),
            url=self.adapter.url,
            adapter=self.adapter.name,
            options=self.adapter.options.model_dump(mode="json"),
            lang=self.settings.lang,
            source_lang=_told_source(self.settings_of(item)),
            microphone=self.microphone,
            stagger_s=self.stagger_s,
            crowded=self.is_crowded,
            tuning=self.tuning,
        )


def plan(system: str | os.PathLike[str], source: str | os.PathLike[str] | None, arguments: Arguments) -> Plan:
    """With no `source`, it is the built-in sample."""
    call, run = layered(CallSettings, arguments), layered(RunSettings, arguments)
    output, references = layered(OutputSettings, arguments), layered(References, arguments)
    kept = _recognisers_in(call.output) if run.resume and call.output else None
    # Under load the processor is the probe's, and words are recognised afterwards.
    settings = analysis_settings({**arguments, "live_asr": NO_LIVE_ASR} if run.is_load_test else arguments, kept)
    references = annotations.for_language(references, settings.lang)
    recognisers.check_given(arguments, settings)
    bert_files.check_name(settings.link_model)
    budgets = limits.by_direction(limits.parse(output.budgets, quality.names(settings)), settings.directions)

    microphone, most, paced = _microphone(source), max(run.streams), layered(PacingSettings, arguments)
    path = None if source is None or microphone is not None else Path(source)
    of_text = bool(path and (paced.words_per_min or testsets.is_text(path)))
    if paced.words_per_min and not of_text:
        raise InputError("--words-per-min is for a text file as SOURCE. Leave it out.")
    if path and of_text and not settings.source_languages:
        named = testsets.language_named(path)
        taken = f"in {named}, as its name says" if named else "English"
        log.info("The source is text, and is taken to be %s. If it is not, give --source-lang.", taken)
        settings = replace(settings, source_lang=named or "en")
    entries = [samples.entry(references, settings)] if source is None and not settings.between else []
    if path and not of_text:
        entries = testsets.read_for(path, references, settings)
    languages = {_told_source(settings) or entry.annotations.source_lang for entry in entries[: call.limit]}
    for language in languages or [_told_source(settings)]:  # the adapter must accept each
        adapter = choose(os.fspath(system), call.adapter, call.options, Languages(settings.lang, language))
    _warn_of_one_way(adapter, settings)
    _check_devices(adapter, microphone, output.listen_device, run.repeat, most > 1 or run.is_load_test)
    pacing, count = _pacing(adapter, arguments, of_text=of_text), len(entries)

    if path and of_text:
        lines = testsets.read_text(path, references, settings.source_languages[0], pacing.frame_ms / 1000)
        firsts = [Input(name, name, path.name, each.source_words[-1][2], each) for name, each in lines[: call.limit]]
        items, count = _repeated(firsts, [name for name, _ in lines], run.repeat), len(lines)
    elif source is None and settings.between:
        items = _repeated(
            [sample := samples.conversation(references, settings, adapter.input_rate)], [sample.id], run.repeat
        )
    elif microphone is None:
        items = _repeated(
            _checked(entries[: call.limit], adapter.input_rate), [each.id for each in entries], run.repeat
        )
    else:
        [known] = annotations.read(references, [(MICROPHONE, inf)])
        items = [Input(MICROPHONE, MICROPHONE, MICROPHONE, inf, known, folder_name=MICROPHONE)]
    for item in items:
        choose_segmenter(settings, item.annotations, item.duration_s)
    if run.is_load_test and run.calls_per_min:
        raise InputError("the calls of a load test begin together. Leave out --calls-per-min.")
    check_budgets(budgets, settings, adapter, items)
    _warn_of_length(adapter, items)
    return Plan(
        adapter,
        _under_load(items, run.streams) if run.is_load_test else items,
        settings,
        pacing,
        name=items[0].folder_name if count <= 1 else names.folder_names([Path(source or "").absolute().stem])[0],
        microphone=microphone,
        listen=output.listen_device,
        budgets=budgets,
        parallel=most,
        stagger_s=STAGGER_S if most > 1 else 0,
        output=call.output,
        resume=run.resume,
        calls_per_min=run.calls_per_min,
    )


def _recognisers_in(run: Path) -> Arguments:
    """A run is resumed with the ones that it began with, whatever the defaults have become."""
    for header in itertools.chain(run.glob(f"*/{HEADER_FILE}"), run.glob(f"*/*/{HEADER_FILE}")):
        with contextlib.suppress(recordings.RecordingError):  # resuming says what is wrong with it
            recorded = recordings.read_header(header.parent).settings
            return {name: recorded.get(name) for name in ("asr", "live_asr")}
    return {}


def _told_source(settings: Settings) -> str | None:
    """Under --between, an adapter is given the first language as the source and the second as the target."""
    return settings.between_codes[0] if settings.between else settings.source_lang


def _warn_of_one_way(adapter: Adapter, settings: Settings) -> None:
    if settings.between and (adapter.default_url or adapter.name in ("simuleval", "simulstream")):
        log.warning(
            "The %s adapter knows no two-way mode, and asks only for %s into %s. If the service has one, turn it on "
            "with --set, or the other direction will fail.",
            *(adapter.name, *settings.between_codes),
        )


def _warn_of_length(adapter: Adapter, items: Sequence[Input]) -> None:
    limit_s = adapter.longest_call_s or inf
    if long := [item for item in items if limit_s < item.duration_s < inf]:
        log.warning(
            "%s is %.1f minutes long%s, and a call to %s is known to last %g at most. %s",
            *(long[0].id, long[0].duration_s / 60, f" (and {len(long) - 1} more are too long)" if long[1:] else ""),
            *(adapter.name, limit_s / 60, adapter.past_longest_call),
        )


def _checked(played: Sequence[Entry], rate: int) -> list[Input]:
    audio: list[Clip | bytes] = [entry.audio for entry in played]
    if len(played) == 1:  # decoded now, which finds damage anywhere in it, and reads a pipe only once
        pcm, is_file = media.decode_clip(played[0].audio, rate), played[0].audio.path.is_file()
        durations_s = testsets.check_audio(played) if is_file else [len(pcm) / 2 / rate]
        audio = audio if is_file and durations_s[0] > _LONGEST_HELD_S else [pcm]
    else:
        durations_s = testsets.check_audio(played)
    return [
        Input(entry.id, entry.id, entry.name, duration_s, entry.annotations, audio=clip)
        for entry, clip, duration_s in zip(played, audio, durations_s, strict=True)
    ]


def _repeated(firsts: Sequence[Input], all_ids: list[str], repeat: int) -> list[Input]:
    """The items once through, then again for each repeat. An id and a folder do not depend on the limit."""
    if len(all_ids) * repeat > MOST_ITEMS:
        raise InputError(f"{len(all_ids) * repeat:,} items are more than a run can hold ({MOST_ITEMS:,}). Split it.")
    ids = names.unique_ids(all_ids * repeat)
    return [
        replace(firsts[index % len(all_ids)], id=unique, index=index, folder_name=folder_name)
        for index, (unique, folder_name) in enumerate(zip(ids, names.folder_names(ids), strict=True))
        if index % len(all_ids) < len(firsts)
    ]


def _under_load(items: Sequence[Input], steps: Sequence[int]) -> list[Input]:
    """A step plays every item once for each of its streams, so that all steps have the same mix and take as long."""
    if (total := len(items) * sum(steps)) > MOST_ITEMS:
        raise InputError(f"{total:,} calls are more than a run can hold ({MOST_ITEMS:,}). Use --limit.")
    calls = [(streams, number, item) for streams in steps for number in range(1, streams + 1) for item in items]
    ids = names.unique_ids([f"{item.id}-x{streams}-{number}" for streams, number, item in calls])
    return [
        replace(item, id=unique, index=index, folder_name=folder_name, streams=streams)
        for index, ((streams, _, item), unique, folder_name) in enumerate(
            zip(calls, ids, names.folder_names(ids), strict=True)
        )
    ]


def _pacing(adapter: Adapter, given: Arguments, *, of_text: bool) -> PacingSettings:
    """A frame of text is one word."""
    adapter.check_source(is_text=of_text)
    paced = layered(PacingSettings, {"frame_ms": adapter.frame_ms}, given)
    if of_text and given.get("frame_ms"):
        raise InputError("text is sent a word at a time. Give --words-per-min in place of --frame-ms.")
    if of_text:
        words_per_min = paced.words_per_min or WORDS_PER_MIN
        paced = replace(paced, frame_ms=round(60_000 / words_per_min), words_per_min=words_per_min)
    if paced.network is not None:
        paced = replace(paced, network=str(network.parse(paced.network)))
    if adapter.packet_ms and paced.frame_ms % adapter.packet_ms:
        raise InputError(
            f"the {adapter.name} adapter sends {adapter.packet_ms:g} ms packets. Give --frame-ms a multiple."
        )
    if given.get("max_tail_s") is None:  # a long --quiet-s alone must not run into the default deadline
        return replace(paced, max_tail_s=max(paced.max_tail_s, 2 * paced.least_quiet_s))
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


def _microphone(source: str | os.PathLike[str] | None) -> str | None:
    """The device in `mic` or `mic:DEVICE`. A file of that name is `./mic`."""
    kind, _, device = source.partition(":") if isinstance(source, str) else ("", "", "")
    return device if kind == MICROPHONE else None


def check_budgets(budgets: Sequence[Budget], settings: Settings, adapter: Adapter, items: Sequence[Input]) -> None:
    """Refuse one that the options leave no way to measure."""
    for metrics, reason in _unmeasured(settings, adapter, items) if budgets else ():
        for budget in budgets:
            if budget.metric in metrics:
                raise InputError(f"--budget {str(budget)!r} could never be met: {budget.metric} {reason}")


def _unmeasured(settings: Settings, adapter: Adapter, items: Sequence[Input]) -> Iterator[tuple[Sequence[str], str]]:
    if not any(choose_segmenter(settings, item.annotations, item.duration_s).name for item in items):
        yield (
            by_sentence.NAMES,
            "is taken over the sentences of a talk. Give --segments with --ref-file, or --segmenter segale. "
            "For short clips, use word_lag_p90_s or p90(laal_s).",
        )
    yield IN_WORDS, "is for SimulEval's logs. A live call is measured in seconds, as in laal_s."
    if not settings.word_lag:
        yield by_word.NAMES, "needs word lag. Leave out --no-word-lag."
    if max(item.duration_s for item in items) < LEAST_DRIFT_SPAN_S:
        yield ["word_lag_drift_s_per_min"], f"needs a source of at least {LEAST_DRIFT_SPAN_S:g} s."
    if all(item.annotations.reference is None for item in items):
        yield OVER_THE_CORPUS, "needs a reference. Give --ref or --ref-file."
    if settings.expect == "text":
        yield needing("speech"), "is a figure of speech output, and --expect is text."
    if not adapter.sends_text:
        yield needing("text"), f"needs the system's text, which the {adapter.name} adapter is not set to read."
    if "ws" in adapter.schemes or adapter.name in ("deepl", "simuleval", "device"):
        yield ["packet_loss"], "can be seen only over WebRTC. Use stall_count."
