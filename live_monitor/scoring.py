"""Score or replay what was recorded. No system is contacted."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

from live_monitor import budgets as limits
from live_monitor import quality
from live_monitor.analysis.load import with_load
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.summary import summarise
from live_monitor.arguments import PathLike, as_input_errors, given_of, listen_device, optional_path
from live_monitor.corpora.entries import Given
from live_monitor.errors import InputError
from live_monitor.inputs import planned
from live_monitor.inputs.finding import inputs_at
from live_monitor.inputs.item import Input
from live_monitor.inputs.scorer import replay_input, score_input
from live_monitor.result import Budget, Result, Scored
from live_monitor.sentences.choice import choose
from live_monitor.settings import NO_LIVE_ASR, Settings, SettingsArguments, analysis_settings
from live_monitor.speech import models

log = logging.getLogger(__name__)


def score(
    path: PathLike,
    *,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    segments: PathLike | None = None,
    source_text: PathLike | None = None,
    ref_audio: PathLike | None = None,
    test_set: PathLike | None = None,
    elapsed: bool = False,
    budgets: Sequence[str] = (),
    cluster: str | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: bool | str = False,
    **settings: Unpack[SettingsArguments],
) -> Result:
    """Score a run, a recording, a stereo file, a SimulEval log, or with `test_set` a folder of translations.

    Arguments are named as the options of `live-monitor score`. Settings and references default to those
    that a run was made with. `observer` is told of each item as it closes. Given a `speed`, it is also
    shown the call again, at that many times real time. Raises a LiveMonitorError if the input cannot be used.
    """
    if speed is not None and not speed > 0:
        raise InputError(f"--speed cannot be {speed:g}. Give a number above 0, such as 1 for real time.")
    if listen_device(listen) is not None and speed != 1:
        raise InputError("--listen plays in real time. Use it with --speed 1.")
    given = given_of(ref, ref_file, segments, source_text, ref_audio)
    replaying = {"observer": observer, "speed": speed, "listen": listen_device(listen)}
    with _scored(
        Path(path), given, settings, optional_path(test_set), elapsed, budgets, cluster, **replaying
    ) as result:
        return result


@contextmanager
def opened(
    path: PathLike,
    *,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    segments: PathLike | None = None,
    source_text: PathLike | None = None,
    ref_audio: PathLike | None = None,
    test_set: PathLike | None = None,
    elapsed: bool = False,
    **settings: Unpack[SettingsArguments],
) -> Iterator[Result]:
    """As `score`. Until the block ends, each item's `recording` can be read, even one made from a file."""
    given = given_of(ref, ref_file, segments, source_text, ref_audio)
    with _scored(Path(path), given, settings, optional_path(test_set), elapsed) as result:
        yield result


@contextmanager
def _scored(
    path: Path,
    given: Given,
    overrides: Mapping[str, object],
    test_set: Path | None,
    elapsed: bool,
    budgets: Sequence[str] = (),
    cluster: str | None = None,
    **replaying: Any,
) -> Iterator[Result]:
    asked = analysis_settings(overrides)
    for name in ("asr", "live_asr"):
        if overrides.get(name) and (name, getattr(asked, name)) != ("live_asr", NO_LIVE_ASR):
            models.check_name(getattr(asked, name), asked.language)
    with as_input_errors(), inputs_at(path, given, asked, test_set, elapsed) as inputs:
        settings = [analysis_settings(overrides, item.recorded_settings) for item in inputs]
        checked = limits.parse(budgets, quality.names(settings[0]))
        for item, own in zip(inputs, settings, strict=True):
            choose(own, item.annotations, item.duration_s, has_audio=isinstance(item.output, Path))
        if overrides.get("metrics") or overrides.get("protocol"):
            quality.check(settings[0], [item.annotations for item in inputs])
        if cluster is None:
            scored = _score_here(inputs, settings, **replaying)
        else:
            from live_monitor.inputs.cluster import score_on_cluster

            shared = path.is_dir() and test_set is None
            scored = score_on_cluster(cluster, inputs, settings, shared, replaying.get("observer"))
        counted = _counted(scored)
        yield finished([scored[at] for at in counted], [inputs[at] for at in counted], settings[0], checked, path)


def _counted(scored: Sequence[Scored]) -> list[int]:
    """A file that the end of a watch cut short says nothing of the system. It is scored only if there is no other."""
    cut = {at for at, each in enumerate(scored) if (each.item.ended_by, each.signature["source"]) == ("user", "file")}
    if len(cut) == len(scored):
        cut = set()
    for at in sorted(cut):
        log.info("%s is left out, since the watch was stopped during it", scored[at].item.id)
    return [at for at in range(len(scored)) if at not in cut]


def _score_here(
    inputs: Sequence[Input],
    settings: Sequence[Settings],
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
) -> list[Scored]:
    scored = []
    for item, own in zip(inputs, settings, strict=True):
        if speed and isinstance(item.output, Path):
            scored.append(replay_input(item, item.output, own, observer, speed, listen))
        else:
            scored.append(score_input(item, own))
        if observer:
            observer.item_closed(scored[-1].item)
    return scored


def finished(
    scored: list[Scored], inputs: Sequence[Input], settings: Settings, budgets: Sequence[Budget], folder: Path
) -> Result:
    """Add the optional metrics, which look at a whole run at once. Then sum it up, and judge the budgets."""
    result = summarise(quality.apply(scored, [item.annotations for item in inputs], settings), folder)
    judged = [limits.judged(budget, getattr(result.summary, budget.metric, None)) for budget in budgets]
    return with_load(result.model_copy(update={"budgets": judged, "unplayed": planned.unplayed(folder, len(scored))}))
