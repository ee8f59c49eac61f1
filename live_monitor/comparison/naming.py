"""What to call each run in a table."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import islice, product
from pathlib import Path
from string import ascii_uppercase

from live_monitor.errors import InputError
from live_monitor.result import shown_path

SETTING_MARK = "@"


def run_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """For each path, as little of its end as tells it from the others. A path given twice is numbered.

    A result.json is called after its folder.
    """
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link keeps the name it was given
    whole = [shown_path(path.parent if path.name == "result.json" else path) for path in whole]
    seen: Counter[str] = Counter()
    names = []
    for path in whole:
        depth = 1
        while any(other != path and other.parts[-depth:] == path.parts[-depth:] for other in whole):
            depth += 1
        base = name = os.fsencode(Path(*path.parts[-depth:])).decode(errors="replace")
        while name in seen:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        names.append(name)
    return names


def anonymous_names(count: int) -> list[str]:
    """From "System A" to "System Z", then "System AA" and on, as a spreadsheet names its columns."""
    letters = (each for length in range(1, count + 1) for each in product(ascii_uppercase, repeat=length))
    return [f"System {''.join(each)}" for each in islice(letters, count)]


def system_and_setting(name: str) -> tuple[str, str]:
    """`wait-k@3` and `wait-k@5` are runs of one system. Any other name is a system of its own, with no setting."""
    system, _, setting = name.rpartition(SETTING_MARK)
    return (system, setting) if system and setting else (name, "")


def hidden_names(names: Sequence[str]) -> list[str]:
    """A letter for each system, in the order given. The runs of one system are numbered."""
    systems = [system_and_setting(name)[0] for name in names]
    runs = Counter(systems)
    letters = dict(zip(runs, anonymous_names(len(runs)), strict=True))
    return [
        letters[system] + (f"{SETTING_MARK}{systems[: at + 1].count(system)}" if runs[system] > 1 else "")
        for at, system in enumerate(systems)
    ]


def check_pair(runs: int) -> None:
    if runs < 2:
        raise InputError("a comparison needs two runs or more. Give the baseline first, then the others.")


def check_names(names: Sequence[str], runs: int) -> None:
    if not len(set(names)) == len(names) == runs:
        raise InputError(f"{runs} runs need {runs} different names. Give one --name for each, in order.")
