"""Choose the metrics that the settings ask for, run them over a whole run, and put their scores into its items.

Other people's metrics are an installed entry point, or `module:function`.
"""

import contextlib
import gc
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import SupportsFloat

from live_monitor.catalogue import KINDS, Metrics
from live_monitor.errors import InputError
from live_monitor.findings import warning
from live_monitor.inputs.entries import Annotations
from live_monitor.quality.comet import Comet
from live_monitor.quality.prosody import Prosody
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, attempt, described
from live_monitor.quality.similarity import Pragmatic, Speaker
from live_monitor.result import Item, Scored, Summary
from live_monitor.settings import Settings

BUILT_IN: dict[str, Callable[[Settings], Metric]] = {
    "comet": Comet,
    "speaker": Speaker,
    "pragmatic": Pragmatic,
    "prosody": Prosody,
}


def names(settings: Settings) -> list[str]:
    """The metrics that these settings add to every item. Baselines come as well, if the test set allows."""
    return [metric.name for metric in _chosen(settings)]


def needs_source_text(settings: Settings) -> bool:
    return "comet" in settings.metrics


def check(settings: Settings, annotations: Sequence[Annotations]) -> None:
    """Raise a LiveMonitorError if a metric could not be computed. Each model is fetched and loaded, then freed."""
    for metric in _chosen(settings):
        metric.check(annotations)
        gc.collect()


def apply(scored: list[Scored], annotations: list[Annotations], settings: Settings) -> list[Scored]:
    """The same items with the metrics added. A metric that fails is null, with a reason and a warning."""
    if not settings.metrics:
        return scored
    samples = [
        Sample(_as_counted(each.item), each.language, known, each.recording, each.settings, each.output == "text")
        for each, known in zip(scored, annotations, strict=True)
    ]
    outcomes: list[dict[str, Outcome]] = [{} for _ in scored]
    signatures: list[dict[str, str]] = [{} for _ in scored]
    for language in dict.fromkeys(sample.language for sample in samples):
        places = [index for index, sample in enumerate(samples) if sample.language == language]
        for metric in _chosen(settings):
            columns = _measured(metric, [samples[index] for index in places])
            signature = {name: value.replace("|", "/") for name, value in metric.signature().items()}
            for row, index in enumerate(places):
                outcomes[index] |= {name: column[row] for name, column in columns.items()}
                signatures[index] |= signature
            gc.collect()
    absent = dict.fromkeys((name for each in outcomes for name in each), NotMeasured("the item has no such clip"))
    return [
        _with(each, {**absent, **own}, signature)
        for each, own, signature in zip(scored, outcomes, signatures, strict=True)
    ]


def _as_counted(item: Item) -> Item:
    """Output that was found to be no translation counts as none."""
    if item.has_output or item.verdict.state != "failed":
        return item
    segments = [each.model_copy(update={"text": ""}) for each in item.segments]
    nothing = {"transcript": "", "system_text": "", "words": [], "heard_speech": [], "invented": []}
    return item.model_copy(update=nothing | {"segments": segments})


def _chosen(settings: Settings) -> list[Metric]:
    chosen: dict[str, Metric] = {}
    for asked in dict.fromkeys(settings.metrics):
        metric = BUILT_IN[asked](settings) if asked in BUILT_IN else Custom(asked, BUILT_IN)
        if chosen.setdefault(metric.name, metric) is not metric:
            raise InputError(f"two metrics are called {metric.name}. Rename one of them.")
    return list(chosen.values())


def _measured(metric: Metric, samples: list[Sample]) -> dict[str, list[Outcome]]:
    try:
        return metric.measure(samples)
    except Exception as error:
        return {metric.name: [error.with_traceback(None)] * len(samples)}


def _with(scored: Scored, outcomes: dict[str, Outcome], signature: dict[str, str]) -> Scored:
    item = scored.item
    values, reasons, details = dict(item.metrics), dict(item.not_measured), dict(item.details)
    findings = list(item.findings)
    failed: dict[str, list[str]] = {}
    for name, outcome in outcomes.items():
        if isinstance(outcome, Score) and not math.isfinite(outcome.value):
            outcome = ValueError(f"it came out as {outcome.value}")
        if isinstance(outcome, Score):
            values[name] = outcome.value
            details |= {} if outcome.details is None else {name: outcome.details}
            findings += [warning("metric_warning", text=outcome.warning)] if outcome.warning else []
        elif isinstance(outcome, NotMeasured):
            values[name], reasons[name] = None, described(outcome)
        else:
            where = getattr(outcome, "__notes__", [""])[-1]
            values[name], reasons[name] = None, f"the metric failed: {described(outcome)}{where}"
            failed.setdefault(described(outcome), []).append(name)
    findings += [warning("metric_failed", metrics=lost, reason=cause) for cause, lost in failed.items()]
    item = item.model_copy(update={"metrics": Metrics(**values), "not_measured": reasons, "details": details})
    return scored.with_signature(signature).model_copy(update={"item": item.with_findings(findings)})


GROUP = "live_monitor.metrics"


class Custom(Metric):
    """Its name is the entry point's or the function's. Its code is not imported until it is checked or run."""

    def __init__(self, asked: str, built_in: Iterable[str]) -> None:
        installed = entry_points(group=GROUP)
        module, _, function = asked.partition(":")
        if asked in installed.names:
            self._entry = installed[asked]
        elif all(part.isidentifier() for part in (*module.split("."), function)) and not module.endswith(".py"):
            self._entry = EntryPoint(function, asked, GROUP)
        else:
            known = ", ".join([*built_in, *sorted(installed.names)])
            raise InputError(f"unknown metric {asked!r}. Use one of {known}, or module:function (without .py).")
        self.name = self._entry.name
        if not (self.name.isidentifier() and self.name[0].isalpha()):
            raise InputError(f"a metric cannot be called {self.name!r}. Use a letter, then letters, digits and _.")
        if self.name in KINDS or self.name in Summary.model_fields or hasattr(Summary, self.name):
            raise InputError(f"--metric {asked} would take the name {self.name}, which is in use. Rename it.")
        self._model: object = None

    def check(self, annotations: Sequence[Annotations]) -> None:
        self._load()

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        function = self._load()
        return {self.name: attempt(lambda sample: _call(function, sample), samples)}

    def signature(self) -> dict[str, str]:
        package = self._entry.dist
        parts = [self._entry.value, package and package.version, self._model]
        return {f"metric-{self.name}": " ".join(str(part) for part in parts if part)}

    def _load(self) -> Callable[[Sample], object]:
        # The working directory comes first for this import alone, so that its files hide no package of ours.
        here = [] if self._entry.dist else [str(Path.cwd())]
        sys.path[:0] = here
        try:
            with contextlib.redirect_stdout(sys.stderr):
                function: Callable[[Sample], object] = self._entry.load()
        except (Exception, SystemExit) as error:
            raise InputError(
                f"could not load the metric {self._entry.value} ({described(error)}). "
                "Its module must be installed or in the working directory, and import without error."
            ) from error
        finally:
            for folder in here:
                sys.path.remove(folder)
                sys.path += [] if folder in sys.path else [folder]
        if not callable(function):
            raise InputError(f"the metric {self._entry.value} is no function. Name one that takes a sample.")
        self._model = getattr(function, "signature", None)
        return function


def _call(function: Callable[[Sample], object], sample: Sample) -> Score:
    try:
        # stdout may be carrying --json, and the item's lists are the result's own.
        with contextlib.redirect_stdout(sys.stderr):
            answer = function(replace(sample, item=sample.item.model_copy(deep=True)))
    except SystemExit as error:
        raise RuntimeError("it called exit") from error
    if answer is None:
        raise NotMeasured("the metric returned None")
    if isinstance(answer, Score):
        details = json.loads(json.dumps(answer.details, allow_nan=False))
        return Score(float(answer.value), details, answer.warning and str(answer.warning))
    if not isinstance(answer, SupportsFloat):
        raise TypeError(f"it returned a {type(answer).__name__}, not a number")
    return Score(float(answer))
