"""Import the metrics log of a simulstream server: the tokens that it generated and deleted for each audio file."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizers import decoders, pre_tokenizers

from live_monitor.errors import InputError
from live_monitor.inputs import files, media, names, time_units
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.languages import counted

# A character's bytes may lie in several tokens, and so many before a new one can belong to it.
_UNFINISHED_TOKENS = 3
_MOST_COMPUTING = 100


@dataclass
class _Audio:
    name: str
    steps: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Each with where it stands in the log."""
    duration_s: float = 0


def is_log(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b'"total_audio_processed"' in file.read(1 << 16).replace(b"\0", b"")
    except OSError:
        return False


def import_log(path: Path, *, elapsed: bool) -> Iterator[Input]:
    """A token comes at the audio processed so far, or if `elapsed`, later by the time that its step took."""
    audios: list[_Audio] = []
    by_client: dict[str, _Audio] = {}
    for line, fields in files.json_lines(path):
        where, client = files.at(path, line), str(fields.get("id"))
        if "metadata" in fields:
            about = fields["metadata"]
            name = names.base_name(str(about.get("wav_name", client))) if isinstance(about, dict) else client
            audios.append(_Audio(files.tidy(name, where) or client))
            by_client[client] = audios[-1]
        if "generated_tokens" in fields:
            heard_s = files.time(fields.get("total_audio_processed"), "total_audio_processed", where)
            # The server gives a new client the id of one that has left, so only the time tells them apart.
            if client not in by_client or heard_s < by_client[client].duration_s:
                audios.append(_Audio(files.tidy(client, where) or "audio"))
                by_client[client] = audios[-1]
            by_client[client].steps.append((where, fields))
            by_client[client].duration_s = heard_s
    if not (audios := [audio for audio in audios if audio.steps]):
        raise InputError(f"{path} holds no generated_tokens. Give the metrics log of a simulstream server.")
    _check_units(audios, elapsed)
    join = _joiner([token for audio in audios for step in audio.steps for token in _tokens(*step, "generated_tokens")])
    for audio, unique in zip(audios, names.unique_ids([names.stem(audio.name) for audio in audios]), strict=True):
        where, duration_s = audio.steps[-1][0], audio.duration_s
        if not 0 < duration_s <= 3600 * media.MAX_SOURCE_HOURS:
            raise InputError(
                f"{where}: the source must last more than 0 s, and {media.MAX_SOURCE_HOURS} hours at most."
            )
        yield Input(unique, unique, audio.name, duration_s, output=_output(audio, join, elapsed))


def _check_units(audios: list[_Audio], elapsed: bool) -> None:
    counts = [sum(len(_tokens(*step, "generated_tokens")) for step in audio.steps) for audio in audios]
    answered = [(audio, count) for audio, count in zip(audios, counts, strict=True) if count]
    signs = [time_units.source_is_too_long(audio.duration_s, len(audio.steps), count) for audio, count in answered]
    if time_units.mostly(signs):
        audio, count = answered[signs.index(True)]
        raise InputError(
            f"{audio.steps[-1][0]}: total_audio_processed is {audio.duration_s:.10g} after {counted(count, 'token')}, "
            "so it seems to be in milliseconds. Give seconds, as simulstream does."
        )
    if elapsed and time_units.mostly(signs := [_computes_too_long(audio) for audio in audios]):
        raise InputError(
            f"{audios[signs.index(True)].steps[-1][0]}: computing took over {_MOST_COMPUTING} times as long as the "
            "audio, so computation_time seems to be in milliseconds. Give seconds, as simulstream does."
        )


def _computes_too_long(audio: _Audio) -> bool:
    took_s = sum(files.time(fields.get("computation_time"), "computation_time", at) for at, fields in audio.steps)
    return took_s > _MOST_COMPUTING * audio.duration_s > 0


def _output(audio: _Audio, join: Callable[[list[str]], str], elapsed: bool) -> TextOutput:
    tokens: list[str] = []
    fragments, erased, at_s = [], [], 0.0
    for where, fields in audio.steps:
        new, deleted = _tokens(where, fields, "generated_tokens"), _tokens(where, fields, "deleted_tokens")
        if deleted and tokens[-len(deleted) :] != deleted:
            raise InputError(f"{where}: deleted_tokens are not the last that were generated. A line may be missing.")
        del tokens[len(tokens) - len(deleted) :]
        before = tokens[-_UNFINISHED_TOKENS:]
        kept = len(join(before))
        tokens += new
        parts = ["total_audio_processed", *["computation_time"][:elapsed]]
        at_s = max(at_s, sum(files.time(fields.get(name), name, where) for name in parts))
        fragments.append((at_s, join(before + new)[kept:]))
        erased.append(len(join(before + deleted)) - kept)
    return TextOutput("log-elapsed" if elapsed else "log-delays", fragments, erased)


def _tokens(where: str, fields: dict[str, Any], name: str) -> list[str]:
    tokens = fields.get(name) or []
    if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
        raise InputError(f"{where}: `{name}` is not a list of tokens. Give the log as it was written.")
    files.tidy(" ".join(tokens), where)
    return tokens


def _joiner(every: list[str]) -> Callable[[list[str]], str]:
    """The log does not name its tokeniser. Subwords mark where words begin, and words or characters do not."""
    if _are_bytes(every):
        return lambda tokens: _from_bytes(tokens).replace("\ufffd", "")
    are_letters = all(len(unicodedata.normalize("NFC", token)) == 1 for token in every)
    if are_letters or any(token.startswith(("▁", " ")) for token in every):
        return lambda tokens: "".join(tokens).replace("▁", " ")
    return lambda tokens: "".join(f" {token}" for token in tokens)


def _from_bytes(tokens: list[str]) -> str:
    return str(decoders.ByteLevel().decode(tokens))


def _are_bytes(tokens: list[str]) -> bool:
    """Whisper's and Qwen's tokens have a character for each byte of UTF-8, as in `ĠfÃ¼r`."""
    written = "".join(tokens)
    if written.isascii() or not set(written) <= set(pre_tokenizers.ByteLevel.alphabet()):
        return False
    text, unusual = _from_bytes(tokens), sum(not character.isascii() for character in written)
    # Words as they are spelled give broken characters. So do bytes, but only where a part of one was taken back.
    return text.replace("\n", "").isprintable() and 4 * text.count("\ufffd") < unusual
