"""All that a program could rely on in the first release is still there.

`data/format-1/surface.json` is what `surface()` gave for that release. Never remake it.
"""

import dataclasses
import inspect
import json
import re
import sys
from importlib import import_module, metadata
from pathlib import Path
from typing import get_args, get_type_hints

import pytest
import typer
from pydantic import BaseModel

import live_monitor
from live_monitor.analysis.snapshot import Observer, Snapshot
from live_monitor.cli.app import app
from live_monitor.watching.prometheus import Exporter
from live_monitor.watching.watch_events import Event, Status, WatchObserver
from live_monitor_adapters import registry

PINNED = Path(__file__).parent / "data/format-1/surface.json"
PACKAGES = [
    "live_monitor",
    *(f"live_monitor.{name}" for name in ("metrics", "quality", "comparison", "export", "report")),
    "live_monitor_adapters",
    "live_monitor_replay",
]
OTHER_PATHS = {"live_monitor.scoring": ["score", "opened"], "live_monitor.cli.main": ["main"]}


def surface():
    """By section, a fact on each line."""
    names = {package: import_module(package).__all__ for package in PACKAGES} | OTHER_PATHS
    things = {f"{path}.{name}": getattr(import_module(path), name) for path in names for name in names[path]}
    things |= {
        f"live_monitor.result.{name}": kind
        for name, kind in vars(import_module("live_monitor.result")).items()
        if inspect.isclass(kind) and kind.__module__ == "live_monitor.result" and not name.startswith("_")
    }
    shown = [Observer, Snapshot, WatchObserver, Status, *Event.__subclasses__()]
    things |= {f"shown to observers: {kind.__name__}": kind for kind in shown}
    things |= {f"snapshot.{name}": get_args(get_type_hints(Snapshot)[name])[0] for name in ("talk", "progress")}
    adapters = {name: registry.load(name) for name in registry.available()}
    sections = {
        "commands": commands(typer.main.get_command(app), "live-monitor"),
        "python": (fact for name, thing in things.items() for fact in described(name, thing)),
        "adapters": (f"{name} --set {key}" for name in adapters for key in adapters[name].options_type.model_fields),
        "prometheus": prometheus(),
        "entry points": entry_points(),
    }
    return {title: sorted(set(facts)) for title, facts in sections.items()}


def commands(command, path):
    yield path
    parameters = inspect.signature(command.callback).parameters if command.callback else {}
    hints = {name: each.annotation for name, each in parameters.items()}
    for position, each in enumerate(each for each in command.params if each.param_type_name == "argument"):
        yield from {f"{path} argument {position}", f"{path} argument {position}{' repeats' * (each.nargs < 0)}"}
    for each in (each for each in command.params if each.param_type_name == "option"):
        for flag in each.opts:
            yield f"{path} {flag}{' VALUE' * (not each.is_flag)}{' repeats' * each.multiple}"
            yield from (f"{path} {flag} {choice}" for choice in choices(hints.get(each.name)))
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def choices(hint):
    return [hint] if isinstance(hint, str) else [choice for part in get_args(hint) for choice in choices(part)]


def described(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from arguments(name, thing)
    elif inspect.isclass(thing):
        ours = [kind for kind in thing.__mro__ if kind.__module__.startswith("live_monitor")]
        yield from (f"{name} is a {kind.__name__}" for kind in ours if not kind.__name__.startswith("_"))
        if issubclass(thing, BaseModel):
            yield from (f"{name}.{key}" for key in thing.model_fields)
            yield from (f"{name}.{key} is in the JSON" for key, each in thing.model_fields.items() if not each.exclude)
        elif dataclasses.is_dataclass(thing):
            yield from (f"{name}.{each.name}" for each in dataclasses.fields(thing))
        for key, member in (pair for kind in reversed(ours) for pair in vars(kind).items()):
            if key == "__init__" and not name.startswith(("shown", "snapshot")):
                yield from arguments(name, getattr(thing, key))
            elif not key.startswith(("_", "model_")):
                yield from described(f"{name}.{key}", getattr(thing, key) if inspect.isfunction(member) else None)


def arguments(name, function):
    if inspect.iscoroutinefunction(function):
        yield f"{name} is async"
    required = []
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:  # the keys of an unpacked TypedDict, if it is one
            yield from (f"{name}({key}=)" for kind in get_args(each.annotation) for key in get_type_hints(kind))
        elif each.kind is not each.VAR_POSITIONAL:
            yield f"{name}({each.name}=)"
            if each.kind is not each.KEYWORD_ONLY:
                yield f"{name}: {each.name} is argument {position}"
            required += [each.name] * (each.default is each.empty)
    yield f"{name} needs only ({', '.join(required)})"
    positional = [
        each.name for each in inspect.signature(function).parameters.values() if each.kind < each.VAR_POSITIONAL
    ]
    if positional[: len(required)] == required:  # one that has gained a default may still be given
        yield f"{name} needs only ({', '.join(positional[: len(required) + 1])})"


def prometheus():
    for family in Exporter(()).registry.collect():
        if not family.name.startswith("process_"):
            yield f"{family.name} {family.type}"
            yield from (f"{each.name} {json.dumps(each.labels)}" for each in family.samples)


def entry_points():
    yield from (f"{each.group} {each.name} {each.value}" for each in metadata.distribution("live-monitor").entry_points)
    for module in ("live_monitor.quality.applying", "live_monitor_adapters.registry"):
        yield from re.findall(r'= "(live_monitor\.\w+)"', inspect.getsource(sys.modules[module]))


@pytest.mark.parametrize("section", ["commands", "python", "adapters", "prometheus", "entry points"])
def test_nothing_released_has_gone(section):
    pinned = json.loads(PINNED.read_bytes())[section]
    assert pinned and sorted(set(pinned) - set(surface()[section])) == []


def test_the_package_is_still_the_way_in():
    assert live_monitor.score is import_module("live_monitor.scoring").score
