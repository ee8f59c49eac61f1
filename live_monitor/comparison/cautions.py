"""Findings of whatever else could explain a difference: settings, other material, failures and bad timing."""

import json
from collections.abc import Iterator, Sequence

from live_monitor.comparison.records import Run
from live_monitor.errors import InputError
from live_monitor.findings import Finding, warning
from live_monitor.metrics.wording import troubles
from live_monitor.result import Result, Scored
from live_monitor.settings import WHISPER

# Decoders and resamplers disagree by less than this about one file's length.
SAME_LENGTH_S = 0.25
_EXAMPLES = 3


def cautions(runs: Sequence[Run], results: Sequence[Result], *, is_ranked: bool) -> list[Finding]:
    paired = [result.scored for result in results]
    found = list(_signatures(runs, paired))
    for run, scored in zip(runs[1:], paired[1:], strict=True):
        found += _other_material(runs[0].name, paired[0], run.name, scored)
    for run, result in zip(runs, results, strict=True):
        found += _own(run, result, is_ranked)
    return found


def check_recognisers(names: Sequence[str], results: Sequence[Result]) -> None:
    """Two recognisers hear other words in the same audio, which would pass for a difference between the systems."""
    used = [
        {name for each in result.scored for name in _apart(each.signature.get("asr", "none"))} - {"none"}
        for result in results
    ]
    heard = [(name, sorted(models)) for name, models in zip(names, used, strict=True) if models]
    for name, models in heard[1:]:
        if models != heard[0][1]:
            raise InputError(
                f"{heard[0][0]} was heard by {' and '.join(heard[0][1])}, and {name} by {' and '.join(models)}. "
                f"Give the runs' folders, and one recogniser for all, as in --asr {models[0]}. "
                f"To renew a saved result: live-monitor score RUN --asr {models[0]} --json > result.json"
            )
    linked = [(name, models) for name, each in zip(names, results, strict=True) if (models := _of_sources(each))]
    for name, models in linked[1:]:
        if set(models).isdisjoint(linked[0][1]):
            raise InputError(
                f"the source of {linked[0][0]} was heard by {' and '.join(linked[0][1])}, "
                f"and that of {name} by {' and '.join(models)}. "
                f"Give the runs' folders, and one recogniser for all, as in --asr {WHISPER}."
            )


def _of_sources(result: Result) -> list[str]:
    """The recognisers whose words were linked. A signature names one only where it is not the output's."""
    found = set[str]()
    for signature in (each.signature for each in result.scored):
        if "links" in signature and signature.get("source") != "text":
            own = set(_apart(signature.get("source-asr", "none")))
            found |= own.union(_apart(signature.get("asr", "none"))) if "none" in own else own
    return sorted(found - {"none"})


def _signatures(runs: Sequence[Run], paired: Sequence[Sequence[Scored]]) -> Iterator[Finding]:
    differing = {}
    for field in dict.fromkeys(field for scored in paired for each in scored for field in each.signature):
        values = [",".join(sorted({each.signature.get(field, "unset") for each in scored})) for scored in paired]
        # The field that names a model shows if it was used. Its commit can differ only between runs that state one.
        stated = [value for value in values if value != "unset"] if field.endswith("-rev") else values
        if len({frozenset(_apart(value)) for value in stated}) > 1:
            differing[field] = values
    if differing:
        names = [run.name for run in runs]
        yield warning("other_settings", runs=names, fields=list(differing), values=list(differing.values()))


def _apart(joined: str) -> Iterator[str]:
    """A saved result holds only its items' values joined, in their order and with "none" for "unset".

    A session is JSON, whose own commas join nothing.
    """
    while joined:
        try:
            end = json.JSONDecoder().raw_decode(joined)[1]
        except ValueError:
            end = 0
        rest, _, after = joined[end:].partition(",")
        value, joined = joined[:end] + rest, after
        yield "none" if value == "unset" else value


def _other_material(baseline: str, first: Sequence[Scored], name: str, scored: Sequence[Scored]) -> Iterator[Finding]:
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
        yield warning("other_sources", baseline=baseline, run=name, **_some(ids))
    if ids := [
        source
        for source, (a, b) in pairs.items()
        if a.reference and b.reference and a.reference.split() != b.reference.split()
    ]:
        yield warning("other_references", baseline=baseline, run=name, **_some(ids))


def _own(run: Run, result: Result, is_ranked: bool) -> Iterator[Finding]:
    why = {state: [line for own, line in troubles(result) if own == state] for state in ("failed", "doubtful")}
    if run.failed:
        yield warning("run_failed", run=run.name, reasons=why["failed"], **_some(run.failed))
    if run.doubtful:
        yield warning("run_doubtful", run=run.name, reasons=why["doubtful"], **_some(run.doubtful))
    if run.missing:
        yield warning("run_lacks", run=run.name, is_ranked=is_ranked, **_some(run.missing))
    if run.unplayed:
        yield warning("run_stopped", run=run.name, count=run.unplayed)
    if run.untrusted:
        yield warning("run_untrusted", run=run.name, **_some(run.untrusted))


def _some(ids: Sequence[str]) -> dict[str, object]:
    return {"count": len(ids), "examples": ids[:_EXAMPLES]}
