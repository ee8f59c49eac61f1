"""The commands that describe this installation: adapters, devices and calibrate."""

import json
from typing import Annotated, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.views.text import printable


def adapters(name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this adapter.")] = None) -> None:
    """List the wire protocols, each with the options that --set takes."""
    from live_monitor.views.adapters import describe
    from live_monitor_adapters import AdapterError, registry

    for each in [name] if name else registry.available():
        try:
            lines = describe(each, registry.load(each))
        except AdapterError as error:
            if name:
                raise InputError(str(error)) from error
            lines = [f"{each}: {error}"]
        print(*map(printable, lines), "", sep="\n")


def devices() -> None:
    """List the sound devices, for mic:DEVICE, --listen-device and the device adapter."""
    from live_monitor_adapters import AdapterError, sound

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
    """Measure known delays through our own echo servers, and print the instrument's floor on this machine."""
    from live_monitor import calibration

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
