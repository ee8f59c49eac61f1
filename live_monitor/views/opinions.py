"""A listening test's scores as a table, for a terminal, Markdown, LaTeX and the report."""

from collections.abc import Iterator

from rich.console import Console

from live_monitor.languages import counted
from live_monitor.opinion.scoring import MIN_CHECKS, MIN_ITEMS, MIN_RATERS, Difference, Opinions, ScaleScores, Score
from live_monitor.views.tables import (
    Cell,
    Cells,
    Column,
    Table,
    as_latex,
    bullets,
    fits,
    for_terminal,
    in_latex,
    in_markdown,
)
from live_monitor.views.terminal import print_lines

_NONE = "n/a"


def print_opinions(opinions: Opinions, console: Console) -> None:
    found = table(opinions)
    print_lines(console, [found.title], "bold")
    if found.rows:
        console.print(for_terminal(found, stacked=not fits(found, console)))
        console.print()
    print_lines(console, found.notes)


def opinions_markdown(opinions: Opinions) -> str:
    found = table(opinions)
    return "\n\n".join([f"### {found.title}", *([in_markdown(found)] if found.rows else []), bullets(found.notes)])


def opinions_latex(opinions: Opinions) -> str:
    found = table(opinions)
    caption = [as_latex(each) for each in (f"{found.title}.", *found.notes)]
    # A table with no columns does not compile.
    return in_latex(found, caption, wide=True) if found.rows else " ".join(caption)


def table(opinions: Opinions) -> Table:
    """A row for each run, the hidden renditions, each run's difference from the first, and the raters' agreement."""
    scales = list(opinions.scales.values())
    raters = counted(sum(rater.left_out is None for rater in opinions.raters), "rater")
    if not scales:
        return Table([], [], "Listening test: no scores, since no rater counts", list(_about_raters(opinions)))
    first, *others = opinions.systems
    items = scales[0].scores[first].items
    rows: list[Cells] = [[name, *(_cell(scale.scores[name]) for scale in scales)] for name in opinions.systems]
    if scales[0].human:
        rows.append(["Human (hidden)", *(_cell(scale.human) for scale in scales)])
    for at, name in enumerate(others):
        rows.append([f"{name} vs {first}", *(_cell(scale.differences[at]) for scale in scales)])
    rows.append(["Agreement", *(_NONE if each.agreement is None else f"{each.agreement:z.2f}" for each in scales)])
    return Table(
        [Column(heading, squeezed="fold") for heading in ("System", *(scale.label for scale in scales))],
        [("", rows)],
        f"Listening test: mean opinion scores from 1 to 5, by {raters} on {counted(items, 'item')}",
        [*_findings(scales), *_about_runs(opinions, items), *_about_raters(opinions), _method(opinions)],
    )


def _cell(score: Score | None) -> Cell | str:
    if score is None:
        return _NONE
    form = "+z.2f" if isinstance(score, Difference) else ".2f"
    if score.low is None or score.high is None:
        return f"{score.value:{form}}"
    star = "*" if isinstance(score, Difference) and score.verdict != "noise" else ""
    if star and min(abs(score.low), abs(score.high)) < 0.005:  # to show that it leaves out zero
        form = "+.4f"
    return Cell(f"{score.value:{form}}{star}", aside=f"[{score.low:{form}}, {score.high:{form}}]")


def _findings(scales: list[ScaleScores]) -> Iterator[str]:
    for scale in scales:
        below: dict[str, list[str]] = {name: [] for name in scale.scores}
        for each in scale.differences:
            if each.verdict == "better":
                below[each.system].append(each.baseline)
            elif each.verdict == "worse":
                below[each.baseline].append(each.system)
        best_first = sorted(below, key=lambda name: -scale.scores[name].value)
        found = "; ".join(f"{name} is better than {', '.join(below[name])}" for name in best_first if below[name])
        if any(each.verdict != "unknown" for each in scale.differences):
            yield f"{scale.label}: {found or 'no clear difference'}."


def _about_runs(opinions: Opinions, items: int) -> Iterator[str]:
    for name, failed in opinions.failed.items():
        if failed:
            yield f"{name} failed {len(failed)} of the test's {counted(opinions.items, 'item')}, and scores 1 for each."
    for name, reason in opinions.not_rated.items():
        yield f"{name} has no score: {reason}."
    if (human := next(iter(opinions.scales.values())).human) and human.items < items:
        yield f"The human scores cover {counted(human.items, 'item')}."


def _about_raters(opinions: Opinions) -> Iterator[str]:
    for rater in opinions.raters:
        if rater.left_out:
            yield f"Rater {rater.name} is left out: {rater.left_out}."
        elif rater.items < opinions.played_items:
            yield f"Rater {rater.name} finished only {rater.items} of {opinions.played_items} items. Those count."
    if unchecked := sum(rater.check is None and not rater.left_out for rater in opinions.raters):
        yield f"{counted(unchecked, 'rater')} could not be checked, which takes {MIN_CHECKS} hidden human renditions."


def _method(opinions: Opinions) -> str:
    scale = next(iter(opinions.scales.values()))
    agreement = "Agreement is Krippendorff's alpha: 1 is perfect, and 0 is chance."
    if scale.scores[opinions.systems[0]].low is None:
        return f"Intervals need {MIN_RATERS} raters who finished, and {MIN_ITEMS} items. {agreement}"
    tests = len(scale.differences) * len(opinions.scales)
    widened = f" Those of differences are widened for {tests} comparisons, and * marks one that excludes zero."
    return f"Brackets are 95% intervals over raters and items.{widened if tests else ''} {agreement}"
