"""Check everything about a measurement that can be checked without a download or a connection."""

import contextlib
import itertools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import JsonValue

import live_monitor_replay as recordings
from live_monitor.corpora import media
from live_monitor.corpora.references import read_references
from live_monitor.errors import InputError
from live_monitor.probe.job import Job
from live_monitor.scoring import PathLike, as_input_errors
from live_monitor.settings import NO_LIVE_ASR, PacingSettings, Settings, layered
from live_monitor.speech import models
from live_monitor_adapters import Adapter, Languages, choose, sound
from live_monitor_adapters.urls import public_url

MICROPHONE = "mic"


@dataclass(frozen=True)
class Plan:
    """A measurement whose inputs have all been checked. For a sound device, "" means the default one."""

    adapter: Adapter
    source_name: str
    source_pcm: bytes
    microphone: str | None
    reference: str | None
    settings: Settings
    pacing: PacingSettings
    output: Path | None
    listen: str | None = None

    def header(self) -> recordings.Header:
        adapter = self.adapter
        samples = len(self.source_pcm) // 2 if self.microphone is None else None
        return recordings.Header(
            format=recordings.FORMAT,
            id=Path(self.source_name).stem,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            source=recordings.Source(name=self.source_name, sample_rate=adapter.input_rate, samples=samples),
            output=recordings.Output(sample_rate=adapter.output_rate),
            reference=self.reference,
            system=recordings.System(
                name=adapter.system_name,
                url=public_url(adapter.url) or None,
                adapter=adapter.name,
                options=adapter.public_options(),
            ),
            pacing=recordings.Pacing(**self.pacing.model_dump()),
            settings=self.settings.model_dump(),
        )

    def job(self, recording: Path) -> Job:
        return Job(
            recording=recording,
            url=self.adapter.url,
            adapter=self.adapter.name,
            options=self.adapter.options.model_dump(mode="json"),
            lang=self.settings.lang,
            source_lang=self.settings.source_lang,
            microphone=self.microphone,
        )

    def new_recording(self) -> Path:
        """Make the run's folder and the recording in it."""
        header = self.header()
        name = re.sub(r"[^\w-]+", "_", header.id)[:60] or "item"
        _check_output(self.output)
        recording = (self.output or _new_run_folder(name)) / name
        recordings.create(recording, header, self.source_pcm)
        return recording


def plan(
    system: str,
    source: PathLike,
    *,
    output: PathLike | None = None,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    adapter: str | None = None,
    options: Mapping[str, JsonValue] | None = None,
    listen: str | None = None,
    pacing: Mapping[str, object],
    settings: Mapping[str, object],
) -> Plan:
    checked = layered(Settings, settings)
    models.check_name(checked.asr, checked.language)
    if checked.live_asr != NO_LIVE_ASR:
        models.check_name(checked.live_asr, checked.language)
    microphone = _microphone(source)
    with as_input_errors():
        chosen = choose(os.fspath(system), adapter, options, Languages(checked.lang, checked.source_lang))
        if microphone is not None:
            if not chosen.takes_microphone:
                raise InputError(f"the {chosen.name} adapter cannot take a microphone. Give a file.")
            sound.find_device(microphone, "input")
        if listen is not None:
            sound.find_device(listen, "output")
    paced = layered(PacingSettings, {"frame_ms": chosen.frame_ms}, pacing)
    if pacing.get("max_tail_s") is None:  # a long --quiet-s alone must not run into the default deadline
        paced = paced.model_copy(update={"max_tail_s": max(paced.max_tail_s, 2 * paced.quiet_s)})
    if chosen.packet_ms and paced.frame_ms % chosen.packet_ms:
        raise InputError(
            f"the {chosen.name} adapter sends {chosen.packet_ms:g} ms packets. Give --frame-ms a multiple."
        )
    references = read_references(ref, Path(ref_file) if ref_file is not None else None, items=1)
    folder = Path(output) if output is not None else None
    _check_output(folder)
    if microphone is None:
        name, pcm = media.name_of(Path(source)), media.decode(Path(source), chosen.input_rate)
    else:
        name, pcm = MICROPHONE, b""
    return Plan(chosen, name, pcm, microphone, references[0] if references else None, checked, paced, folder, listen)


def _microphone(source: PathLike) -> str | None:
    """The device in `mic` or `mic:DEVICE`. A file of that name is `./mic`."""
    kind, _, device = source.partition(":") if isinstance(source, str) else ("", "", "")
    return device if kind == MICROPHONE else None


def _check_output(folder: Path | None) -> None:
    wanted = folder or Path("runs")
    try:
        nearest = next(path for path in (wanted, *wanted.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot record to {wanted}: {nearest} is not a writable folder. Give another with -o.")
        if nearest == folder and any(nearest.iterdir()):
            raise InputError(f"{folder} is not empty, and a run is never overwritten. Give a new folder with -o.")
    except OSError as error:
        raise InputError(f"cannot record to {wanted}: {error.strerror}. Give another folder with -o.") from error


def _new_run_folder(item: str) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{item}"
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            Path("runs", name + suffix).mkdir(parents=True)
            break
    return Path("runs", name + suffix)
