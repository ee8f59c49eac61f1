"""The commands that measure a live system: run and demo."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError

if TYPE_CHECKING:
    from live_monitor.planning import Plan

System = Annotated[
    str, typer.Argument(metavar="SYSTEM", help="A URL, a TOML profile, or an adapter's name such as openai.")
]
Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="An audio or video file, a folder, a test set, mic, or mic:DEVICE.")
]
WORK: o.Group = {
    "limit": o.option("Test sets", int, "N", "Play only the first N items."),
    "repeat": o.option("Test sets", int, "N", "Play each item N times."),
    "parallel": o.option("Test sets", str, "N[,N...]", "Make N calls at once. A list such as 1,4,16 is a load test."),
}
RESUMING: o.Group = {
    "resume": o.option("Test sets", bool, None, "Play only what is missing or failed in the folder of -o.", "--resume"),
}


@o.taking(o.RECORDING, o.RESULT, o.LISTENING, o.REFERENCES, o.ADAPTER, o.PACING, WORK, RESUMING, o.SETTINGS)
def run(system: System, source: Source, **given: Any) -> None:
    """Play SOURCE into SYSTEM in wall-clock time, and measure what comes back."""
    from live_monitor.running.call import load_models

    plan = plan_of(system, source, given)
    load_models(plan)
    _carry_out(plan, given)


@o.taking(
    o.RECORDING, o.RESULT, o.LISTENING, o.SOURCE_LANGUAGE, o.REFERENCES, o.PACING, o.LIVE_ASR, o.ANALYSIS, o.QUALITY
)
def demo(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="Your own speech, or mic, in place of the Spanish sample."),
    ] = None,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The interpreter's Whisper model.")] = "base",
    **given: Any,
) -> None:
    """Start the built-in interpreter, measure it translating into English, and stop it."""
    from dataclasses import replace

    from live_monitor.running.call import load_models
    from live_monitor.testbed import demo, interpreter, launch
    from live_monitor_adapters import choose

    if source is None:
        source, given["source_lang"] = str(demo.SOURCE), given["source_lang"] or demo.SOURCE_LANG
        if given["ref"] is None and given["ref_file"] is None:
            given["ref_file"] = demo.REFERENCE
    # The port is known only once the interpreter has started, and all else is checked before that.
    plan, language = plan_of("ws://127.0.0.1", source, given), given["source_lang"]
    interpreter.check(model, language)
    load_models(plan)
    with launch.running("interpreter", "--model", model, *(["--source-lang", language] if language else [])) as url:
        _carry_out(replace(plan, adapter=choose(url)), given)


def plan_of(system: str, source: str, given: Mapping[str, Any]) -> "Plan":
    """Check all that a command was given, its output too."""
    from live_monitor.arguments import listen_device
    from live_monitor.corpora.entries import Given
    from live_monitor.planning import plan
    from live_monitor.running import folder
    from live_monitor.running.resume import check_resumable
    from live_monitor.views import junit

    work = o.picked(given, WORK)
    if "parallel" in work:
        work["parallel"] = _streams(str(work["parallel"]))
    checked = plan(
        system,
        source,
        Given(**o.picked(given, o.REFERENCES)),
        adapter=given.get("adapter"),
        options=o.adapter_options(given.get("assignments")),
        listen=listen_device(given.get("listen_device") or given.get("listen", False)),
        budgets=given.get("budgets") or (),
        pacing=o.picked(given, o.PACING),
        settings=o.picked(given, o.SETTINGS),
        **work,
    )
    check_resumable(checked, given.get("resume", False))
    folder.check(given["output"], resume=given.get("resume", False))
    junit.check(given.get("junit"))
    return checked


def _streams(text: str) -> int | list[int]:
    """`64` is a number, and `64,` a load test of one step."""
    try:
        return [int(part) for part in text.removesuffix(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError(f"--parallel cannot be {text!r}. Give a number, or a list such as 1,4,16,64.") from None


def _carry_out(plan: "Plan", given: Mapping[str, Any]) -> None:
    from live_monitor.cli.output import show, stop_on_signal
    from live_monitor.running.items import carry_out

    with stop_on_signal() as stop:
        show(lambda view: carry_out(plan, given["output"], view, stop, resuming=given.get("resume", False)), given)
