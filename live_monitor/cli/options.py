"""The options that several commands share, in groups. None means that an option was not given."""

import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from live_monitor.errors import InputError
from live_monitor.protocols import PRESETS

Group = dict[str, Any]
"""By the name of its argument in Python, each option's annotation."""
_Command = TypeVar("_Command", bound=Callable[..., None])


def option(panel: str, kind: Any, metavar: str | None, help: str, *names: str) -> Any:
    described = typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)
    return Annotated[kind if kind is bool else kind | None, described]


def taking(*groups: Group) -> Callable[[_Command], _Command]:
    """Give a command these options, in its `**given`."""

    def decorate(command: _Command) -> _Command:
        *own, _ = inspect.signature(command).parameters.values()
        shared = {name: annotation for group in groups for name, annotation in group.items()}
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if each.__origin__ is bool else None,
                annotation=each,
            )
            for name, each in shared.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= shared
        return command

    return decorate


def picked(given: Mapping[str, Any], *groups: Group) -> dict[str, Any]:
    """Those options of these groups that were given."""
    return {name: given[name] for group in groups for name in group if given.get(name) is not None}


Json = Annotated[bool, typer.Option("--json", help="Only the result, as JSON, on stdout.", rich_help_panel="Output")]

RECORDING: Group = {
    "output": option("Output", Path, "RUN", "A new folder for the run (default: one under runs/).", "-o", "--output"),
}
RESULT: Group = {
    "as_json": Json,
    "budgets": option("Output", list[str], "'NAME<X'", "Exit 1 unless a figure is < or > this. Repeats.", "--budget"),
    "junit": option("Output", Path, "FILE.xml", "Also write the budgets and items as JUnit XML."),
}
LISTENING: Group = {
    "listen": option(
        "Output", bool, None, "Play the source in the left ear and the translation in the right.", "--listen"
    ),
    "listen_device": option("Output", str, "DEVICE", "Listen on this sound device."),
}

_TEXTS = "Languages and references"
TARGET_LANGUAGE: Group = {"lang": option(_TEXTS, str, "CODE", "Target language (default: en).")}
SOURCE_LANGUAGE: Group = {"source_lang": option(_TEXTS, str, "CODE", "Source language (default: detected).")}
REFERENCES: Group = {
    "ref": option(_TEXTS, str, "TEXT", "The reference translation."),
    "ref_file": option(_TEXTS, Path, "FILE", "The same in a UTF-8 file: a line for each segment or item."),
    "segments": option(_TEXTS, Path, "FILE.yaml", "The times of the source's sentences, for lag by sentence."),
    "source_text": option(_TEXTS, Path, "FILE", "The source's transcript, laid out as --ref-file (default: by ASR)."),
    "ref_audio": option(_TEXTS, Path, "FILE", "A human rendition of the translation."),
}
IMPORTING: Group = {
    "test_set": option(_TEXTS, Path, "SET", "Read a folder of finished translations of this test set."),
    "elapsed": option(_TEXTS, bool, None, "Time a SimulEval log by `elapsed`, not `delays`.", "--elapsed"),
}

ADAPTER: Group = {
    "adapter": option("The call", str, "NAME", "Wire protocol (default: pcm for ws://, webrtc for http://)."),
    "assignments": option("The call", list[str], "KEY=VALUE", "An option of the adapter. Repeats.", "--set"),
}
PACING: Group = {
    "frame_ms": option("The call", float, "MS", "Length of a source frame (default: the adapter's)."),
    "quiet_s": option("The call", float, "S", "End after this much quiet (default: 8)."),
    "max_tail_s": option(
        "The call", float, "S", "End this long after the source at most (default: 60, or twice --quiet-s)."
    ),
}

_WORDS = "Words and sentences"
LIVE_ASR: Group = {"live_asr": option(_WORDS, str, "MODEL", "Model for provisional words, or none (default: base).")}
ANALYSIS: Group = {
    "asr": option(_WORDS, str, "MODEL", "Whisper model for final words (default: small)."),
    "device": option(
        _WORDS, Literal["cpu", "cuda"], "cpu|cuda", "Where Whisper and --metric models run (default: cpu)."
    ),
    "align": option(_WORDS, Literal["whisper", "ctc"], "whisper|ctc", "Where word times come from (default: whisper)."),
    "align_model": option(_WORDS, str, "MODEL", "The wav2vec2 model for ctc (default: by language)."),
    "anchor": option(_WORDS, Literal["start", "end"], "start|end", "Which edge of a word counts (default: start)."),
    "playout": option(_WORDS, Literal["queue", "drain"], "queue|drain", "drain skips queued silence (default: queue)."),
    "segmenter": option(
        _WORDS,
        Literal["lexical", "segale", "none"],
        "NAME",
        "How output is matched to sentences: lexical (default with --segments and references), segale or none.",
    ),
    "embedding_model": option(_WORDS, str, "MODEL", "The sentence encoder for segale (default: LaBSE)."),
    "protocol": option(_WORDS, str, "NAME", f"A paper's settings as defaults: {', '.join(PRESETS)}."),
}
QUALITY: Group = {
    "metrics": option(
        "More metrics",
        list[str],
        "NAME",
        "comet, speaker, pragmatic, prosody, module:function or none. Repeats.",
        "--metric",
    ),
    "comet_model": option("More metrics", str, "MODEL", "A COMET name or checkpoint (default: wmt22-comet-da)."),
    "speaker_model": option("More metrics", str, "MODEL", "A WavLM x-vector model (default: wavlm-base-plus-sv)."),
    "pragmatic_model": option("More metrics", str, "MODEL", "A speech encoder (default: HuBERT Large)."),
}

SETTINGS = TARGET_LANGUAGE | SOURCE_LANGUAGE | LIVE_ASR | ANALYSIS | QUALITY
SCORING = TARGET_LANGUAGE | SOURCE_LANGUAGE | REFERENCES | IMPORTING | ANALYSIS | QUALITY
"""For every command that scores what it reads."""


def check_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{what} cannot be {value}. Give a number.")


def adapter_options(assignments: list[str] | None) -> dict[str, Any]:
    """`KEY=VALUE` pairs as a dictionary. `headers.NAME=VALUE` goes into a dictionary under `headers`."""
    options: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:  # the text is not repeated, as it may be a key
            raise InputError("--set takes KEY=VALUE, such as --set rate=24000.")
        group, dot, name = key.strip().partition(".")
        if dot and isinstance(options.setdefault(group, {}), dict):
            options[group][name] = value
        else:
            options[group] = value
    return options
