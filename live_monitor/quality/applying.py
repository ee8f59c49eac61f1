"""Choose the metrics that the settings ask for, run them over a whole run, and put their scores into its items."""

import gc
import math
from collections.abc import Callable, Sequence

from live_monitor.errors import InputError
from live_monitor.findings import warning
from live_monitor.inputs.entries import Annotations
from live_monitor.quality.comet import Comet
from live_monitor.quality.custom import Custom
from live_monitor.quality.pragmatic import Pragmatic
from live_monitor.quality.prosody import Prosody
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, described
from live_monitor.quality.speaker import Speaker
from live_monitor.result import Item, Metrics, Scored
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
