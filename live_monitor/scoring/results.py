"""Score every item at a path, and put scored items together into a result. No system is contacted."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from live_monitor import quality
from live_monitor.analysis.sentences.segmenters import choose
from live_monitor.analysis.snapshot import Observer
from live_monitor.catalogue import IN_WORDS, KINDS
from live_monitor.comparison import intervals
from live_monitor.errors import InputError
from live_monitor.host.progress import Notices
from live_monitor.inputs.discovery import inputs_at
from live_monitor.inputs.item import Input
from live_monitor.languages import counted
from live_monitor.metrics import budgets as limits
from live_monitor.metrics.aggregation import is_never, own_figures, summarise
from live_monitor.metrics.outputs import by_output
from live_monitor.models import bert_files, recognisers
from live_monitor.result import Budget, OverItems, Result, Scored
from live_monitor.scoring.cluster import score_on_cluster
from live_monitor.scoring.load import with_load
from live_monitor.scoring.scorer import measure_input
from live_monitor.scoring.verdict import Measured, judged
from live_monitor.settings import (
    Arguments,
    OutputSettings,
    Settings,
    analysis_settings,
    langs_of,
    layered,
)
from live_monitor_replay import End, Reader, RecordingError
from live_monitor_replay.header import HEADER_FILE, OUTPUT_FILE

log = logging.getLogger(__name__)

PLAN_FILE = "plan.json"
# No item's folder has a dot in its name.
FAILED_ATTEMPTS = "failed.attempts"
# Resampling all of them would take as long as opening a large run does.
_WITH_INTERVAL = [name for name, kind in KINDS.items() if kind.headline and name not in IN_WORDS]


class Planned(BaseModel):
    """How many items a run set out to play, so that one which was stopped between two does not pass for whole."""

    items: int


@contextmanager
def score_path(
    path: Path,
    arguments: Arguments,
    cluster: str | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
) -> Iterator[Result]:
    """Recordings that were made from other tools' files last until the block ends."""
    output = layered(OutputSettings, arguments)
    if speed is not None and not speed > 0:
        raise InputError(f"--speed cannot be {speed:g}. Give a number above 0, such as 1 for real time.")
    if output.listen_device is not None and speed != 1:
        raise InputError("--listen plays in real time. Use it with --speed 1.")
    asked = analysis_settings({**arguments, "lang": langs_of(arguments)[:1] or None})
    bert_files.check_name(asked.link_model)
    recognisers.check_given(arguments, asked)

    with inputs_at(path, arguments) as found:
        inputs, settings = [item for item, _ in found], [own for _, own in found]
        budgets = limits.parse(output.budgets, quality.names(settings[0]))
        for item, own in zip(inputs, settings, strict=True):
            choose(own, item.annotations, item.duration_s, has_audio=isinstance(item.output, Path))
        if arguments.get("metrics") or arguments.get("protocol"):
            quality.check(settings[0], [item.annotations for item in inputs])
        known: dict[str, Measured] = {}
        if cluster is not None:
            shared = all(item.output.is_relative_to(path) for item in inputs if isinstance(item.output, Path))
            measured = score_on_cluster(cluster, inputs, settings, shared, observer)
            known = {item.id: each for item, each in zip(inputs, measured, strict=True)}
        yield score_inputs(path, inputs, settings, budgets, known, observer, speed, output.listen_device)


def score_inputs(
    folder: Path,
    inputs: Sequence[Input],
    settings: Sequence[Settings],
    budgets: Sequence[Budget] = (),
    known: Mapping[str, Measured] | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
    *,
    any_spoke: bool = False,
) -> Result:
    """The one way to a result, for `run`, `watch` and `score`. Each input has its settings.

    `known` has, by id, the items that were measured already. The observer is told of the others. If some item has
    audio, one with only text is told of once it is known whether any spoke.
    """
    outputs = (each.output / OUTPUT_FILE for each in inputs if isinstance(each.output, Path))
    any_audio = any(path.is_file() and path.stat().st_size for path in outputs)
    measured: list[Measured] = []
    untold: list[Measured] = []
    notices = Notices(f"Scoring {counted(len(inputs), 'item')}")
    for item, own in zip(inputs, settings, strict=True):
        if not (latest := (known or {}).get(item.id)):
            if not speed:
                notices.reached(len(measured) / len(inputs))
            untold.append(latest := measure_input(item, own, observer, speed, listen))
        measured.append(latest)
        any_spoke |= latest.spoke
        while observer and untold and (any_spoke or not any_audio or len(measured) == len(inputs)):
            observer.item_closed(judged(untold.pop(0), any_spoke=any_spoke).item)
    scored = [judged(each, any_spoke=any_spoke) for each in measured]
    kept = _counted(scored)
    return result_of([scored[at] for at in kept], [inputs[at] for at in kept], settings[0], budgets, folder)


def result_of(
    scored: list[Scored], inputs: Sequence[Input], settings: Settings, budgets: Sequence[Budget], folder: Path
) -> Result:
    """Add the optional metrics, which look at a whole run at once. Then sum up and judge each output."""
    scored, unplayed = quality.apply(scored, [item.annotations for item in inputs], settings), _unplayed(folder, scored)
    return by_output(scored, lambda own: _summed_up(own, budgets, folder, unplayed))


def _summed_up(scored: list[Scored], budgets: Sequence[Budget], folder: Path, unplayed: int) -> Result:
    result, again = summarise(scored, folder), _played_again(folder, scored[0].item.output_name)
    failure_rate = round((sum(not item.complete for item in result.items) + again) / (len(scored) + again), 6)
    changes = {"over_items": over_items(result), "failure_rate": failure_rate, "played_again": again}
    summary = result.summary.model_copy(update=changes)
    directions = dict.fromkeys(name for each in scored for name in each.settings.directions)
    met = [limits.judged_over(each, result.items, summary) for each in limits.by_direction(budgets, directions)]
    return with_load(result.model_copy(update={"summary": summary, "budgets": met, "unplayed": unplayed}))


def over_items(result: Result) -> dict[str, OverItems]:
    """How each figure varies between the items."""
    names = [name for name in result.summary.names if result.summary[name] is not None]
    several = {name: values for name in names if len(values := own_figures(name, result.items)) > 1}
    several = {name: values for name, values in several.items() if not is_never(name, max(values))}
    wanted = [name for name in several if name in _WITH_INTERVAL or name in (result.summary.model_extra or ())]
    bounds = {name: {"low": each.low, "high": each.high} for name, each in intervals(result, wanted).items()}
    found = {}
    for name, values in several.items():
        p10, median, p90, most = np.percentile(values, [10, 50, 90, 100]).round(6).tolist()
        found[name] = OverItems(items=len(values), p10=p10, median=median, p90=p90, max=most, **bounds.get(name, {}))
    return found


def _counted(scored: Sequence[Scored]) -> list[int]:
    """A file that the end of a watch cut short says nothing of the system. It is scored only if there is no other."""
    cut = {
        at for at, each in enumerate(scored) if each.item.ended_by == "user" and each.source_kind in ("file", "text")
    }
    if len(cut) == len(scored):
        cut = set()
    for at in sorted(cut):
        log.info("%s is left out, since the watch was stopped during it", scored[at].item.id)
    return [at for at in range(len(scored)) if at not in cut]


def _played_again(run: Path, output_name: str | None) -> int:
    """The calls that the system failed and that --resume set aside. One that was interrupted says nothing of it."""
    count = 0
    for attempt in run.glob(f"{FAILED_ATTEMPTS}/*"):
        with suppress(RecordingError), Reader(attempt) as reader:
            ends = (event for event in reader.events() if isinstance(event, End))
            if reader.header.output_name == output_name:
                count += any(end.blamed(reader.header) == "system" and not end.refusal for end in ends)
    return count


def _unplayed(run: Path, scored: Sequence[Scored]) -> int:
    if not (path := run / PLAN_FILE).is_file():
        return 0
    recorded = max(len(scored), len(list(run.glob(f"*/{HEADER_FILE}"))))  # --lang may have chosen only some
    try:
        return max(0, Planned.model_validate_json(path.read_bytes()).items - recorded)
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it to score the recordings that are there.") from error
