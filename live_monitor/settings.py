"""Every option, once: its type, default, limits and help. The command line and the Python API derive theirs from here.

The groups are plain dataclasses, so that `--help` need not import pydantic. `layered` checks values from outside.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from itertools import permutations
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from live_monitor.errors import InputError
from live_monitor.languages import language_of

Device = Literal["cpu", "cuda"]
Align = Literal["whisper", "ctc"]
Segmenter = Literal["lexical", "segale", "none"]
Anchor = Literal["start", "end"]
Expect = Literal["speech", "text"]
PlayoutMode = Literal["queue", "drain"]
Arguments = Mapping[str, Any]
"""Options by their names in Python. None means that one was not given."""

NO_LIVE_ASR = NO_METRICS = "none"
PARAKEET = "parakeet"
WHISPER = "small"
"""It hears the languages that Parakeet does not, and stands in the papers' protocols."""
MOST_ITEMS = 1_000_000
# The probe's loop waits with select(), which takes 1024 files at most, and a stream needs up to six.
MOST_STREAMS = 128
WORDS_PER_MIN = 150
QUIET_S = 8
WEBHOOK_VARIABLE = "LIVE_MONITOR_WEBHOOK"

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LABSE = "sentence-transformers/LaBSE"
_XCOMET_XL = "Unbabel/XCOMET-XL"
PRESETS: dict[str, dict[str, object]] = {
    "hibiki-zero": {
        "asr": "medium",
        "align": "whisper",
        "anchor": "start",
        "playout": "queue",
        "segmenter": "none",
        "metrics": ("comet", "speaker"),
        "comet_model": _XCOMET_XL,
    },
    "long-form": {
        "align": "ctc",
        "anchor": "end",
        "playout": "queue",
        "segmenter": "segale",
        "metrics": ("comet",),
        "comet_model": _XCOMET_XL,
    },
    "simuleval": {"align": "whisper", "anchor": "start", "playout": "queue", "segmenter": "none", "metrics": ()},
    "pragmatic": {"segmenter": "none", "metrics": ("pragmatic", "prosody")},
}
"""For --protocol: the settings that come closest to each paper's. docs/quality.md lists where they still differ."""

OUTPUT, _TEXTS, _CALL, _SETS = "Output", "Languages and references", "The call", "Test sets"
_HEARD = "What was heard"
_WORDS, _METRICS, _WATCHING, _ALERTS = "Words and sentences", "More metrics", "Watching", "Alerts and metrics"


def _option(
    section: str, default: object, metavar: str | None, help: str, *flags: str, secret: bool = False, **limits: float
) -> Any:
    """`{}` in the help stands for the default. `flags` replace the one made from the name. `limits` are pydantic's."""
    described = {"section": section, "metavar": metavar, "help": help.format(default), "flags": flags}
    return field(default=default, repr=not secret, metadata=described | limits)


@dataclass(frozen=True)
class Group:
    __pydantic_config__ = {"allow_inf_nan": False}  # noqa: RUF012


@dataclass(frozen=True)
class Settings(Group):
    """How a recording is analysed. A recording keeps those it was made with, as the defaults for `score`."""

    lang: str = _option(_TEXTS, "en", "CODE", "Target language (default: {}). run takes de,fr.")
    source_lang: str | None = _option(_TEXTS, None, "CODE", "Source language (default: detected).")
    between: str | tuple[str, ...] | None = _option(
        _TEXTS, None, "CODE,CODE", "Measure a two-way call: either language is spoken, and the other is owed."
    )
    asr: str = _option(_WORDS, PARAKEET, "MODEL", "The recogniser: {} (default) or a Whisper.")
    live_asr: str | None = _option(
        _WORDS, None, "MODEL", "For provisional words, or none (default: parakeet, or base beside Whisper)."
    )
    device: Device = _option(_WORDS, "cpu", "cpu|cuda", "Where Whisper and --metric models run (default: {}).")
    align: Align = _option(_WORDS, "whisper", "whisper|ctc", "Where word times come from (default: {}).")
    anchor: Anchor = _option(_WORDS, "start", "start|end", "Which edge of a word counts (default: {}).")
    playout: PlayoutMode = _option(_WORDS, "queue", "queue|drain", "drain skips queued silence (default: {}).")
    align_model: str | None = _option(_WORDS, None, "MODEL", "The wav2vec2 model for ctc (default: by language).")
    segmenter: Segmenter | None = _option(
        _WORDS,
        None,
        "NAME",
        "How output is matched to sentences: lexical (default with --segments and references), segale or none.",
    )
    embedding_model: str = _option(_WORDS, LABSE, "MODEL", "The sentence encoder for segale (default: {}).")
    metrics: tuple[str, ...] = _option(
        _METRICS, (), "NAME", "comet, speaker, pragmatic, prosody, module:function or none. Repeats.", "--metric"
    )
    comet_model: str = _option(_METRICS, "Unbabel/wmt22-comet-da", "MODEL", "A COMET name or checkpoint (default: {}).")
    speaker_model: str = _option(
        _METRICS, "microsoft/wavlm-base-plus-sv", "MODEL", "A WavLM x-vector model (default: {})."
    )
    pragmatic_model: str = _option(_METRICS, "facebook/hubert-large-ll60k", "MODEL", "A speech encoder (default: {}).")
    protocol: str | None = _option(_WORDS, None, "NAME", f"A paper's settings as defaults: {', '.join(PRESETS)}.")
    word_lag: bool = _option(
        _WORDS, True, None, "Link heard words to the source's, for word lag (default: on).", "--word-lag/--no-word-lag"
    )
    link_model: str = _option(_WORDS, MINILM, "MODEL", "The multilingual BERT that links words (default: MiniLM).")
    expect: Expect | None = _option(
        _WORDS, None, "speech|text", "What the system owes (default: speech if its service or any call speaks)."
    )
    jitter_buffer_ms: float = _option(
        _WORDS, 0, "MS", "A player that has run dry waits this long for more (default: {}).", ge=0, le=10_000
    )
    output_rate: int | None = _option(
        _WORDS, None, "HZ", "Read the system's audio at this rate, whatever was recorded.", ge=8000, le=192_000
    )

    def __post_init__(self) -> None:
        for code in (self.lang, self.source_lang):
            if code is not None:
                language_of(code)
        if self.between is not None:
            self._check_between()

    def _check_between(self) -> None:
        """The second language stands as the target wherever only one can be named."""
        if len(codes := self.between_codes) != 2 or language_of(codes[0]) == language_of(codes[1]):
            raise InputError(f"--between cannot be {','.join(codes)!r}. Give two different languages, such as en,fr.")
        if self.align == "ctc":
            raise InputError("--align ctc knows one language, and --between has two. Leave out --align.")
        for name, value in (("between", ",".join(codes)), ("lang", codes[1]), ("source_lang", None)):
            object.__setattr__(self, name, value)

    @property
    def between_codes(self) -> list[str]:
        """As the user wrote them. There are none in a one-way call."""
        codes = self.between.split(",") if isinstance(self.between, str) else self.between or ()
        return [code.strip() for code in codes]

    @property
    def directions(self) -> dict[str, "Settings"]:
        """Of a two-way call: by a name such as `en-fr`, the settings of that direction alone."""
        return {
            f"{language_of(source)}-{language_of(target)}": replace(self, between=None, source_lang=source, lang=target)
            for source, target in permutations(self.between_codes, 2)
        }

    @property
    def language(self) -> str:
        """The target language without its region."""
        return language_of(self.lang)

    @property
    def jitter_buffer_ns(self) -> int:
        return round(self.jitter_buffer_ms * 1e6)

    @property
    def source_language(self) -> str | None:
        return language_of(self.source_lang) if self.source_lang else None

    @property
    def heard_languages(self) -> tuple[str, ...]:
        """Those that the output is to be in."""
        return tuple(map(language_of, self.between_codes or [self.lang]))

    @property
    def source_languages(self) -> tuple[str, ...]:
        """Those that the source may be in. With none, it may be in any."""
        return tuple(map(language_of, self.between_codes or filter(None, [self.source_lang])))


@dataclass(frozen=True)
class References(Group):
    """What the user knows about the source. It takes the place of what a test set or a recording holds."""

    ref: str | None = _option(_TEXTS, None, "TEXT", "The reference translation.")
    ref_file: Path | None = _option(_TEXTS, None, "FILE", "The reference translation: a line for each segment or item.")
    segments: Path | None = _option(
        _TEXTS, None, "FILE.yaml", "The times of the source's sentences, for lag by sentence."
    )
    source_text: Path | None = _option(
        _TEXTS, None, "FILE", "The source's transcript, laid out as --ref-file (default: by ASR)."
    )
    ref_audio: Path | None = _option(_TEXTS, None, "FILE", "A human rendition of the translation.")


@dataclass(frozen=True)
class ImportSettings(Group):
    """How to read other tools' results."""

    test_set: Path | None = _option(_TEXTS, None, "SET", "Read a folder of finished translations of this test set.")
    elapsed: bool = _option(_TEXTS, False, None, "Time a SimulEval log by `elapsed`, not `delays`.", "--elapsed")


@dataclass(frozen=True)
class HeardSettings(Group):
    """What listeners got, where it is not a system of ours to call. `inputs.places` reads it."""

    heard: tuple[str | Path, ...] | str | Path | Mapping[str, str | Path] = _option(
        _HEARD,
        (),
        "[LANG=]INPUT",
        "What listeners got: a file or a live stream. INPUT#track=N and #channel=N choose a part. Repeats.",
        secret=True,
    )
    offset_s: float | tuple[float, ...] | None = _option(
        _HEARD, None, "S", "What was heard began this long after the source. Once for all, or once for each --heard."
    )


@dataclass(frozen=True)
class OutputSettings(Group):
    """What is done with the figures, and with the sound."""

    budgets: tuple[str, ...] = _option(
        OUTPUT, (), "'NAME<X'", "Exit 1, or in a watch alert, unless a figure is < or > this. Repeats.", "--budget"
    )
    listen: bool | str = _option(
        OUTPUT, False, None, "Play the source in the left ear and the translation in the right.", "--listen"
    )

    @property
    def listen_device(self) -> str | None:
        """An empty name stands for the default device, and None for not listening."""
        return self.listen if isinstance(self.listen, str) else "" if self.listen else None


@dataclass(frozen=True)
class CallSettings(Group):
    """How the system is reached, and where its calls are recorded."""

    output: Path | None = _option(
        OUTPUT, None, "RUN", "A new folder for the run (default: one under runs/).", "-o", "--output"
    )
    adapter: str | None = _option(_CALL, None, "NAME", "Wire protocol (default: pcm for ws://, webrtc for http://).")
    options: Mapping[str, Any] | None = _option(
        _CALL, None, "KEY=VALUE", "An option of the adapter. Repeats.", "--set", secret=True
    )
    limit: int | None = _option(_SETS, None, "N", "Play only the first N items.")

    def __post_init__(self) -> None:
        _check_count("limit", self.limit)


@dataclass(frozen=True)
class PacingSettings(Group):
    """How the source is played, and when a call ends."""

    frame_ms: float = _option(_CALL, 20.0, "MS", "Length of a source frame (default: the adapter's).", ge=5, le=5000)
    quiet_s: float | None = _option(
        _CALL, None, "S", f"End after this much quiet (default: {QUIET_S}, once all is answered).", ge=0, le=86_400
    )
    max_tail_s: float = _option(
        _CALL, 60.0, "S", "End this long after the source at most (default: {:g}, or twice --quiet-s).", ge=0, le=86_400
    )
    words_per_min: float | None = _option(
        _CALL, None, "N", f"Send a text SOURCE's words at this pace (default: {WORDS_PER_MIN}).", ge=12, le=12_000
    )
    network: str | None = _option(
        _CALL, None, "NAME", "Add a bad network: wifi, 4g, 3g, bad-wifi, satellite, or delay=200ms,jitter=20ms,loss=1%."
    )

    @property
    def least_quiet_s(self) -> float:
        return QUIET_S if self.quiet_s is None else self.quiet_s


@dataclass(frozen=True)
class RunSettings(Group):
    """How often the items are played, and how many at once."""

    repeat: int = _option(_SETS, 1, "N", "Play each item N times.")
    parallel: int | tuple[int, ...] = _option(
        _SETS, 1, "N[,N...]", "Make N calls at once. A list such as 1,4,16 is a load test."
    )
    calls_per_min: float | None = _option(_SETS, None, "N", "Begin at most N calls a minute.", gt=0)
    resume: bool = _option(_SETS, False, None, "Play only what is missing or failed in the folder of -o.", "--resume")
    duration_s: float | None = _option(
        _HEARD, None, "S", "Listen to live streams for this long (default: until Ctrl-C).", ge=1, le=86_400
    )

    def __post_init__(self) -> None:
        if not self.streams or len(set(self.streams)) < len(self.streams):
            raise InputError("--parallel needs each number of streams once, as in 1,4,16,64.")
        _check_count("repeat", self.repeat, MOST_ITEMS)
        for count in self.streams:
            _check_count("parallel", count, MOST_STREAMS)
        if self.resume and self.is_load_test:
            raise InputError(
                "a load test cannot be resumed: its failed calls, played alone, would meet no load. Give a new -o."
            )

    @property
    def is_load_test(self) -> bool:
        return not isinstance(self.parallel, int)

    @property
    def streams(self) -> tuple[int, ...]:
        """How many calls go on at once, in each step of a load test or in the whole of another run."""
        return (self.parallel,) if isinstance(self.parallel, int) else self.parallel


@dataclass(frozen=True)
class WatchSettings(Group):
    """When a watch makes its calls, and when it alerts."""

    every: float = _option(_WATCHING, 0, "S", "Start a call every S seconds (default: at once).", ge=0)
    duration_s: float | None = _option(
        _WATCHING, None, "S", "Stop after this long (default: at Ctrl-C or SIGTERM).", gt=0
    )
    keep: int | None = _option(
        _WATCHING, None, "N", "Remove this watch's recordings but the last N (default: keep all).", ge=1
    )
    max_call_s: float = _option(
        _WATCHING,
        1800,
        "S",
        "Begin a new recording of a microphone or of streams this often (default: {}).",
        ge=1,
        le=86_400,
    )
    window_s: float = _option(
        _ALERTS, 300, "S", "Judge budgets over this much of the past (default: {}).", gt=0, le=86_400
    )
    silence_s: float = _option(
        _ALERTS, 15, "S", "Alert when this much source speech goes unanswered (default: {}).", gt=0
    )
    drift_s: float = _option(_ALERTS, 0.4, "S", "Alert when lag has clearly risen by this much (default: {}).", gt=0)
    webhook: str | None = _option(
        _ALERTS, None, "URL", f"POST each alert here as JSON (default: ${WEBHOOK_VARIABLE}).", secret=True
    )
    prometheus: str | int | None = _option(_ALERTS, None, "[HOST:]PORT", "Serve metrics (default host: 127.0.0.1).")

    def __post_init__(self) -> None:
        if self.webhook and not _is_web_address(self.webhook):
            # The text is not repeated, as a webhook's address is its key.
            raise InputError(f"the webhook is no web address. Give --webhook or {WEBHOOK_VARIABLE} an http(s):// URL.")
        _ = self.address

    @property
    def address(self) -> tuple[str, int] | None:
        """The host and port where the metrics are served."""
        return _address("--prometheus", self.prometheus, 9464)


@dataclass(frozen=True)
class WallSettings(Group):
    """Where a page shows the calls as they go on."""

    wall: str | int | None = _option(OUTPUT, None, "[HOST:]PORT", "Serve a live page (default host: 127.0.0.1).")

    @property
    def address(self) -> tuple[str, int] | None:
        return _address("--wall", self.wall, 8080)


Groups = Sequence[type[Group]]
MEASURING: Groups = (
    CallSettings,
    HeardSettings,
    OutputSettings,
    WallSettings,
    References,
    PacingSettings,
    RunSettings,
    Settings,
)
WATCHING: Groups = (
    CallSettings,
    HeardSettings,
    OutputSettings,
    WallSettings,
    WatchSettings,
    References,
    PacingSettings,
    Settings,
)
OPENING: Groups = HeardSettings, References, ImportSettings, Settings
SCORING: Groups = OutputSettings, *OPENING

_G = TypeVar("_G", bound=Group)
_VALIDATORS: dict[type[Group], Any] = {}


def options_of(groups: Iterable[type[Group]]) -> dict[str, Field[Any]]:
    return {each.name: each for group in groups for each in fields(group)}


def flag_of(option: Field[Any]) -> str:
    """Its long name on the command line. That of a switch with two is `--on/--off`."""
    flags: tuple[str, ...] = option.metadata["flags"]
    return flags[-1] if flags else f"--{option.name.replace('_', '-')}"


def check_names(arguments: Arguments, groups: Groups) -> None:
    known = options_of(groups)
    if unknown := [name for name, value in arguments.items() if name not in known and value is not None]:
        raise InputError(f"unknown setting {unknown[0]!r}. The settings are: {', '.join(known)}.")


def layered(group: type[_G], *layers: Arguments) -> _G:
    """A group's options, taken from layers of values and checked. Later layers win."""
    from pydantic import ValidationError

    options = options_of([group])
    values = {
        name: Path(value) if isinstance(value, os.PathLike) and options[name].type == Path | None else value
        for layer in layers
        for name, value in layer.items()
        if name in options and value is not None
    }
    try:
        checked: _G = _validator(group).validate_python(values)
        return checked
    except ValidationError as error:
        problem = error.errors()[0]
        option = options[str(problem["loc"][0])]
        flag = flag_of(option).partition("/")[0]
        shown = repr(problem["input"]) if option.repr else "that"
        raise InputError(f"{flag} cannot be {shown}. {problem['msg']}.") from None


def as_json(group: Group) -> dict[str, Any]:
    values: dict[str, Any] = _validator(type(group)).dump_python(group, mode="json")
    return values


def langs_of(given: Arguments) -> list[str]:
    """The codes of --lang, which may be `de,fr,ja` or a list. It is empty if none was given."""
    if (lang := given.get("lang")) is None:
        return []
    parts = lang if isinstance(lang, list | tuple) else [lang]
    codes = [code.strip() for part in parts if isinstance(part, str) for code in part.split(",") if code.strip()]
    if not codes or not all(isinstance(part, str) for part in parts):
        raise InputError(f"--lang cannot be {lang!r}. Give a code such as de, or a list such as de,fr,ja.")
    tags = [code.lower().replace("_", "-") for code in codes]
    if twice := next((code for at, code in enumerate(codes) if tags[at] in tags[:at]), None):
        raise InputError(f"--lang names {twice} twice. To play it again, give --repeat.")
    return codes


def analysis_settings(given: Arguments, recorded: Arguments | None = None) -> Settings:
    """What is given wins over its --protocol's preset, and that over what a recording was made with."""
    protocol = given.get("protocol")
    if protocol is not None and protocol not in PRESETS:
        raise InputError(f"unknown protocol {protocol!r}. Use one of {', '.join(PRESETS)}.")
    if len(codes := langs_of(given)) > 1:
        raise InputError(
            "--lang takes one language here. A list is for playing a source into a system with `run`, "
            "and for choosing among a run's outputs."
        )
    kept = dict(recorded or {})
    if isinstance(metrics := kept.get("metrics"), list):
        # Recordings are passed around. Code that one names runs only if it is asked for again.
        kept["metrics"] = [name for name in metrics if ":" not in str(name)]
    if named := [name for name in ("lang", "source_lang") if given.get(name)]:
        if given.get("between") is not None:
            raise InputError(f"--between gives both languages. Leave out --{named[0].replace('_', '-')}.")
        kept.pop("between", None)
    settings = layered(Settings, kept, PRESETS.get(str(protocol), {}), given, {"lang": next(iter(codes), None)})
    if protocol and settings.asr == PARAKEET and not given.get("asr"):
        settings = replace(settings, asr=WHISPER)
    return replace(settings, metrics=()) if settings.metrics == (NO_METRICS,) else settings


def watch_settings(given: Arguments, *, of_microphone: bool) -> WatchSettings:
    settings = layered(WatchSettings, given, {"webhook": given.get("webhook") or os.environ.get(WEBHOOK_VARIABLE)})
    if of_microphone and settings.every:
        raise InputError("a microphone is watched without a break. Leave out --every.")
    if not of_microphone and given.get("max_call_s") is not None:
        raise InputError("--max-call-s is for a microphone, and a file is always played whole. Leave it out.")
    return settings


def _validator(group: type[Group]) -> Any:
    from pydantic import TypeAdapter

    return _VALIDATORS.get(group) or _VALIDATORS.setdefault(group, TypeAdapter(group))


def _check_count(name: str, count: int | None, most: int | None = None) -> None:
    if count is not None and not 1 <= count <= (most or count):
        raise InputError(f"--{name} cannot be {count}. Give 1 or more{f', up to {most:,}' if most else ''}.")


def _address(flag: str, given: str | int | None, usual_port: int) -> tuple[str, int] | None:
    if given is None:
        return None
    host, _, port = str(given).rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65_535) or "/" in host:
        raise InputError(f"{flag} cannot be {given!r}. Give PORT or HOST:PORT, such as {usual_port}.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
