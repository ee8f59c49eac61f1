"""Other people's metrics: an installed entry point, or `module:function`."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import SupportsFloat

from live_monitor.catalogue import KINDS
from live_monitor.errors import InputError
from live_monitor.inputs.entries import Annotations
from live_monitor.quality.sample import Metric, NotMeasured, Outcome, Sample, Score, attempt, described
from live_monitor.result import Summary

GROUP = "live_monitor.metrics"


class Custom(Metric):
    """Its name is the entry point's or the function's. Its code is not imported until it is checked or run."""

    def __init__(self, asked: str, built_in: Iterable[str]) -> None:
        installed = entry_points(group=GROUP)
        module, _, function = asked.partition(":")
        if asked in installed.names:
            self._entry = installed[asked]
        elif all(part.isidentifier() for part in (*module.split("."), function)) and not module.endswith(".py"):
            self._entry = EntryPoint(function, asked, GROUP)
        else:
            known = ", ".join([*built_in, *sorted(installed.names)])
            raise InputError(f"unknown metric {asked!r}. Use one of {known}, or module:function (without .py).")
        self.name = self._entry.name
        if not (self.name.isidentifier() and self.name[0].isalpha()):
            raise InputError(f"a metric cannot be called {self.name!r}. Use a letter, then letters, digits and _.")
        if self.name in KINDS or self.name in Summary.model_fields or hasattr(Summary, self.name):
            raise InputError(f"--metric {asked} would take the name {self.name}, which is in use. Rename it.")
        self._model: object = None

    def check(self, annotations: Sequence[Annotations]) -> None:
        self._load()

    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        function = self._load()
        return {self.name: attempt(lambda sample: _call(function, sample), samples)}

    def signature(self) -> dict[str, str]:
        package = self._entry.dist
        parts = [self._entry.value, package and package.version, self._model]
        return {f"metric-{self.name}": " ".join(str(part) for part in parts if part)}

    def _load(self) -> Callable[[Sample], object]:
        # The working directory comes first for this import alone, so that its files hide no package of ours.
        here = [] if self._entry.dist else [str(Path.cwd())]
        sys.path[:0] = here
        try:
            with contextlib.redirect_stdout(sys.stderr):
                function: Callable[[Sample], object] = self._entry.load()
        except (Exception, SystemExit) as error:
            raise InputError(
                f"could not load the metric {self._entry.value} ({described(error)}). "
                "Its module must be installed or in the working directory, and import without error."
            ) from error
        finally:
            for folder in here:
                sys.path.remove(folder)
                sys.path += [] if folder in sys.path else [folder]
        if not callable(function):
            raise InputError(f"the metric {self._entry.value} is no function. Name one that takes a sample.")
        self._model = getattr(function, "signature", None)
        return function


def _call(function: Callable[[Sample], object], sample: Sample) -> Score:
    try:
        # stdout may be carrying --json, and the item's lists are the result's own.
        with contextlib.redirect_stdout(sys.stderr):
            answer = function(replace(sample, item=sample.item.model_copy(deep=True)))
    except SystemExit as error:
        raise RuntimeError("it called exit") from error
    if answer is None:
        raise NotMeasured("the metric returned None")
    if isinstance(answer, Score):
        details = json.loads(json.dumps(answer.details, allow_nan=False))
        return Score(float(answer.value), details, answer.warning and str(answer.warning))
    if not isinstance(answer, SupportsFloat):
        raise TypeError(f"it returned a {type(answer).__name__}, not a number")
    return Score(float(answer))
