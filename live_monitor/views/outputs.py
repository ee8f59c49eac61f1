"""The table of several outputs and the sentence above it, for the terminal and the report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from live_monitor.catalogue import kind_of
from live_monitor.inputs.names import unique_ids
from live_monitor.metrics.headlines import BLEUS, P90_OF_TURNS, lag_of_outputs, of_turns, published_lag
from live_monitor.metrics.outputs import has_failed, slowest_first
from live_monitor.metrics.wording import lag_in_words, notably_missed, what_is_missed, why_late
from live_monitor.result import Result, Summary
from live_monitor.views.tables import Cell, Column, Table

Parts = Mapping[str, Result]
"""Each output as a result of its own, by name, in the order of the table."""

_HEADINGS = {"word_lag_p90_s": "at p90"}


def parts_of(result: Result) -> Parts:
    """Each output and each direction of a two-way call, the worst first. It is empty if there is only the usual one."""
    parts = {
        f"{output} {direction}".strip(): own
        for output, alone in (result.several or {"": result}).items()
        for direction, own in (alone.directions or {"": alone}).items()
    }
    return {} if "" in parts else {name: parts[name] for name in slowest_first(parts)}


def _are_directions(parts: Parts) -> bool:
    return any("between" in each.signature for each in next(iter(parts.values())).scored)


def sentence(parts: Parts) -> str:
    """What is wrong comes first. Only outputs whose lag can be believed are called slow or fast.

    No code stands where it could be read as a word, as `it` and `no` would.
    """
    lag = lag_of_outputs(parts)
    by_trouble = defaultdict(list)
    for name, result in parts.items():
        by_trouble[_trouble(result.summary, lag)].append(name)
    sound = {name: parts[name].summary for name in by_trouble.pop(None, [])}
    found = [f"{trouble}: {', '.join(names)}" for trouble, names in by_trouble.items()]
    if lags := {name: lag_in_words(summary[lag] or 0) for name, summary in sound.items()}:
        slowest, fastest = next(iter(lags)), next(reversed(lags))
        how_far = f"from {lags[fastest]} ({fastest}) to {lags[slowest]} ({slowest})"
        how_far = f"{lags[slowest]} ({', '.join(lags)})" if lags[slowest] == lags[fastest] else how_far
        found.append(f"{'Other listeners' if found else 'Listeners'} are {how_far} behind the speaker")
    kind = "Direction" if _are_directions(parts) else "Output"
    found += [f"{kind} {name} {missed}" for name, summary in sound.items() if (missed := what_is_missed(summary))]
    return ". ".join(found)


def reasons(parts: Parts) -> list[str]:
    """Why each is late, where its lag can be believed and the cause is clear."""
    return [
        f"{name} at {summary.word_lag_s:.1f} s: {why}"
        for name, summary in ((name, each.summary) for name, each in parts.items())
        if not _trouble(summary, "word_lag_s")
        and summary.diagnosis
        and summary.diagnosis.cause != "unclear"
        and (why := why_late(summary))
    ]


def _trouble(summary: Summary, lag: str) -> str | None:
    if has_failed(summary):
        return (
            "Failed in part" if sum(summary.failed_by_cause.values()) < summary.items and summary.scored else "Failed"
        )
    return "Doubtful" if summary.doubt else "No lag to compare" if summary[lag] is None else None


def table(parts: Parts, *, brief: bool = False) -> Table:
    """A column that no output has a figure for is left out. A `brief` table says only how late, and what arrived."""
    results = list(parts.values())
    wanted: tuple[str, ...] = ("word_lag_s", "word_lag_p90_s", "delivered_share", published_lag(results))
    if of_turns([item for each in results for item in each.items]) or _are_directions(parts):
        wanted = "word_lag_s", "delivered_share", *P90_OF_TURNS
    elif brief and all(each.summary.word_lag_s is not None or has_failed(each.summary) for each in results):
        wanted = wanted[:-1]
    optional = [name for name in results[0].summary.model_extra or () if not (brief or kind_of(name).baseline)]
    names = [name for name in (*wanted, *optional) if any(_figure(each, name) is not None for each in results)]
    has_bleu = not brief and any(_bleu(each) is not None for each in results)

    def row(name: str, result: Result) -> list[Cell]:
        summary = result.summary
        cells = {each: Cell(kind_of(each).show(_figure(result, each))) for each in names}
        if notably_missed(summary):
            cells["delivered_share"] = Cell(cells["delivered_share"].text, "yellow")
        bleu = [Cell(kind_of(BLEUS[0]).show(_bleu(result)))] * has_bleu
        title = Cell(name, "bold", "text" if result.is_by_text else "")
        return [title, *cells.values(), *bleu, _verdict(result)]

    columns = [
        Column("direction" if _are_directions(parts) else "output", squeezed="fold"),
        *(Column(_HEADINGS.get(name, kind_of(name).label), right=True, squeezed="never") for name in names),
        *[Column("BLEU", right=True, squeezed="never")] * has_bleu,
        Column("verdict"),
    ]
    is_mixed = len({each.scored[0].language for each in results}) > 1
    notes = ["Quality scores cannot be compared between languages."] * (is_mixed and bool(has_bleu or optional))
    notes += _why_missing(parts, wanted)
    notes += _of_turns(parts) if "turn_gap_s" in names else []
    return Table(columns, [("", [row(*each) for each in parts.items()])], notes=notes)


def _figure(result: Result, name: str) -> float | None:
    return getattr(result.summary, name, None)


def _why_missing(parts: Parts, wanted: Sequence[str]) -> list[str]:
    """Of an output that has not failed, and so is not told of otherwise."""
    sharing = defaultdict(list)
    for output, result in parts.items():
        told = [each for each in ("word_lag_s", "delivered_share", "turn_gap_s") if each in wanted]
        name = next((each for each in told if result.summary[each] is None), told[0])
        is_wanted = any(each.settings.word_lag for each in result.scored) and not has_failed(result.summary)
        if is_wanted and (reason := result.summary.not_measured.get(name)):
            sharing[kind_of(name).label, reason].append(output)
    return [f"{label} is not known for {', '.join(names)}: {why}." for (label, why), names in sharing.items()]


def _of_turns(parts: Parts) -> list[str]:
    """What the two figures mean, and the bad moments that their medians hide."""
    notes = ["Turn gap and turn end run from the end of a turn to the start and the end of its translation."]
    if any((each.summary.turn_gap_s or 0) < 0 for each in parts.values()):
        notes.append(f"Where the gap is below 0, {kind_of('turn_gap_s').below_zero}.")
    for name, result in parts.items():
        gap, end = (kind_of(each).show(result.summary[each]) for each in P90_OF_TURNS.values())
        if result.summary.turn_gap_s is not None:
            within = f"9 turns in 10 start within {gap}, and end within {end}"
            notes.append(f"In {name}, {result.summary.not_measured.get('turn_gap_p90_s') or within}.")
    return notes


def _bleu(result: Result) -> float | None:
    return result.summary["text_bleu" if result.is_by_text else "asr_bleu"]


def _verdict(result: Result) -> Cell:
    summary = result.summary
    if failed := sum(not item.complete for item in result.items):
        some = f" {failed} of {summary.items}" if failed < summary.items else ""
        return Cell(f"FAILED{some}", "bold red", next(iter(summary.failed_by_cause), ""))
    if summary.doubt:
        return Cell("DOUBTFUL", "bold yellow", next(iter(summary.doubtful_by_cause), "incomplete"))
    if not all(each.met for each in result.budgets):
        return Cell("budget BROKEN", "bold red")
    if any(item.instrument.untrusted for item in result.items):
        return Cell("timing NOT trusted", "yellow")
    return Cell("ok")


def apart(results: Sequence[Result], names: Sequence[str]) -> tuple[list[Result], list[str]]:
    """A result and a name for each output of these runs, the worst first. A report draws each as it does a run."""
    parts, labels = list[Result](), list[str]()
    for result, name in zip(results, names, strict=True):
        for at, (output, alone) in enumerate((parts_of(result) or {"": result}).items()):
            # What was not played is known only for the whole run, and is said once.
            parts.append(_by_source(alone, unplayed=0 if at else result.unplayed))
            labels.append(": ".join(filter(None, [name if len(results) > 1 else "", output])))
    by_label = dict(zip(unique_ids(labels), parts, strict=True))
    order = slowest_first(by_label)
    return [by_label[label] for label in order], order


def _by_source(result: Result, unplayed: int) -> Result:
    """Items with one id share a chart, and lead to each other."""
    ids = unique_ids([item.source_id for item in result.items])
    scored = [each.with_item(id=own) for each, own in zip(result.scored, ids, strict=True)]
    return result.with_scored(scored, unplayed=unplayed)
