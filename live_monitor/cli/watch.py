"""The watch command."""

from typing import Annotated, Any

import typer

from live_monitor.cli import options as o
from live_monitor.cli.measure import WORK, Source, System, plan_of

_WATCHING, _ALERTS = "Watching", "Alerts and metrics"
WATCH: o.Group = {
    "every": o.option(_WATCHING, float, "S", "Start a call every S seconds (default: as the last one ends)."),
    "duration_s": o.option(_WATCHING, float, "S", "Stop after this long (default: at Ctrl-C or SIGTERM)."),
    "keep": o.option(_WATCHING, int, "N", "Remove this watch's recordings but the last N (default: keep all)."),
    "max_call_s": o.option(_WATCHING, float, "S", "Begin a new call for a microphone this often (default: 1800)."),
    "window_s": o.option(_ALERTS, float, "S", "Judge budgets over this much of the past (default: 300)."),
    "silence_s": o.option(_ALERTS, float, "S", "Alert when this much source speech goes unanswered (default: 15)."),
    "drift_s": o.option(_ALERTS, float, "S", "Alert when lag has clearly risen by this much (default: 0.4)."),
    "webhook": o.option(_ALERTS, str, "URL", "POST each alert here as JSON (default: $LIVE_MONITOR_WEBHOOK)."),
    "prometheus": o.option(_ALERTS, str, "[HOST:]PORT", "Serve metrics, on 127.0.0.1 unless a host is given."),
}
OUTPUT: o.Group = o.RESULT | {
    "as_json": Annotated[
        bool, typer.Option("--json", help="Only events, as JSON lines, on stdout.", rich_help_panel="Output")
    ],
    "budgets": o.option("Output", list[str], "'NAME<X'", "Alert unless a figure is < or > this. Repeats.", "--budget"),
}


@o.taking(
    o.RECORDING, OUTPUT, o.LISTENING, WATCH, o.REFERENCES, o.ADAPTER, o.PACING, {"limit": WORK["limit"]}, o.SETTINGS
)
def watch(system: System, source: Source, **given: Any) -> None:
    """Play SOURCE into SYSTEM again and again, and alert when lag drifts, speech stops or a budget breaks."""
    import sys

    from rich.console import Console

    from live_monitor.cli.output import stop_on_signal
    from live_monitor.views.watch import WatchView, write_junit
    from live_monitor.watching.loop import carry_on
    from live_monitor.watching.settings import watch_settings

    plan = plan_of(system, source, given | {"resume": given["output"] is not None})  # it may hold an earlier watch
    settings = watch_settings(plan, o.picked(given, WATCH))
    console = Console(stderr=given["as_json"], markup=False, emoji=False, highlight=False)
    with stop_on_signal() as stop, WatchView(console, sys.stdout if given["as_json"] else None) as view:
        ended = carry_on(plan, settings, given["output"], view, stop)
    if given["junit"]:
        write_junit(given["junit"], ended)
    raise typer.Exit(ended.exit_status)
