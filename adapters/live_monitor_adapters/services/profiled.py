"""The services that a profile of the `json` adapter describes. Each profile lies beside this file."""

from pathlib import Path
from urllib.parse import urlsplit

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.generic_json import Json
from live_monitor_adapters.registry import read_profile

_SONIOX_CODES = {"nb": "no", "fil": "tl"}


class _Profiled(Json):
    def __init_subclass__(cls) -> None:
        profile = read_profile(Path(__file__).with_name(f"{cls.__name__.lower()}.toml"))
        cls.defaults, cls.frame_ms = profile.options, profile.frame_ms or cls.frame_ms
        cls.default_url, cls.default_path = profile.url, urlsplit(profile.url or "").path
        cls.key_variables = tuple(filter(None, [profile.options.get("key_variable")]))


class Twilio(_Profiled):
    """A bot that takes telephone calls as Twilio Media Streams. We play Twilio's part."""

    hint = "for a bot's parameters: --set session.start.customParameters.NAME=VALUE"


class Soniox(_Profiled):
    """Soniox's real-time translation into text."""

    longest_call_s = 300 * 60

    def configure(self) -> None:
        super().configure()
        if self.languages.source and isinstance(greeting := self.options.greeting, dict):
            hinted = {"language_hints": ["${source_lang_code}"], **greeting}
            self.options = self.options.model_copy(update={"greeting": hinted})

    def placeholders(self) -> dict[str, str]:
        values = super().placeholders()
        codes = ("lang_code", "source_lang_code")
        return values | {name: _SONIOX_CODES.get(values[name], values[name]) for name in codes}


class Gradium(_Profiled):
    """Gradium's speech-to-speech translation."""

    hint = "it needs a voice of the target language: --set session.voice_id=ID"
    speaks = True
    longest_call_s = 300

    def configure(self) -> None:
        super().configure()
        if not self.options.session.get("voice_id"):
            raise AdapterError("the gradium adapter needs a voice of the target language: --set session.voice_id=ID.")
