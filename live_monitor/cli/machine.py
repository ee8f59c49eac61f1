"""The commands about this machine: doctor, setup, calibrate, adapters and devices."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.views.text import printable

if TYPE_CHECKING:
    from live_monitor_adapters import Adapter


def doctor(as_json: o.Json = False) -> None:
    """Check this machine, and say how to fix what is missing."""
    from live_monitor.cli.doctor import checks

    done = []
    for check in checks():
        done.append(check)
        if not as_json:
            print(printable(f"{check.state:<8} {check.name:<14} {check.found}"), flush=True)
            if check.remedy:
                print(printable(f"{'':<24}{check.remedy}"), flush=True)
    if as_json:
        print(json.dumps({"format": 1, "checks": list(map(asdict, done))}, indent=2))
    if failed := [check.name for check in done if check.state == "FAILED"]:
        raise InputError(f"this machine cannot measure yet. See above for: {', '.join(failed)}.")


def setup(
    what: Annotated[Literal["models", "comet"], typer.Argument(metavar="models|comet", help="What to set up.")],
    asr: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="For models: a Whisper model to fetch as well. Repeats.")
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PROGRAM", help="For comet: the Python to build it from, 3.12 at most (default: this)."),
    ] = None,
) -> None:
    """Fetch the models for use offline, or install COMET."""
    if what == "comet":
        from live_monitor.quality import comet_environment

        folder = comet_environment.create(python or sys.executable)
        print(printable(f"--metric {what} is ready. Its environment is {folder}"))
    else:
        from live_monitor.cli.doctor import fetch_models

        print(printable(f"The models are ready, in {fetch_models(asr or ())}"))


def adapters(name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this adapter.")] = None) -> None:
    """List the wire protocols, with the options that --set takes."""
    from live_monitor_adapters import AdapterError, registry

    for each in [name] if name else registry.available():
        try:
            lines = _described(each, registry.load(each))
        except AdapterError as error:
            if name:
                raise InputError(str(error)) from error
            lines = [f"{each}: {error}"]
        print(*map(printable, lines), "", sep="\n")


def devices() -> None:
    """List the sound devices.

    They are for mic:DEVICE, --listen-device and the device adapter.
    """
    from live_monitor_adapters import AdapterError
    from live_monitor_adapters.transports import sound

    try:
        found = sound.list_devices()
    except AdapterError as error:
        raise InputError(str(error)) from error
    print("number  inputs  outputs    rate  name" if found else "PortAudio finds no sound devices.")
    for each in found:
        print(f"{each.index:>6}  {each.inputs:>6}  {each.outputs:>7}  {each.rate:>6}  {printable(each.name)}")


def calibrate(
    transport: Annotated[Literal["websocket", "webrtc"] | None, typer.Option(help="Only this transport.")] = None,
    delay_s: Annotated[
        list[float] | None,
        typer.Option(min=0, max=60, metavar="S", help="A delay to try (default: 0.1 and 1). Repeats."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, max=3600, metavar="S", help="The length of each try.")] = 8,
    as_json: o.Json = False,
) -> None:
    """Measure live-monitor's own timing error on this machine.

    It times known delays through its own echo servers.
    """
    from live_monitor.cli import calibration

    for value in (seconds, *(delay_s or [])):
        o.check_finite("a number of seconds", value)
    transports = [transport] if transport else calibration.TRANSPORTS
    readings = calibration.calibrate(transports, delay_s or calibration.DELAYS_S, seconds)
    if as_json:
        print(json.dumps({"format": 1, "readings": [reading.model_dump() for reading in readings]}, indent=2))
        return
    print("transport  known delay  frames   error p50      p99      max", flush=True)
    floors: dict[str, float] = {}
    for each in readings:
        errors = "".join(f"{value:>6.1f} ms" for _, value in each.error_ms)
        print(f"{each.transport:<9}  {each.delay_s:>9g} s  {each.frames:>6}   {errors}", flush=True)
        floors[each.transport] = max(floors.get(each.transport, 0), each.error_ms.p99 or 0)
    print("\nThe floor, at p99:", ", ".join(f"{floor:.1f} ms over {name}" for name, floor in floors.items()))
    print("A system's delay can read this much too high here, before any error in word times.")


def _described(name: str, kind: "type[Adapter]") -> list[str]:
    summary = (kind.__doc__ or "").strip().partition("\n")[0]
    lines = [f"{name}: {summary}"]
    if kind.hint:
        lines.append(f"  {kind.hint}")
    if kind.default_url:
        lines.append(f"  default URL: {kind.default_url}")
    if kind.key_variables:
        lines.append(f"  key: {' or '.join(kind.key_variables)}")
    lines.append(f"  frames: {kind.frame_ms:g} ms")
    for option, field in kind.options_type.model_fields.items():
        unset = field.is_required() or field.default in (None, "", {})
        default = (
            "" if unset else f"={str(field.default).lower() if isinstance(field.default, bool) else field.default}"
        )
        lines.append(f"  --set {option + default:<24} {field.description or ''}".rstrip())
    return lines
