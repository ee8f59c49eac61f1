"""Which recogniser hears a language, how well, and what identifies it. A name is `parakeet`, or a Whisper model's."""

import logging
from collections.abc import Collection
from functools import cache
from pathlib import Path

from live_monitor.errors import ModelError
from live_monitor.findings import Finding, warning
from live_monitor.models import bert_files, hub, parakeet_files, whisper_files
from live_monitor.settings import MINILM, NO_LIVE_ASR, PARAKEET, WHISPER, Arguments, Settings

log = logging.getLogger(__name__)

# It times Parakeet's words, checks their language, and has the second try.
COMPANION = "base"
BEST = "large-v3-turbo"
# A judgement, which docs/languages.md sets beside what was measured. Each size also has those of the one before.
_HEARD_WELL = {
    "small": "ca de en es fr id it ja ko ms nl pl pt ru sv tr uk zh",
    "medium": "bg cs da el fi hr hu mk no ro sk th tl vi",
    "large": "ar az bs et fa gl he hi lt lv sl sr ta ur yue",
}
_DOWNLOAD_GB = {PARAKEET: 2.51, COMPANION: 0.29, WHISPER: 0.97, MINILM: 0.48}


def hearing(name: str, languages: Collection[str]) -> str:
    """The model that stands for `name` in speech that is in one of these languages, or in any if there are none."""
    return WHISPER if name == PARAKEET and languages and parakeet_files.LANGUAGES.isdisjoint(languages) else name


def of_output(settings: Settings) -> str:
    return hearing(settings.asr, settings.heard_languages)


def for_provisional_words(settings: Settings) -> str:
    """A folder for the final words serves in place of a size that is not on disk."""
    if (wanted := settings.live_asr) is None:
        wanted = PARAKEET if of_output(settings) == PARAKEET else COMPANION
    may_serve = is_folder(settings.asr) and whisper_files.size_of(wanted) is not None
    return settings.asr if may_serve and not whisper_files.is_converted(wanted) else wanted


def whisper_of(name: str) -> str:
    """The Whisper model that gives its words their times."""
    return COMPANION if name == PARAKEET else name


def is_folder(name: str) -> bool:
    return name != PARAKEET and whisper_files.is_folder(name)


def hears_well(name: str, language: str) -> bool:
    """Nothing is held against a model of the user's own, or against a choice of speed where `small` would do."""
    if (model := hearing(name, [language])) == PARAKEET:
        return language in parakeet_files.HEARD_WELL
    if (size := whisper_files.size_of(model)) is None:
        return True
    tiers = 3 if size.startswith("large") else 2 if size == "medium" else 1
    return any(language in codes.split() for codes in list(_HEARD_WELL.values())[:tiers])


def weakness(name: str, language: str) -> Finding | None:
    if hears_well(name, language):
        return None
    model = hearing(name, [language])
    best = PARAKEET if language in parakeet_files.HEARD_WELL else BEST
    is_enough, is_large = hears_well(best, language), model.removeprefix("openai/whisper-").startswith("large")
    better = best if is_enough or not (is_large or model == PARAKEET) else None
    return warning("weak_recogniser", model=model, language=language, better=better, is_enough=is_enough)


def check_name(name: str, languages: Collection[str]) -> None:
    """Refuse what is plainly no model for these languages, without touching the network. With none, it is for any."""
    if name != PARAKEET:
        whisper_files.check_name(name, is_english=set(languages) == {"en"})
    elif hearing(name, languages) != name:
        known = " ".join(sorted(parakeet_files.LANGUAGES))
        raise ModelError(
            f"the model {name} does not know {' or '.join(languages)}, only: {known}. "
            f"Leave the option out, and Whisper {WHISPER} is used."
        )


def check_given(arguments: Arguments, settings: Settings) -> None:
    """As `check_name`, for the models that are named in `arguments`."""
    for name in (arguments.get("asr"), arguments.get("live_asr") != NO_LIVE_ASR and arguments.get("live_asr")):
        if name:
            check_name(str(name), settings.heard_languages)


def identity(name: str) -> str:
    """For a cache key. Parakeet's includes the Whisper models that it may call on, which are known by their pins."""
    if name != PARAKEET:
        return whisper_files.identity(name)
    return " ".join(
        map(hub.identity, (parakeet_files.REPOSITORY, *map(whisper_files.repository, (COMPANION, WHISPER))))
    )


def revision(name: str) -> str | None:
    return hub.revision(parakeet_files.REPOSITORY) if name == PARAKEET else whisper_files.revision(name)


def converted_folder(name: str) -> Path:
    return parakeet_files.converted_folder() if name == PARAKEET else whisper_files.converted_folder(name)


def spellings_for(settings: Settings) -> Path | None:
    """Only English has such a list."""
    return whisper_files.spellings_file(whisper_of(settings.asr)) if settings.language == "en" else None


def announce_download(settings: Settings) -> None:
    """Say, once and before it begins, how much the default models still need to download."""
    if settings.asr != PARAKEET:
        return
    sides = [hearing(PARAKEET, each) for each in (settings.heard_languages, settings.source_languages)]
    missing = [name for name in dict.fromkeys([*sides, COMPANION]) if not converted_folder(name).is_dir()]
    if settings.word_lag and settings.link_model == MINILM and not bert_files.converted_folder(MINILM).is_dir():
        missing.append(MINILM)
    if PARAKEET in missing or WHISPER in missing:
        _announce(hub.cache_folder(), round(sum(_DOWNLOAD_GB[name] for name in missing), 1), PARAKEET in missing)


@cache
def _announce(folder: Path, size_gb: float, with_parakeet: bool) -> None:
    log.warning(
        "The first use downloads up to %.1f GB of models, and keeps about a quarter of that in %s. "
        "--asr base needs far less, and hears less well.%s",
        *(size_gb, folder, f" {parakeet_files.CREDIT}" * with_parakeet),
    )
