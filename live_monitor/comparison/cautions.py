"""Warnings of whatever else could explain a difference: settings, other material, failures and bad timing."""

from collections.abc import Iterator, Sequence

from live_monitor.comparison.records import Run
from live_monitor.languages import counted
from live_monitor.metrics.wording import troubles
from live_monitor.result import Result, Scored

# Decoders and resamplers disagree by less than this about one file's length.
SAME_LENGTH_S = 0.25
_EXAMPLES = 3


def cautions(runs: Sequence[Run], results: Sequence[Result], of_missing: str) -> list[str]:
    """`of_missing` is a sentence on what is done about the items that a run lacks."""
    paired = [result.scored for result in results]
    found = list(_signatures(runs, paired))
    for run, scored in zip(runs[1:], paired[1:], strict=True):
        found += _other_material(runs[0].name, paired[0], run.name, scored)
    for run, result in zip(runs, results, strict=True):
        found += _own(run, result, of_missing)
    return found


def _signatures(runs: Sequence[Run], paired: Sequence[Sequence[Scored]]) -> Iterator[str]:
    differing = []
    for field in dict.fromkeys(field for scored in paired for each in scored for field in each.signature):
        values = [",".join(sorted({each.signature.get(field, "unset") for each in scored})) for scored in paired]
        # The field that names a model shows if it was used. Its commit can differ only between runs that state one.
        stated = [value for value in values if value != "unset"] if field.endswith("-rev") else values
        # A saved result holds only the joined values, in the order of its items and with "none" for "unset".
        if len({frozenset(value.replace("unset", "none").split(",")) for value in stated}) > 1:
            places = ", ".join(f"{value} in {run.name}" for run, value in zip(runs, values, strict=True))
            differing.append(f"{field} ({places})")
    if differing:
        yield (
            f"the signatures differ in {'; '.join(differing)}. "
            "A difference may come from these settings and not from the systems."
        )


def _other_material(baseline: str, first: Sequence[Scored], name: str, scored: Sequence[Scored]) -> Iterator[str]:
    theirs = {each.item.source_id: each.item for each in first}
    own = {each.item.source_id: each.item for each in scored}
    pairs = {source: (theirs[source], item) for source, item in own.items() if source in theirs}
    # A folder of finished translations may not know its sources' lengths.
    if ids := [
        source
        for source, (a, b) in pairs.items()
        if a.source_duration_s
        and b.source_duration_s
        and abs(a.source_duration_s - b.source_duration_s) > SAME_LENGTH_S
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


def _own(run: Run, result: Result, of_missing: str) -> Iterator[str]:
    why = {state: " ".join(line for own, line in troubles(result) if own == state) for state in ("failed", "doubtful")}
    if run.failed:
        yield (
            f"{run.name} failed {_listed(run.failed)}. A failed item has no latency, "
            f"and is an empty translation for BLEU and chrF. {why['failed']}"
        )
    if run.doubtful:
        yield f"{run.name} has doubtful figures for {_listed(run.doubtful)}. {why['doubtful']}"
    if run.missing:
        yield f"{run.name} lacks {_listed(run.missing)}. {of_missing}"
    if run.unplayed:
        yield f"{run.name} was stopped with {counted(run.unplayed, 'item')} still to play."
    if run.untrusted:
        yield (
            f"in {run.name}, the instrument's own timing was not trusted for {_listed(run.untrusted)}. "
            "Those latencies are included and may be too high. Run them again on an idle machine."
        )


def _listed(ids: Sequence[str]) -> str:
    more = ", ..." if len(ids) > _EXAMPLES else ""
    return f"{counted(len(ids), 'item')} ({', '.join(ids[:_EXAMPLES])}{more})"
