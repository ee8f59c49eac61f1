"""Warnings about whatever, other than the systems, could make runs differ."""

from collections.abc import Iterator, Sequence

from live_monitor.comparison.records import Run
from live_monitor.result import Scored

# Decoders and resamplers disagree by less than this about one file's length.
_SAME_LENGTH_S = 0.25
_EXAMPLES = 3


def warnings(runs: Sequence[Run], paired: Sequence[Sequence[Scored]]) -> list[str]:
    """`paired` holds each run's items from the sources that all runs share."""
    found = list(_signatures(runs, paired))
    for run, scored in zip(runs[1:], paired[1:], strict=True):
        found += _other_material(runs[0].name, paired[0], run.name, scored)
    for run in runs:
        found += _own(run)
    return found


def _signatures(runs: Sequence[Run], paired: Sequence[Sequence[Scored]]) -> Iterator[str]:
    differing = []
    for field in dict.fromkeys(field for scored in paired for each in scored for field in each.signature):
        values = [",".join(sorted({each.signature.get(field, "unset") for each in scored})) for scored in paired]
        if len(set(values)) > 1:
            places = ", ".join(f"{value} in {run.name}" for run, value in zip(runs, values, strict=True))
            differing.append(f"{field} ({places})")
    if differing:
        yield (
            f"the signatures differ in {'; '.join(differing)}. "
            "A difference may come from these settings and not from the systems."
        )


def _other_material(baseline: str, first: Sequence[Scored], name: str, scored: Sequence[Scored]) -> Iterator[str]:
    theirs = {each.item.source_id: each.item for each in first}
    pairs = {each.item.source_id: (theirs[each.item.source_id], each.item) for each in scored}
    # A folder of finished translations may not know its sources' lengths.
    if ids := [
        source
        for source, (a, b) in pairs.items()
        if a.source_duration_s
        and b.source_duration_s
        and abs(a.source_duration_s - b.source_duration_s) > _SAME_LENGTH_S
    ]:
        yield (
            f"the sources' lengths differ between {baseline} and {name} for {_listed(ids)}. "
            "Check that both ran the same test set."
        )
    if ids := [
        source
        for source, (a, b) in pairs.items()
        if a.reference and b.reference and a.reference.split() != b.reference.split()
    ]:
        yield (
            f"the references differ between {baseline} and {name} for {_listed(ids)}. "
            "That moves both quality and latency."
        )


def _own(run: Run) -> Iterator[str]:
    if run.failed:
        yield (
            f"{run.name} failed {_listed(run.failed)}. An item with no output is left out of every run's latency, "
            "and is an empty translation for BLEU and chrF."
        )
    if run.missing:
        yield f"{run.name} lacks {_listed(run.missing)}. Only items that all runs have are compared."
    if run.untrusted:
        yield (
            f"in {run.name}, the instrument's own timing was not trusted for {_listed(run.untrusted)}. "
            "Those latencies are included and may be too high. Run them again on an idle machine."
        )


def _listed(ids: Sequence[str]) -> str:
    more = ", ..." if len(ids) > _EXAMPLES else ""
    return f"{len(ids)} {'item' if len(ids) == 1 else 'items'} ({', '.join(ids[:_EXAMPLES])}{more})"
