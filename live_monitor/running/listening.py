"""Plan a run or a watch that only listens: a floor and its outputs, all live. Each output is a target of its own."""

import logging
import os
import shutil
import stat
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import live_monitor_replay as recordings
from live_monitor import quality
from live_monitor.audio import ASR_RATE
from live_monitor.errors import InputError, Stopped
from live_monitor.inputs import names
from live_monitor.inputs.item import Input
from live_monitor.inputs.places import Heard, Place, check_two_way, outputs_of, place_of
from live_monitor.metrics import budgets as limits
from live_monitor.running.planning import Plan, check_budgets
from live_monitor.running.probe.process import Probe, Tuning
from live_monitor.running.streams.addresses import FLOOR, INHERITED, Part, adapter_for, kind_of, public_name
from live_monitor.running.streams.timeline import FRAME_NS
from live_monitor.scoring.streams import NOT_OF_STREAMS
from live_monitor.settings import (
    MEASURING,
    NO_LIVE_ASR,
    WATCHING,
    Arguments,
    CallSettings,
    HeardSettings,
    OutputSettings,
    PacingSettings,
    References,
    Settings,
    analysis_settings,
    flag_of,
    layered,
    options_of,
)
from live_monitor.speech.identify import spoken_language, written_language
from live_monitor.speech.stream import find_speech
from live_monitor_adapters.registry import parse_options
from live_monitor_adapters.transports import sound

log = logging.getLogger(__name__)

FLOOR_ID = "floor"
# They all share the probe's one process, and its clock.
MOST_OUTPUTS = 32
_NOT_FOR_STREAMS = (
    *options_of([References, PacingSettings]),
    *("adapter", "limit", "repeat", "parallel", "calls_per_min", "resume", "every"),
    *("offset_s", "listen", "output_rate"),
)
# A language is told from up to so many samples, once they hold this much.
_SAMPLE_S, _MOST_SAMPLES, _ENOUGH_SPEECH_S, _ENOUGH_CHARACTERS = 8, 6, 4, 80


@contextmanager
def tuned_in(
    floors: Sequence[object], arguments: Arguments, length_s: float | None, stop: threading.Event
) -> Iterator[Plan]:
    """Streams are joined as the first recording begins, and left as the block ends. Each recording lasts `length_s`."""
    floors = [each for each in floors if each is not None]
    if len(floors) != 1 or not isinstance(floors[0], str | os.PathLike):
        raise InputError("with --heard, nothing is called or played. Give only the floor's stream before it.")
    _check_arguments(arguments)
    settings, heard = analysis_settings(arguments), outputs_of(layered(HeardSettings, arguments))
    if len(heard) > MOST_OUTPUTS:
        raise InputError(f"{len(heard)} outputs are more than can be listened to at once ({MOST_OUTPUTS}).")
    if len(heard) > 1 and not arguments.get("live_asr"):  # that pass would cost more than all the rest
        settings = replace(settings, live_asr=NO_LIVE_ASR)
    settings = replace(settings, segmenter=settings.segmenter or "none")  # nor is segale taken unasked
    check_two_way(heard, settings)
    is_named = arguments.get("lang") or settings.between
    heard = [replace(each, lang=each.lang or (settings.lang if is_named else None)) for each in heard]
    with ExitStack() as stack:
        pipes: dict[str, int] = {}
        parts = [_part(each, pipes, stack) for each in [Heard(place_of(floors[0]), settings.source_lang), *heard]]
        tuning = Tuning(parts=parts, options=_checked_options(parts, arguments), length_s=length_s)
        probe = stack.enter_context(Probe(lasting=True, pipes=list(pipes.values())))
        plan = _planned(tuning, [each.lang or settings.lang for each in heard], settings, arguments, probe)
        if not all(each.lang for each in heard):
            plan = _planned(tuning, _languages(plan, stop), settings, arguments, probe)
        yield plan


def _check_arguments(arguments: Arguments) -> None:
    for name, option in options_of([*MEASURING, *WATCHING]).items():
        if name in _NOT_FOR_STREAMS and arguments.get(name) not in (None, option.default, []):
            raise InputError(
                f"{flag_of(option)} cannot apply to live streams, which are only listened to. Leave it out."
            )
    if arguments.get("word_lag") is False:
        raise InputError("word lag is the only lag that a live stream has. Leave out --no-word-lag.")


def _part(heard: Heard, pipes: dict[str, int], stack: ExitStack) -> Part:
    place, kind = heard.place, kind_of(heard.place.address)
    if kind == "device":
        device = sound.find_device(place.address.partition(":")[2], "input")
        if place.track or (place.channel or 1) > device.inputs:
            raise InputError(f"{device.name!r} has no such part. Give #channel a number up to {device.inputs}.")
    elif kind == "srt" and not shutil.which("ffmpeg"):
        raise InputError("srt:// is read through the ffmpeg program, which was not found. Install it.")
    elif kind == "sdp" and not place.path.is_file():
        raise InputError("an .sdp file was not found. Check its path, or begin its URL with rtsp://.")
    address = _pipe(place, pipes, stack) if kind == "pipe" else place.address
    return Part(address=address, track=place.track, channel=place.channel, lang=heard.lang)


def _pipe(place: Place, pipes: dict[str, int], stack: ExitStack) -> str:
    """Our standard input, and a pipe that the shell made, have names that mean something else to the probe."""
    address = {"-": "/dev/fd/0", "/dev/stdin": "/dev/fd/0"}.get(place.address, place.address)
    folder, _, number = address.rpartition("/")
    is_ours = folder in ("/dev/fd", "/proc/self/fd") and number.isdecimal()
    if sys.platform == "win32" and (is_ours or address.startswith("\\\\.\\pipe\\")):
        if is_ours:
            raise InputError(r"on Windows, a stream cannot come through stdin. Use a named pipe: \\.\pipe\NAME.")
        return address
    try:
        mode = os.stat(int(number) if is_ours else address).st_mode  # noqa: PTH116
    except (OSError, ValueError, OverflowError):
        # It is not repeated, as it may be a URL without its scheme.
        raise InputError(
            "a stream is no URL, sound device or pipe. Give rtmp://..., mic:NAME or -, for example."
        ) from None
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        raise InputError(f"{place.address} is not live. For files, use: live-monitor score FLOOR --heard FILE")
    if is_ours and address not in pipes:
        pipes[address] = os.dup(int(number))
        stack.callback(os.close, pipes[address])
    return f"{INHERITED}{pipes[address]}" if is_ours else str(place.path.absolute())


def _checked_options(parts: Sequence[Part], arguments: Arguments) -> dict[str, Any]:
    options = dict(layered(CallSettings, arguments).options or {})
    adapters = [adapter_for(part.address, options) for part in parts]
    widest = max(adapters, key=lambda each: len(each.options_type.model_fields))
    parse_options(widest.name, type(widest), options)
    floor, *others = ((part.address, part.track, part.channel) for part in parts)
    # Other streams may have several tracks, and a language is enough to choose one.
    if floor in others and (parts[FLOOR].track or kind_of(parts[FLOOR].address) in ("rtmp", "whep", "device")):
        raise InputError("an output is the floor itself. Choose a part of each with #track=N or #channel=N.")
    return options


def _planned(tuning: Tuning, langs: Sequence[str], settings: Settings, arguments: Arguments, probe: Probe) -> Plan:
    floor = public_name(tuning.parts[FLOOR].address)
    budgets = limits.parse(layered(OutputSettings, arguments).budgets, quality.names(settings))
    if lacking := next((each for each in budgets if each.metric in NOT_OF_STREAMS), None):
        raise InputError(f"--budget {str(lacking)!r} could never be met by a live stream. Use word_lag_p90_s.")
    budgets = limits.by_direction(budgets, settings.directions)
    pacing = PacingSettings(frame_ms=FRAME_NS / 1e6)
    whole = Plan(adapter_for("", {}), [], settings, pacing, FLOOR_ID, microphone=floor, budgets=budgets, probe=probe)
    whole.adapter.system_name = floor
    ids, targets = names.unique_ids(langs), dict[str, Plan]()
    for at, (name, folder_name) in enumerate(zip(ids, names.folder_names(ids), strict=True)):
        adapter, own = adapter_for("", {}), replace(settings, lang=langs[at])
        adapter.system_name = public_name(tuning.parts[at + 1].address)
        item = Input(name, FLOOR_ID, floor, inf, index=at, folder_name=folder_name, output_name=name)
        check_budgets(budgets, own, adapter, [item])
        its_tuning = tuning.model_copy(update={"output": at + 1})
        targets[name] = replace(whole, adapter=adapter, items=[item], settings=own, tuning=its_tuning)
    items, output = [each.items[0] for each in targets.values()], layered(CallSettings, arguments).output
    return replace(whole, items=items, targets=targets, tuning=tuning, output=output)


def _languages(plan: Plan, stop: threading.Event) -> list[str]:
    """Of each output. Where none was given, it is listened to for a while."""
    assert plan.tuning is not None
    langs = [part.lang for part in plan.tuning.parts[FLOOR + 1 :]]
    log.info("Listening for the language of each output. To begin at once, give --heard LANG=INPUT")
    heard: dict[int, tuple[bytes, str]] = {at: (b"", "") for at, lang in enumerate(langs) if not lang}
    for _ in range(_MOST_SAMPLES):
        for at, (pcm, text) in _samples({at: plan.target_of(plan.items[at]) for at in heard}, stop).items():
            heard[at] = pcm, text = heard[at][0] + pcm, heard[at][1] + text
            if len(text) >= _ENOUGH_CHARACTERS:
                langs[at] = written_language(text)
            elif pcm and sum(end - start for start, end in find_speech(pcm, ASR_RATE)) >= _ENOUGH_SPEECH_S:
                langs[at] = spoken_language([pcm], plan.settings.source_language)
        if not (heard := {at: each for at, each in heard.items() if not langs[at]}):
            return list(map(str, langs))
    raise InputError(
        f"too little was said on output {min(heard) + 1} in {_MOST_SAMPLES * _SAMPLE_S} s to tell its language. "
        "Check that it is on the air, or give --heard LANG=INPUT."
    )


def _samples(targets: Mapping[int, Plan], stop: threading.Event) -> dict[int, tuple[bytes, str]]:
    """The next few seconds of each, as audio and as text."""
    with tempfile.TemporaryDirectory() as top, ExitStack() as stack:
        calls = []
        for at, plan in targets.items():
            assert plan.tuning is not None
            assert plan.probe is not None
            tuning = plan.tuning.model_copy(update={"length_s": _SAMPLE_S, "is_sample": True})
            job = replace(plan, tuning=tuning).create(plan.items[0], Path(top, str(at)))
            calls.append(stack.enter_context(plan.probe.call(job)))
        while not all(call.finished.wait(0.1) for call in calls):
            if stop.is_set():
                raise Stopped
        if failure := next((call.failure for call in calls if call.failure), None):
            raise InputError(f"the streams could not be listened to: {failure}.")
        return {at: _heard_in(Path(top, str(at))) for at in targets}


def _heard_in(recording: Path) -> tuple[bytes, str]:
    pcm, text = b"", ""
    with recordings.Reader(recording) as reader:
        for event in reader.events():
            if isinstance(event, recordings.End) and event.ended_by == "error":
                raise InputError(f"{event.reason}.")
            pcm += reader.output_pcm(event) if isinstance(event, recordings.Audio) else b""
            text += event.text if isinstance(event, recordings.Text) else ""
    return pcm, text
