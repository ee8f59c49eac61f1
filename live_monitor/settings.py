"""The settings of a measurement, with their defaults. Values from outside are checked here."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from live_monitor.errors import InputError
from live_monitor.languages import language_of
from live_monitor.protocols import PRESETS

Device = Literal["cpu", "cuda"]
Align = Literal["whisper", "ctc"]
Segmenter = Literal["lexical", "segale", "none"]
Anchor = Literal["start", "end"]
PlayoutMode = Literal["queue", "drain"]

NO_LIVE_ASR = NO_METRICS = "none"


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Settings(_Checked):
    """How a recording is analysed. A recording keeps those it was made with, as the defaults for `score`."""

    lang: str = "en"
    source_lang: str | None = None
    asr: str = "small"
    live_asr: str = "base"
    device: Device = "cpu"
    align: Align = "whisper"
    anchor: Anchor = "start"
    playout: PlayoutMode = "queue"
    align_model: str | None = None
    segmenter: Segmenter | None = None
    embedding_model: str = "sentence-transformers/LaBSE"
    metrics: tuple[str, ...] = ()
    comet_model: str = "Unbabel/wmt22-comet-da"
    speaker_model: str = "microsoft/wavlm-base-plus-sv"
    pragmatic_model: str = "facebook/hubert-large-ll60k"
    protocol: str | None = None

    @field_validator("lang", "source_lang")
    @classmethod
    def _known_language(cls, code: str | None) -> str | None:
        if code is not None:
            language_of(code)
        return code

    @property
    def language(self) -> str:
        """The target language without its region."""
        return language_of(self.lang)

    @property
    def source_language(self) -> str | None:
        return language_of(self.source_lang) if self.source_lang else None


class SettingsArguments(TypedDict, total=False):
    """`Settings` as keyword arguments. None leaves a setting at its default."""

    lang: str | None
    source_lang: str | None
    asr: str | None
    live_asr: str | None
    device: Device | None
    align: Align | None
    anchor: Anchor | None
    playout: PlayoutMode | None
    align_model: str | None
    segmenter: Segmenter | None
    embedding_model: str | None
    metrics: Sequence[str] | None
    comet_model: str | None
    speaker_model: str | None
    pragmatic_model: str | None
    protocol: str | None


class PacingSettings(_Checked):
    """How the source is played, and when a call ends."""

    frame_ms: float = Field(ge=5, le=5000)
    quiet_s: float = Field(default=8, ge=0, le=86_400)
    max_tail_s: float = Field(default=60, ge=0, le=86_400)


_Kind = TypeVar("_Kind", bound=_Checked)


def analysis_settings(given: Mapping[str, object], recorded: Mapping[str, object] | None = None) -> Settings:
    """What is given wins over its protocol's presets, and they over what a recording was made with."""
    protocol = given.get("protocol")
    if protocol is not None and protocol not in PRESETS:
        raise InputError(f"unknown protocol {protocol!r}. Use one of {', '.join(PRESETS)}.")
    kept = {name: value for name, value in (recorded or {}).items() if name in Settings.model_fields}
    if isinstance(metrics := kept.get("metrics"), list):
        # Recordings are passed around. Code that one names runs only if it is asked for again.
        kept["metrics"] = [name for name in metrics if ":" not in str(name)]
    settings = layered(Settings, kept, PRESETS.get(str(protocol), {}), given)
    return settings.model_copy(update={"metrics": ()}) if settings.metrics == (NO_METRICS,) else settings


def layered(kind: type[_Kind], *layers: Mapping[str, object]) -> _Kind:
    """Settings from layers of values. Later layers win, and None means that a value was not given."""
    values = {name: value for layer in layers for name, value in layer.items() if value is not None}
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden":
            raise InputError(f"unknown setting {name!r}. The settings are: {', '.join(kind.model_fields)}.") from None
        raise InputError(f"--{name.replace('_', '-')} cannot be {problem['input']!r}. {problem['msg']}.") from None
