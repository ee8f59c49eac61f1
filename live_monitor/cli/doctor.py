"""Check that this machine can measure, and fetch the models that it will need.

Each library is imported inside its own check, so that a broken one is reported and the others are still checked.
"""

import logging
import os
import platform
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Literal

from live_monitor.errors import ModelError
from live_monitor.models import converted, hub
from live_monitor.settings import MINILM, PARAKEET, Settings

log = logging.getLogger(__name__)

_REINSTALL = "Install live-monitor again in a new virtual environment: in a clone, pip install ."
_NATIVE_LIBRARIES = ("numpy", "av", "arro3.io", "ctranslate2", "onnxruntime", "faster_whisper", "aiortc", "websockets")
# The converted default models, and the largest download, which is deleted once it is converted.
_ROOM_GB = 4
_TIMER_WAKES = 200
_EXTRAS = {
    "demo": (["piper"], "the built-in interpreter"),
    "models": (["torch", "transformers"], "lag by sentence with no references, --align ctc and the voice metrics"),
    "cluster": (["distributed"], "--cluster"),
}

State = Literal["ok", "absent", "warning", "FAILED"]
_Finding = tuple[State, str, str | None]


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    """`absent` is for what only some features need. With a `warning` one can measure, and with `FAILED` not."""
    found: str
    remedy: str | None


def checks() -> Iterator[Check]:
    """It takes a few seconds, and contacts nothing."""
    required: dict[str, Callable[[], _Finding]] = {
        "python": lambda: ("ok", f"{platform.python_version()} on {platform.system()} {platform.machine()}", None),
        "versions": _versions,
        "libraries": _libraries,
        "models": _models,
        "clock": _clock,
        "timers": _timers,
        "sound devices": _sound_devices,
    }
    for name, check in required.items():
        try:
            yield Check(name, *check())
        except Exception as error:
            yield Check(name, "FAILED", f"{type(error).__name__}: {hub.cause_of(error)}", _REINSTALL)
    for extra, (modules, use) in _EXTRAS.items():
        remedy = None if all(map(find_spec, modules)) else f"If you need it: in a clone, pip install '.[{extra}]'"
        yield Check(f"{extra} extra", "absent" if remedy else "ok", f"for {use}", remedy)


def fetch_models(more_recognisers: Sequence[str] = ()) -> Path:
    """Download, convert and load each default model. Returns the folder of the converted ones."""
    from live_monitor.analysis.asr_passes import load_recogniser
    from live_monitor.analysis.links.subwords import Encoder
    from live_monitor.cli.systems import interpreter
    from live_monitor.models import bert_files, recognisers

    names = list(dict.fromkeys([*_default_recognisers(), *more_recognisers]))
    for name in names:
        recognisers.check_name(name, ["en"])
    recognisers.announce_download(Settings())
    for number, name in enumerate(names, 1):
        log.info("%s (%d of %d)", _titled(name), number, len(names))
        load_recogniser(name, Settings())
        recognisers.spellings_for(Settings(asr=name))
    log.info("The word encoder")
    Encoder(bert_files.model_folder(MINILM))
    if find_spec("piper"):
        log.info("The interpreter's voice")
        interpreter.Voice()
    return hub.cache_folder()


def _default_recognisers() -> list[str]:
    from live_monitor.models.recognisers import COMPANION

    return [PARAKEET, COMPANION]


def _titled(name: str) -> str:
    return "Parakeet" if name == PARAKEET else f"Whisper {name}"


def _versions() -> _Finding:
    from packaging.requirements import Requirement

    wrong, right = [], {}
    for needed in map(Requirement, metadata.requires("live-monitor") or []):
        if needed.marker is None:
            found = next((each.version for each in metadata.distributions(name=needed.name)), None)
            if found and needed.specifier.contains(found, prereleases=True):
                right[needed.name] = found
            else:
                wrong.append(f"{needed.name} is {found or 'missing'}, and {needed} is needed")
    if wrong:
        return "FAILED", "; ".join(wrong), _REINSTALL
    shown = [f"{name} {right[name]}" for name in ("av", "ctranslate2", "aiortc")]
    return "ok", ", ".join([f"live-monitor {metadata.version('live-monitor')}", *shown]), None


def _libraries() -> _Finding:
    for name in _NATIVE_LIBRARIES:
        import_module(name)
    from live_monitor.audio import ASR_RATE
    from live_monitor.inputs import media, samples
    from live_monitor.metrics.text_quality import normaliser
    from live_monitor.speech.stream import find_speech

    normaliser("en")
    if not find_speech(media.decode(samples.audio("es"), ASR_RATE), ASR_RATE):
        return "FAILED", "no speech was found in the built-in sample", _REINSTALL
    return "ok", "the built-in sample was decoded, and its speech found", None


def _models() -> _Finding:
    from huggingface_hub import constants

    from live_monitor.cli.systems import interpreter
    from live_monitor.models import bert_files, recognisers, whisper_files

    folder, names = hub.cache_folder().absolute(), _default_recognisers()
    if damaged := _damaged_models():
        return damaged
    missing = [_titled(name) for name in names if not recognisers.converted_folder(name).is_dir()]
    if not (missing or whisper_files.has_spellings(recognisers.COMPANION)):
        missing.append(whisper_files.SPELLINGS)
    if not missing:
        if not bert_files.converted_folder(MINILM).is_dir():
            return "warning", "the word encoder is not downloaded", "For word lag, run: live-monitor setup models"
        if find_spec("piper") and not interpreter.voice_is_downloaded():
            return (
                "warning",
                "the interpreter's voice is not downloaded",
                "For the demo, run: live-monitor setup models",
            )
        return "ok", f"{', '.join(map(_titled, names))} and the word encoder, in {folder}", None
    found = f"not in {folder}: {', '.join(missing)}"
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if constants.HF_HUB_OFFLINE:
        return "FAILED", found, "Run `live-monitor setup models` where the hub can be reached, and copy that folder."
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)) or shutil.disk_usage(nearest).free < _ROOM_GB * 1e9:
        return "FAILED", found, f"Set LIVE_MONITOR_CACHE to a folder that you can write to, with {_ROOM_GB} GB free."
    return "warning", found, "The first run downloads them. To do it now, run: live-monitor setup models"


def _damaged_models() -> _Finding | None:
    """Of all that are on disk, whether they are defaults or not."""
    from live_monitor.models import bert_files, whisper_files

    known = {whisper_files.converted_folder(name): name for name in hub.COMMITS}
    known |= {bert_files.converted_folder(name): name for name in hub.COMMITS}
    folders = sorted(hub.cache_folder().glob("[!.]*-int8"))
    if faults := [found for folder in folders if (found := converted.fault(known.get(folder, folder), folder))]:
        remedy = "Each is made again when it is next used. For the defaults, run: live-monitor setup models"
        return "FAILED", "; ".join(faults), remedy
    try:
        for repository in sorted({*hub.COMMITS, *hub.held_repositories()}):
            hub.check_files(repository, "**/*")
    except ModelError as error:
        return "FAILED", str(error), "Then run: live-monitor setup models"
    return None


def _clock() -> _Finding:
    from live_monitor.host.timers import punctual_loop

    punctual_loop().close()  # which chooses the clock, as it does in the probe
    readings_ns = {time.monotonic_ns()}
    while len(readings_ns) < 20:
        readings_ns.add(time.monotonic_ns())
    step_ms = min(later - earlier for earlier, later in pairwise(sorted(readings_ns))) / 1e6
    if step_ms >= 1:
        remedy = "Arrival times cannot be read that finely. Choose a better clock source, or another machine."
        return "FAILED", f"it moves in steps of {step_ms:.1f} ms", remedy
    return "ok", f"it moves in steps of {step_ms:.4f} ms or less", None


def _timers() -> _Finding:
    import asyncio

    from live_monitor.analysis.call_log import MAX_LIMIT_MS, P99_LIMIT_MS, spread_of, within_limits
    from live_monitor.host.timers import Clock, punctual_loop
    from live_monitor.running.probe.pacing import WAKE_INTERVAL_NS

    async def lateness_ns(clock: Clock) -> list[int]:
        first_ns, found_ns = clock.now_ns(), []
        for wake in range(1, _TIMER_WAKES + 1):
            await clock.sleep_until(due_ns := first_ns + wake * WAKE_INTERVAL_NS)
            found_ns.append(clock.now_ns() - due_ns)
        return found_ns

    with asyncio.Runner(loop_factory=punctual_loop) as runner:
        late = spread_of(runner.run(lateness_ns(Clock())))
    found = f"{late.p50:.1f} ms late at the median, {late.p99:.1f} at p99, {late.max:.1f} at most"
    if within_limits(late):
        return "ok", found, None
    remedy = "Close other programs, and leave any power-saving mode."
    return "warning", found, f"Past {P99_LIMIT_MS} ms at p99 or {MAX_LIMIT_MS} once, a call is not trusted. {remedy}"


def _sound_devices() -> _Finding:
    from live_monitor_adapters import AdapterError
    from live_monitor_adapters.transports import sound

    use = "Only mic, --listen and the device adapter need one."
    try:
        devices = sound.list_devices()
    except AdapterError as error:
        return "absent", str(error), use
    inputs, outputs = sum(each.inputs > 0 for each in devices), sum(each.outputs > 0 for each in devices)
    found = f"{inputs} for input, {outputs} for output"
    return (
        ("ok", found, None)
        if inputs and outputs
        else ("absent", found, f"{use} Connect it, or start the sound server.")
    )
