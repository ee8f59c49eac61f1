"""COMET (Rei et al. 2020) on the transcript: for a whole item, or for each aligned group of a talk's sentences."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import JsonValue

from live_monitor.cache import Cache, key_of
from live_monitor.errors import ModelError
from live_monitor.inputs.entries import Annotations
from live_monitor.languages import join_units
from live_monitor.models import hub
from live_monitor.quality import comet_environment
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, attempt, model_cache, require_all
from live_monitor.settings import Settings

WORST = 0.0
_CHECKPOINT = "checkpoints/model.ckpt"


@dataclass(frozen=True)
class Group:
    """`segments` are places among the item's. Stretch output has none, and no reference."""

    source: str
    output: str
    reference: str
    segments: tuple[int, ...] = ()

    @property
    def row(self) -> dict[str, str] | None:
        """None if nothing is matched. COMET would give an empty translation a fair score."""
        return (
            {"src": self.source, "mt": self.output, "ref": self.reference} if self.reference and self.output else None
        )


def groups_of(sample: Sample) -> list[Group]:
    item = sample.item
    if not _flat(item.reference):
        raise NotMeasured("there is no reference")
    if not any(segment.reference and segment.source_text for segment in item.segments):
        if not _flat(item.source_text):
            raise NotMeasured("there is no source text")
        said = item.system_text if sample.text_only else item.transcript
        return [Group(_flat(item.source_text), _flat(said), _flat(item.reference))]

    groups = []
    for _, run in itertools.groupby(enumerate(item.segments), lambda pair: pair[1].group):
        places, segments = zip(*run, strict=True)
        source = _flat(" ".join(segment.source_text or "" for segment in segments))
        output = _flat(join_units([segment.text for segment in segments], sample.language))
        reference = _flat(join_units([segment.reference or "" for segment in segments], sample.language))
        if reference:
            groups.append(Group(source, output, reference, places))
    return groups + [Group("", _flat(invented.text), "") for invented in item.invented]


class Comet(Metric):
    name = "asr_comet"

    def __init__(self, settings: Settings) -> None:
        self._model, self._device = settings.comet_model, settings.device

    def check(self, annotations: Sequence[Annotations]) -> None:
        require_all(
            annotations,
            lambda each: _flat(each.reference),
            "--metric comet needs a reference translation",
            "Give --ref or --ref-file.",
        )
        self._ask([])

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        model = (self.name, comet_environment.VERSION, hub.identity(self._model), self._device)
        answers: dict[Group, dict[str, Any]] = {}
        wanted: list[tuple[Cache[Any], Group]] = []
        for sample in samples:
            cache = model_cache(sample.recording)
            with contextlib.suppress(NotMeasured):  # the reason is given below
                for group in groups_of(sample):
                    if group.row and (known := cache.get(key_of(model, group.row))):
                        answers[group] = known
                    elif group.row:
                        wanted.append((cache, group))
        # Starting COMET takes longer than scoring a sentence, so the whole run is one batch.
        if batch := {group: group.row for _, group in wanted if group.row and group not in answers}:
            answers |= zip(batch, self._ask(list(batch.values())), strict=True)
        for cache, group in wanted:
            cache.put(key_of(model, group.row), answers[group])
        return {self.name: attempt(lambda sample: _score(groups_of(sample), answers), samples)}

    def signature(self) -> dict[str, str]:
        return {"comet": f"{self._model} {comet_environment.VERSION}"} | hub.signed("comet", self._model)

    def _ask(self, rows: list[dict[str, str]]) -> list[dict[str, Any]]:
        comet_environment.require()
        return comet_environment.ask(checkpoint_of(self._model), self._device, rows)


def checkpoint_of(model: str) -> Path:
    """The checkpoint file of a hub id, of a model's folder, or the file itself."""
    path = Path(model)
    if path.exists():
        checkpoint = (path / _CHECKPOINT if path.is_dir() else path).absolute()
        if not (checkpoint.is_file() and (checkpoint.parent.parent / "hparams.yaml").is_file()):
            raise ModelError(f"{model} is no COMET model. Give a folder that holds hparams.yaml and {_CHECKPOINT}.")
        return checkpoint
    if not hub.is_id(model) or path.suffix == ".ckpt":
        raise ModelError(f"--comet-model cannot be {model!r}. Give a hub id, a model's folder or its checkpoint.")
    try:
        hub.download(model, "hparams.yaml")
        return hub.download(model, _CHECKPOINT)
    except ModelError as error:
        raise ModelError(f"{error} For a gated model, accept its licence and run: hf auth login") from error


def _score(groups: list[Group], answers: dict[Group, dict[str, Any]]) -> Score:
    unmatched: dict[str, Any] = {"score": WORST, "errors": [], "cut": []}
    scored = [answers[group] if group.row else unmatched for group in groups]
    cut = {name for answer in scored for name in answer["cut"]}
    if cut & {"src", "ref"}:
        raise NotMeasured("the source text or the reference is longer than COMET can read; give shorter --segments")
    details: list[JsonValue] = [
        {
            "segments": list(group.segments),
            "text": group.output,
            "kind": "scored" if group.row else "untranslated" if group.reference else "invented",
            "score": answer["score"],
            "errors": answer["errors"],
        }
        for group, answer in zip(groups, scored, strict=True)
    ]
    warning = "COMET had no room for all the text, so asr_comet may miss errors near the end. Give shorter --segments."
    return Score(fmean(answer["score"] for answer in scored), {"groups": details}, warning if cut else None)


def _flat(text: str | None) -> str:
    return " ".join((text or "").split())
