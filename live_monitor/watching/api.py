"""Watch a live system from Python."""

import threading
from collections.abc import Mapping, Sequence
from typing import Unpack

from pydantic import JsonValue

from live_monitor.arguments import PathLike, given_of, listen_device, optional_path
from live_monitor.planning import plan
from live_monitor.settings import SettingsArguments
from live_monitor.watching.loop import carry_on
from live_monitor.watching.news import Ended, WatchObserver
from live_monitor.watching.settings import WatchArguments, watch_settings


class _Arguments(SettingsArguments, WatchArguments, total=False):
    pass


def watch(
    system: str,
    source: PathLike,
    *,
    output: PathLike | None = None,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    segments: PathLike | None = None,
    source_text: PathLike | None = None,
    ref_audio: PathLike | None = None,
    adapter: str | None = None,
    options: Mapping[str, JsonValue] | None = None,
    frame_ms: float | None = None,
    quiet_s: float | None = None,
    max_tail_s: float | None = None,
    limit: int | None = None,
    budgets: Sequence[str] = (),
    listen: bool | str = False,
    observer: WatchObserver | None = None,
    stop: threading.Event | None = None,
    **settings: Unpack[_Arguments],
) -> Ended:
    """Play `source` into `system` again and again. It blocks until `stop` is set or `duration_s` has passed.

    Arguments are named as the options of `live-monitor watch`; `options` is its `--set`. Input that cannot
    be used raises a LiveMonitorError before anything is played. Calls that fail raise alerts, not exceptions.
    """
    own = {name: value for name, value in settings.items() if name in WatchArguments.__annotations__}
    checked = plan(
        system,
        source,
        given_of(ref, ref_file, segments, source_text, ref_audio),
        adapter=adapter,
        options=options,
        listen=listen_device(listen),
        budgets=budgets,
        limit=limit,
        pacing={"frame_ms": frame_ms, "quiet_s": quiet_s, "max_tail_s": max_tail_s},
        settings={name: value for name, value in settings.items() if name not in own},
    )
    return carry_on(checked, watch_settings(checked, own), optional_path(output), observer, stop or threading.Event())
