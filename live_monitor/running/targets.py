"""Plan a run into several target languages. The source is played once for each, as an output of its own."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import names
from live_monitor.inputs.annotations import for_language
from live_monitor.languages import language_of
from live_monitor.running.planning import Plan, plan
from live_monitor.running.streams.addresses import is_broadcast, public_name
from live_monitor.settings import MOST_ITEMS, Arguments, References, RunSettings, langs_of, layered


def plan_targets(system: str | os.PathLike[str], source: str | os.PathLike[str] | None, arguments: Arguments) -> Plan:
    """As `plan`, which it is for one language. Each language is checked as a run of its own would be."""
    for address in (os.fspath(each) for each in (None if arguments.get("adapter") else system, source) if each):
        if is_broadcast(address):
            raise InputError(
                f"{public_name(address)} is a live stream, which is only listened to. "
                "Give the floor's URL, and then --heard LANG=URL for each output."
            )
    if len(codes := langs_of(arguments)) < 2:
        return plan(system, source, arguments)
    if layered(RunSettings, arguments).is_load_test:
        raise InputError("a load test is of one language. Give --lang one.")
    if source is not None and Path(source).exists() and not (Path(source).is_file() or Path(source).is_dir()):
        raise InputError(f"{source} can be read only once, and is played for each language. Save it as a file.")
    given, several = layered(References, arguments), len(set(map(language_of, codes))) > 1
    plans = {
        code: plan(system, source, {**arguments, **vars(for_language(given, code, several=several)), "lang": code})
        for code in codes
    }
    first = plans[codes[0]]
    if first.microphone is not None:
        raise InputError("a microphone cannot be played again for each language. Give --lang one.")
    _check_references(plans, source)

    items = [replace(item, output_name=code) for code, each in plans.items() for item in each.items]
    if len(items) > MOST_ITEMS:
        raise InputError(f"{len(items):,} calls are more than a run can hold ({MOST_ITEMS:,}). Use --limit.")
    ids = names.unique_ids([f"{item.id}-{item.output_name}" for item in items])
    named = zip(items, ids, names.folder_names(ids), strict=True)
    items = [replace(item, id=unique, folder_name=folder_name) for item, unique, folder_name in named]
    # Each source goes into every language before the next does, in the order in which `score` finds them.
    return replace(first, items=sorted(items, key=lambda item: (item.index, Path(item.folder_name))), targets=plans)


def _check_references(plans: Mapping[str, Plan], source: object) -> None:
    """A test set that does not say what language its references are in gives the same ones for each."""
    for (code, one), (other_code, other) in combinations(plans.items(), 2):
        for field in ("reference", "reference_audio") if one.settings.language != other.settings.language else ():
            own, theirs = ({item.id: getattr(item.annotations, field) for item in each.items} for each in (one, other))
            if any(own.values()) and own == theirs:
                remedy = "--ref-audio audio.{lang}"
                if field == "reference":
                    remedy = f"it the columns reference_{code} and reference_{other_code}, or --ref-file refs.{{lang}}"
                raise InputError(
                    f"{source} has the same {field.replace('_', ' ')} for {code} and {other_code}, "
                    f"which can be right for only one. Give {remedy}."
                )
