"""What every optional metric has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from live_monitor.corpora.entries import Annotations
from live_monitor.errors import InputError, LiveMonitorError
from live_monitor.quality.sample import Outcome, Sample


class Metric(ABC):
    """Making one loads no model."""

    name: str

    @abstractmethod
    def check(self, annotations: Sequence[Annotations]) -> None:
        """Raise if a reference, a package or the model is missing."""

    @abstractmethod
    def measure(self, samples: Sequence[Sample]) -> dict[str, list[Outcome]]:
        """An outcome for each sample, under `name` and under the name of each baseline. All share a language."""

    @abstractmethod
    def signature(self) -> dict[str, str]:
        """What is behind the scores of the last `measure`."""


def require_all(
    annotations: Sequence[Annotations], has: Callable[[Annotations], object], needs: str, remedy: str
) -> None:
    if lacking := [index for index, each in enumerate(annotations, 1) if not has(each)]:
        which = "none was given" if len(lacking) == len(annotations) else f"item {lacking[0]} has none"
        raise InputError(f"{needs}, and {which}. {remedy}")


def described(error: BaseException) -> str:
    """One line. Our own errors explain themselves; others need their type."""
    line = str(error).strip().partition("\n")[0].rstrip(".")
    return line if isinstance(error, LiveMonitorError) else f"{type(error).__name__}: {line}".removesuffix(": ")
