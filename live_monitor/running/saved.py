"""Read a result back from its JSON, for a comparison. That needs no recording, no model and no download."""

import json
import logging
import re
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.catalogue import kind_of
from live_monitor.errors import InputError
from live_monitor.inputs import simuleval_log, simulstream_log
from live_monitor.inputs.unmasked import result_with_masks
from live_monitor.metrics.aggregation import summarise
from live_monitor.metrics.number_forms import compared_pair
from live_monitor.metrics.outputs import together
from live_monitor.metrics.text_quality import TEXT_NORMALISER, normaliser_name
from live_monitor.models import recognisers, whisper_files
from live_monitor.result import RESULT_FORMAT, Item, Result, Scored
from live_monitor.running.folder import RESULT_FILE
from live_monitor.scoring.by_sentence import Matched
from live_monitor.settings import Settings
from live_monitor_replay import RecordingError, find_recordings

log = logging.getLogger(__name__)

_OUR_KEY = re.compile(rb'"not_measured"\s*:')
_AGAIN = "Give the result.json of a run, or all that `--json` printed and nothing else."
_NOTABLE_POINTS = 0.05


def saved_result(path: Path) -> Path | None:
    """The file that `path` stands for, if it is a saved result or a run of which only that is left."""
    if path.is_dir():
        return path / RESULT_FILE if (path / RESULT_FILE).is_file() and not _has_recordings(path) else None
    if not path.is_file():  # a pipe, as from <(git show ...), can be read only once, and `score` takes none
        return path
    with path.open("rb") as file:
        start = file.read(1 << 16).replace(b"\0", b"")  # which makes ASCII of UTF-16
    is_log = simuleval_log.is_log(path) or simulstream_log.is_log(path)
    return path if _OUR_KEY.search(start) or (path.suffix.lower() == ".json" and not is_log) else None


def _has_recordings(path: Path) -> bool:
    try:
        return bool(find_recordings(path))
    except RecordingError:
        return False


def read_result(path: Path, name: str | None = None) -> Result:
    """A result of this release or an earlier one, in UTF-8 or UTF-16. Raises an InputError if it is anything else.

    The file does not hold the texts as BLEU and chrF were given them, so they are normalised again. If that moves a
    score, a notice says so, and calls the run `name`.
    """
    saved = _validated(path, _parsed(path))
    if not saved.outputs:
        return _summed_up_again(saved, path, name)
    if {item.output_name for item in saved.items} != {each.name for each in saved.outputs}:
        raise InputError(f"{path} is damaged: its outputs do not fit its items. {_AGAIN}")
    parts = {each.name: _summed_up_again(saved.of_output(each.name), path, name) for each in saved.outputs}
    scored = {output: iter(part.scored) for output, part in parts.items()}
    whole = together(parts, [next(scored[str(item.output_name)]) for item in saved.items])
    return whole.model_copy(update={"folder": saved.folder})


def _summed_up_again(saved: Result, path: Path, name: str | None) -> Result:
    try:
        json.dumps(saved.model_dump(), allow_nan=False)  # raises for a figure that is no finite number
        saved = result_with_masks(saved)
        signature = dict(field.split(":", 1) for field in saved.signature.split("|"))
        result = summarise(_scored(saved.items, signature), path.parent)
    except (ArithmeticError, LookupError, OSError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: a figure is not a number, or does not fit its items. {_AGAIN}") from error
    for metric in ("asr_bleu", "asr_chrf"):
        before, now = saved.summary[metric], result.summary[metric]
        if before is not None and now is not None and abs(before - now) >= _NOTABLE_POINTS:
            log.warning(
                "The %s of %s was saved as %.1f. It is compared as %.1f, by this installation's normaliser (%s).",
                *(kind_of(metric).label, name or path, before, now, result.scored[0].signature.get("norm")),
            )
    reasons = {
        metric: why or "the saved result does not hold it" for metric, why in result.summary.not_measured.items()
    }
    summary = result.summary.model_copy(update={"not_measured": reasons})
    return saved.with_scored(result.scored, summary=summary, signature=result.signature)


def _parsed(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes(), object_hook=_composed)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not whole JSON. {_AGAIN}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: it holds a number or a nesting that no result has. {_AGAIN}") from error


def _composed(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: unicodedata.normalize("NFC", each) if isinstance(each, str) else each for key, each in fields.items()}


def _validated(path: Path, data: Any) -> Result:
    if not (isinstance(data, dict) and "summary" in data and isinstance(data.get("items"), list) and data["items"]):
        raise InputError(f"{path} is not the result of a run. {_AGAIN}")
    if isinstance(data.get("format"), int) and data["format"] > RESULT_FORMAT:
        raise InputError(f"{path} was saved by a later live-monitor, in format {data['format']}. Upgrade this one.")
    for item in data["items"]:
        if isinstance(item, dict):  # the first results had no repeats, and no need of these
            item.setdefault("source_id", item.get("id"))
            item.setdefault("source_name", None)
    try:
        return Result.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is damaged at {where:.80}: {first['msg'].lower()}. {_AGAIN}") from error


def _scored(items: list[Item], signature: dict[str, str]) -> list[Scored]:
    language, model = (signature[field].split(",")[0] for field in ("lang", "asr"))
    heard, stock = model != "none", "protocol" in signature
    model = recognisers.whisper_of(model)
    on_disk = heard and language == "en" and whisper_files.has_spellings(model)
    spellings = whisper_files.spellings_file(model) if on_disk else None
    signature = signature | {"norm": normaliser_name(language, spellings, stock=stock) if heard else TEXT_NORMALISER}
    # In a talk that was spoken, the system's own text was matched to the sentences too, and those matches are gone.
    text_is_lost = any(item.words and item.text_words and _by_sentence(item) for item in items)
    scored, typed = [], _typed(signature)
    for item in items:
        pairs = {} if item.reference is None else _pairs(item, item.reference, language)
        if pairs and heard:
            pairs["asr"] = [compared_pair(*pair, language, spellings, stock=stock) for pair in pairs["asr"]]
        else:
            pairs.pop("asr", None)
        if text_is_lost:
            item = item.model_copy(
                update={"metrics": item.metrics.model_copy(update={"text_bleu": None, "text_chrf": None})}
            )
        own = {
            name: _scored([each], signature | {"lang": name.split("-")[1]})[0].pairs
            for name, each in item.directions.items()
        }
        scored.append(Scored(item=item, signature=signature, pairs=pairs, direction_pairs=own, **typed))
    mixed = "," in signature["lang"]
    return [each.model_copy(update={"pairs": {}}) for each in scored] if mixed else scored


def _typed(signature: dict[str, str]) -> dict[str, Any]:
    """The JSON holds the settings only as its signature. These are the ones that a comparison reads."""
    language, anchor = (signature.get(field, "").split(",")[0] for field in ("lang", "anchor"))
    between = tuple(code for code in signature.get("between", "").split(",") if code != "none")[:2]
    return {
        "settings": Settings(
            lang=language,
            between=between if len(set(between)) == 2 else None,
            anchor="end" if anchor == "end" else "start",
        ),
        "output": "text" if signature.get("output") == "text" else "speech",
    }


def _by_sentence(item: Item) -> bool:
    return any(each.reference for each in item.segments)


def _pairs(item: Item, reference: str, language: str) -> dict[str, list[tuple[str, str]]]:
    if not _by_sentence(item):
        return {"asr": [(item.transcript, reference)], "text": [(item.system_text, reference)]}
    # Each stretch of text is put whole in the place of its first word.
    texts = {each.words[0]: f"{each.text} " for each in item.segments if each.text}
    texts |= {each.words[0]: f"{each.text} " for each in item.invented}
    said = [TimedWord(texts.get(at, ""), 0, 0) for at in range(len(item.output_words))]
    pairs = Matched(said, item.segments).pairs(language)
    silent = [("", wanted) for _, wanted in pairs]
    return {"asr": pairs, "text": silent} if item.words else {"asr": silent, "text": pairs}
