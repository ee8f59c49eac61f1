"""The commands that measure a live system: run and demo."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from live_monitor.cli import options as o

if TYPE_CHECKING:
    from live_monitor.planning import Plan


def run(
    system: Annotated[
        str, typer.Argument(metavar="SYSTEM", help="A URL, a TOML profile, or an adapter's name such as openai.")
    ],
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="An audio or video file, mic, or mic:DEVICE.")],
    output: o.Output = None,
    as_json: o.Json = False,
    listen: o.Listen = False,
    listen_device: o.ListenDevice = None,
    ref: o.Ref = None,
    ref_file: o.RefFile = None,
    lang: o.Lang = None,
    source_lang: o.SourceLang = None,
    adapter: o.AdapterName = None,
    assignments: o.Set = None,
    frame_ms: o.FrameMs = None,
    quiet_s: o.QuietS = None,
    max_tail_s: o.MaxTailS = None,
    asr: o.Asr = None,
    live_asr: o.LiveAsr = None,
    device: o.Device = None,
    align: o.Align = None,
    anchor: o.Anchor = None,
    playout: o.Playout = None,
) -> None:
    """Play SOURCE into SYSTEM in wall-clock time, and measure what comes back."""
    from live_monitor import measuring

    plan = _plan(system, source, locals())
    measuring.load_models(plan.settings)
    _carry_out(plan, as_json)


def demo(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="Your own speech, or mic, in place of the Spanish sample."),
    ] = None,
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The interpreter's Whisper model.")] = "base",
    output: o.Output = None,
    as_json: o.Json = False,
    listen: o.Listen = False,
    listen_device: o.ListenDevice = None,
    ref: o.Ref = None,
    ref_file: o.RefFile = None,
    source_lang: o.SourceLang = None,
    frame_ms: o.FrameMs = None,
    quiet_s: o.QuietS = None,
    max_tail_s: o.MaxTailS = None,
    asr: o.Asr = None,
    live_asr: o.LiveAsr = None,
    device: o.Device = None,
    align: o.Align = None,
    anchor: o.Anchor = None,
    playout: o.Playout = None,
) -> None:
    """Start the built-in interpreter, measure it translating into English, and stop it."""
    from dataclasses import replace

    from live_monitor import measuring
    from live_monitor.testbed import demo, interpreter, launch
    from live_monitor_adapters import choose

    if source is None:
        source, source_lang = str(demo.SOURCE), source_lang or demo.SOURCE_LANG
        if ref is None and ref_file is None:
            ref_file = demo.REFERENCE
    # The port is known only once the interpreter has started, and all else is checked before that.
    plan = _plan("ws://127.0.0.1", source, locals())
    interpreter.check(model, source_lang)
    measuring.load_models(plan.settings)
    with launch.running(
        "interpreter", "--model", model, *(["--source-lang", source_lang] if source_lang else [])
    ) as url:
        _carry_out(replace(plan, adapter=choose(url)), as_json)


def _plan(system: str, source: str, arguments: dict[str, Any]) -> "Plan":
    from live_monitor.planning import plan
    from live_monitor.scoring import listen_device

    return plan(
        system,
        source,
        options=o.adapter_options(arguments.get("assignments")),
        listen=listen_device(arguments["listen_device"] or arguments["listen"]),
        pacing=o.picked(arguments, o.PACING),
        settings=o.picked(arguments, o.SETTINGS),
        **o.picked(arguments, ("output", "ref", "ref_file", "adapter")),
    )


def _carry_out(plan: "Plan", as_json: bool) -> None:
    from live_monitor import measuring
    from live_monitor.cli.output import show, stop_on_signal

    with stop_on_signal() as stop:
        show(lambda view: measuring.carry_out(plan, view, stop), as_json)
