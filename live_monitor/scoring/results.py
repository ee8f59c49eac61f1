"""Score every item at a path, and put scored items together into a result. No system is contacted."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from live_monitor import quality
from live_monitor.analysis.snapshot import Observer
from live_monitor.errors import InputError
from live_monitor.inputs.discovery import inputs_at
from live_monitor.inputs.item import Input
from live_monitor.languages import counted
from live_monitor.metrics import budgets as limits
from live_monitor.metrics.aggregation import summarise
from live_monitor.models import bert_files, whisper_files
from live_monitor.result import Budget, Result, Scored
from live_monitor.scoring.cluster import score_on_cluster
from live_monitor.scoring.load import with_load
from live_monitor.scoring.scorer import score_input
from live_monitor.scoring.spread import over_items
from live_monitor.scoring.verdict import owing_speech
from live_monitor.analysis.sentences.segmenters import choose
from live_monitor.settings import (
    NO_LIVE_ASR,
    Arguments,
    ImportSettings,
    OutputSettings,
    References,
    Settings,
    analysis_settings,
    layered,
)
from live_monitor.host.progress import Notices
from live_monitor_replay import End, Reader, RecordingError
from live_monitor_replay.header import OUTPUT_FILE

log = logging.getLogger(__name__)

PLAN_FILE = "plan.json"
# No item's folder has a dot in its name.
FAILED_ATTEMPTS = "failed.attempts"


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
    output, importing = layered(OutputSettings, arguments), layered(ImportSettings, arguments)
    if speed is not None and not speed > 0:
        raise InputError(f"--speed cannot be {speed:g}. Give a number above 0, such as 1 for real time.")
    if output.listen_device is not None and speed != 1:
        raise InputError("--listen plays in real time. Use it with --speed 1.")
    asked = analysis_settings(arguments)
    bert_files.check_name(asked.link_model)
    if arguments.get("asr"):
        whisper_files.check_name(asked.asr, asked.language)
    if arguments.get("live_asr") and asked.live_asr != NO_LIVE_ASR:
        whisper_files.check_name(asked.live_asr, asked.language)

    with inputs_at(path, layered(References, arguments), asked, importing.test_set, importing.elapsed) as inputs:
        settings = [analysis_settings(arguments, item.recorded_settings) for item in inputs]
        budgets = limits.parse(output.budgets, quality.names(settings[0]))
        for item, own in zip(inputs, settings, strict=True):
            choose(own, item.annotations, item.duration_s, has_audio=isinstance(item.output, Path))
        if arguments.get("metrics") or arguments.get("protocol"):
            quality.check(settings[0], [item.annotations for item in inputs])
        if cluster is None:
            scored = _score_each(inputs, settings, observer, speed, output.listen_device)
        else:
            shared = path.is_dir() and importing.test_set is None
            scored = score_on_cluster(cluster, inputs, settings, shared, observer)
        kept = _counted(scored)
        yield result_of([scored[at] for at in kept], [inputs[at] for at in kept], settings[0], budgets, path)


def _score_each(
    inputs: Sequence[Input],
    settings: Sequence[Settings],
    observer: Observer | None,
    speed: float | None,
    listen: str | None,
) -> list[Scored]:
    """If some item has audio, one with only text is told of once it is known whether any spoke."""
    outputs = (each.output / OUTPUT_FILE for each in inputs if isinstance(each.output, Path))
    any_audio = any(path.is_file() and path.stat().st_size for path in outputs)
    scored: list[Scored] = []
    told, spoke = 0, False
    notices = Notices(f"Scoring {counted(len(inputs), 'item')}")
    for item, own in zip(inputs, settings, strict=True):
        if not speed:
            notices.reached(len(scored) / len(inputs))
        scored.append(score_input(item, own, observer, speed, listen))
        spoke |= bool(scored[-1].item.words)
        if observer and (spoke or not any_audio or len(scored) == len(inputs)):
            for each in scored[told:]:
                observer.item_closed((owing_speech(each) if spoke else each).item)
            told = len(scored)
    return scored


def result_of(
    scored: list[Scored], inputs: Sequence[Input], settings: Settings, budgets: Sequence[Budget], folder: Path
) -> Result:
    """Add the optional metrics, which look at a whole run at once. Then sum it up, and judge the budgets."""
    if any(each.item.words for each in scored):
        scored = [owing_speech(each) for each in scored]
    result = summarise(quality.apply(scored, [item.annotations for item in inputs], settings), folder)
    again = _played_again(folder)
    failure_rate = round((sum(not item.complete for item in result.items) + again) / (len(scored) + again), 6)
    changes = {"over_items": over_items(result), "failure_rate": failure_rate, "played_again": again}
    summary = result.summary.model_copy(update=changes)
    judged = [limits.judged(each, limits.value_of(each, result.items, summary), summary.doubt) for each in budgets]
    unplayed = _unplayed(folder, len(scored))
    return with_load(result.model_copy(update={"summary": summary, "budgets": judged, "unplayed": unplayed}))


def _counted(scored: Sequence[Scored]) -> list[int]:
    """A file that the end of a watch cut short says nothing of the system. It is scored only if there is no other."""
    cut = {
        at
        for at, each in enumerate(scored)
        if each.item.ended_by == "user" and each.signature["source"] in ("file", "text")
    }
    if len(cut) == len(scored):
        cut = set()
    for at in sorted(cut):
        log.info("%s is left out, since the watch was stopped during it", scored[at].item.id)
    return [at for at in range(len(scored)) if at not in cut]


def _played_again(run: Path) -> int:
    """The calls that the system failed and that --resume set aside. One that was interrupted says nothing of it."""
    count = 0
    for attempt in run.glob(f"{FAILED_ATTEMPTS}/*"):
        with suppress(RecordingError), Reader(attempt) as reader:
            ends = (event for event in reader.events() if isinstance(event, End))
            count += any(end.blamed(reader.header) == "system" and not end.refusal for end in ends)
    return count


def _unplayed(run: Path, recorded: int) -> int:
    if not (path := run / PLAN_FILE).is_file():
        return 0
    try:
        return max(0, Planned.model_validate_json(path.read_bytes()).items - recorded)
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it to score the recordings that are there.") from error
