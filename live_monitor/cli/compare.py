"""The compare command."""

import json
import logging
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.settings import OPENING, OUTPUT, flag_of, options_of
from live_monitor.views.text import print_line, printable

if TYPE_CHECKING:
    from rich.status import Status

    from live_monitor.comparison import Comparison, Ranking
    from live_monitor.opinion import Opinions
    from live_monitor.result import Result

log = logging.getLogger(__name__)

Form = Literal["terminal", "json", "markdown", "latex"]
_RANKING = "Ranking and figure"


def _option(help: str, *flags: str, metavar: str | None = None, section: str = OUTPUT) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, rich_help_panel=section)


@o.reading_runs
def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN RUN...",
            help="Whatever `score` reads, a result.json, or a folder of runs. The first is the baseline.",
        ),
    ],
    form: Annotated[Form | None, _option("How to print it (default: terminal).", "--format")] = None,
    as_json: o.Json = False,
    name: Annotated[
        list[str] | None, _option("What to call a run. Give one for each, in order.", metavar="TEXT")
    ] = None,
    show: Annotated[list[str] | None, _option("Print, and judge, only this metric. Repeats.", metavar="METRIC")] = None,
    fail_on_worse: Annotated[
        bool, _option("Exit 1 if a run is worse than the first, or if that cannot be told.", "--fail-on-worse")
    ] = False,
    anonymise: Annotated[bool, _option("Call the runs System A, System B and so on.", "--anonymise")] = False,
    ratings: o.Ratings = None,
    rank: Annotated[bool, _option("One table of all the runs, the best first.", "--rank", section=_RANKING)] = False,
    regime: Annotated[
        list[float] | None,
        _option("Rank the runs with a latency up to this apart. Repeats.", metavar="S", section=_RANKING),
    ] = None,
    latency: Annotated[
        str | None,
        _option("For regimes and the x axis (default: LAAL, or LongYAAL).", metavar="METRIC", section=_RANKING),
    ] = None,
    quality: Annotated[
        str | None, _option("For ranks and the y axis (default: BLEU).", metavar="METRIC", section=_RANKING)
    ] = None,
    figure: Annotated[
        Path | None,
        _option(
            "Draw quality against latency as .svg or .pdf. Runs named SYSTEM@SETTING are joined as a curve.",
            metavar="FILE",
            section=_RANKING,
        ),
    ] = None,
    **given: Any,
) -> None:
    """Say which run is faster and better, beyond noise. Also ranks many, and gates a release."""
    if as_json and form not in (None, "json"):
        raise InputError(f"--json and --format {form} ask for different things. Give one of them.")
    if rank and fail_on_worse:
        raise InputError("--fail-on-worse needs a baseline, and --rank has none. Give one of them.")
    if regime and not rank:
        raise InputError("--regime is for a ranking. Add --rank.")
    if (latency or quality) and not (rank or figure):
        raise InputError("--latency and --quality are for --rank and --figure. To choose a table's rows, give --show.")

    from rich.console import Console

    from live_monitor import comparison, opinion
    from live_monitor.comparison.naming import check_pair, checked_names, hidden_names
    from live_monitor.comparison.ranking import checked_limits
    from live_monitor.comparison.selection import check_known
    from live_monitor.views.tradeoff_figure import check_figure, write_figure

    runs, sheets = o.runs_and_ratings(runs, ratings)
    runs = o.each_run(runs, given, "--fail-on-worse" if fail_on_worse else "--name" if name else None)
    check_pair(len(runs))
    names = checked_names(runs, name)
    names = hidden_names(names) if anonymise else names
    limits, shown = checked_limits(regime or ()), list(dict.fromkeys(show or ()))
    if figure:
        check_figure(figure)
    found: Comparison | Ranking
    with Console(stderr=True).status("Reading") as status, ExitStack() as recordings:
        results = _results(runs, names, o.arguments(given), status, recordings if sheets else None)
        opinions = opinion.scores(results, names, sheets) if sheets else None
        results = comparison.anonymised(results) if anonymise else results
        status.update("Comparing")
        if rank:
            found = comparison.rank(results, names, latency=latency, quality=quality, regimes=limits, shown=shown)
        else:
            found = comparison.compare(results, names)
    check_known("--show", shown, found.metrics)
    gate = comparison.gate(found, shown) if fail_on_worse and isinstance(found, comparison.Comparison) else None
    found = found.model_copy(update={"gate": gate}) if gate else found
    _print(found, opinions, "json" if as_json else form or "terminal", shown)
    if figure:
        write_figure(found, figure, latency, quality)
        print_line(f"Wrote {printable(str(figure))}.", sys.stderr)
    if gate and gate.outcome != "passed":
        raise typer.Exit(1)


def _results(
    paths: list[Path], names: list[str], arguments: dict[str, Any], status: "Status", kept_open: ExitStack | None
) -> "list[Result]":
    from rich.text import Text

    from live_monitor import api
    from live_monitor.comparison import without_words
    from live_monitor.running.saved import read_result, saved_result

    files = [saved_result(path) for path in paths]
    if kept_open and any(files):
        raise InputError("ratings are matched to the runs' recordings, and a saved result has none. Give the folders.")
    if arguments and any(files):
        options = options_of(OPENING)
        flags = ", ".join(flag_of(options[key]) for key in arguments)
        if all(files):
            raise InputError(
                f"{flags} cannot apply to saved results, which are not scored again. "
                "Give the folders with the recordings, or no such option."
            )
        kept = ", ".join(name for name, file in zip(names, files, strict=True) if file)
        log.warning("%s cannot apply to %s: a saved result keeps the settings that it was scored with.", flags, kept)
    results = []
    for at, (path, name, file) in enumerate(zip(paths, names, files, strict=True), 1):
        status.update(Text(printable(f"{'Reading' if file else 'Scoring'} run {at} of {len(paths)}: {name}")))
        if kept_open:
            result = kept_open.enter_context(api.opened(path, **arguments))
        else:
            result = read_result(file, name) if file else api.score(path, **arguments)
        results.append(without_words(result))
    return results


def _print(found: "Comparison | Ranking", opinions: "Opinions | None", form: Form, shown: list[str]) -> None:
    from rich.console import Console

    from live_monitor.comparison import Ranking
    from live_monitor.views import comparison_tables as views
    from live_monitor.views.latex_table import latex, ranking_latex
    from live_monitor.views.ranking_table import print_ranking, ranking_markdown
    from live_monitor.views.terminal.console import captured

    if isinstance(found, Ranking):
        writers = {"json": Ranking.to_json, "markdown": ranking_markdown, "latex": ranking_latex}
        text = writers[form](found) if form in writers else captured(Console(), partial(print_ranking, found))
    elif form == "json":
        text = found.model_copy(
            update={"metrics": {key: found.metrics[key] for key in shown or found.metrics}}
        ).to_json()
    elif form == "terminal":
        text = captured(Console(), partial(views.print_comparison, found, shown=shown))
    else:
        text = (views.markdown if form == "markdown" else latex)(found, shown)
    print_line(_with_opinions(text, opinions, form) if opinions else text, sys.stdout)
    notices = Console(stderr=True)
    views.print_warnings(found, notices)
    if not isinstance(found, Ranking) and found.gate:
        views.print_gate(found.gate, notices)


def _with_opinions(text: str, opinions: "Opinions", form: Form) -> str:
    from rich.console import Console

    from live_monitor.views.opinions import opinions_latex, opinions_markdown, print_opinions
    from live_monitor.views.terminal.console import captured

    if form == "json":
        return json.dumps(json.loads(text) | {"ratings": opinions.model_dump(mode="json")}, indent=2)
    if form == "terminal":
        return f"{text}\n\n{captured(Console(), partial(print_opinions, opinions))}"
    return f"{text}\n\n{(opinions_markdown if form == 'markdown' else opinions_latex)(opinions)}"
