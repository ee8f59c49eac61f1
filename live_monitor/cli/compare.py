"""The compare command."""

import json
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.settings import OUTPUT
from live_monitor.views.text import print_line, printable

if TYPE_CHECKING:
    from live_monitor.comparison import Comparison, Ranking
    from live_monitor.opinion import Opinions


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
    form: Annotated[
        Form | None, _option("terminal (default), json, markdown or latex.", "--format", metavar="FORMAT")
    ] = None,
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
    """Say which run is faster and better, beyond noise.

    It also ranks many, and gates a release.
    """
    if as_json and form not in (None, "json"):
        raise InputError(f"--json and --format {form} ask for different things. Give one of them.")
    if (latency or quality) and not (rank or figure):
        raise InputError("--latency and --quality are for --rank and --figure. To choose a table's rows, give --show.")

    from rich.console import Console
    from rich.text import Text

    from live_monitor import api, opinion
    from live_monitor.comparison import Comparison
    from live_monitor.comparison.naming import check_pair, hidden_names
    from live_monitor.metrics.outputs import check_single, like_with_like
    from live_monitor.views.figure import check_figure, write_figure

    api.check_comparing(rank, fail_on_worse, regime or ())
    runs, sheets = o.runs_and_ratings(runs, ratings)
    arguments, shown = o.arguments(given), list(dict.fromkeys(show or ()))
    named = api.named_runs(runs, name, arguments, "--fail-on-worse" if fail_on_worse else None)
    check_pair(len(named))
    names = hidden_names(list(named)) if anonymise else list(named)
    if figure:
        check_figure(figure)
    # The runs are read here to show the progress, and since ratings need their recordings.
    with Console(stderr=True).status("Reading") as status, ExitStack() as recordings:
        named = dict(zip(names, named.values(), strict=True))
        reading, results = api.results_to_compare(named, arguments, recordings if sheets else None), []
        for at, each in enumerate(names, 1):
            status.update(Text(printable(f"Reading run {at} of {len(names)}: {each}")))
            results.append(next(reading))
        opinions = opinion.scores(results, names, sheets) if sheets else None
        status.update("Comparing")
        ranking: dict[str, Any] = {"regimes": regime or (), "latency": latency, "quality": quality} if rank else {}
        if figure:
            check_single(results, names, "a figure is of")
        asked: dict[str, Any] = {"show": shown, "fail_on_worse": fail_on_worse, "anonymise": anonymise, "rank": rank}
        by_output = like_with_like(results, names) or {"": results}
        found = {output: api.compare(own, names=names, **asked, **ranking) for output, own in by_output.items()}
    _print(found, opinions, "json" if as_json else form or "terminal", shown)
    if figure:
        write_figure(found[""], figure, latency, quality)
        print_line(f"Wrote {printable(str(figure))}.", sys.stderr)
    if any(isinstance(each, Comparison) and each.gate and each.gate.outcome != "passed" for each in found.values()):
        raise typer.Exit(1)


def _print(found: "dict[str, Comparison | Ranking]", opinions: "Opinions | None", form: Form, shown: list[str]) -> None:
    """`found` is by the name of each output, which is empty if the runs have only one."""
    from rich.console import Console

    from live_monitor.comparison import Ranking
    from live_monitor.views.comparisons import print_gate, print_warnings
    from live_monitor.views.tables import as_markdown

    texts = {output: _text(each, form, shown) for output, each in found.items()}
    if "" in texts:
        text = texts[""]
    elif form == "json":
        text = json.dumps({"outputs": {output: json.loads(each) for output, each in texts.items()}}, indent=2)
    else:
        title = {"terminal": "== {} ==", "markdown": "## {}", "latex": "% {}"}[form]
        plain = as_markdown if form == "markdown" else printable
        text = "\n\n".join(f"{title.format(plain(output))}\n\n{each}" for output, each in texts.items())
    print_line(_with_opinions(text, opinions, form) if opinions else text, sys.stdout)
    notices = Console(stderr=True)
    for output, each in found.items():
        print_warnings(each, notices, output and f"{output}: ")
    for output, each in found.items():
        if not isinstance(each, Ranking) and each.gate:
            print_gate(each.gate, notices, output and f"{output}: ")


def _text(found: "Comparison | Ranking", form: Form, shown: list[str]) -> str:
    from rich.console import Console

    from live_monitor.comparison import Ranking
    from live_monitor.views import comparisons as views
    from live_monitor.views.comparisons import latex, print_ranking, ranking_latex, ranking_markdown
    from live_monitor.views.terminal import captured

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
    return text


def _with_opinions(text: str, opinions: "Opinions", form: Form) -> str:
    from rich.console import Console

    from live_monitor.views.opinions import opinions_latex, opinions_markdown, print_opinions
    from live_monitor.views.terminal import captured

    if form == "json":
        return json.dumps(json.loads(text) | {"ratings": opinions.model_dump(mode="json")}, indent=2)
    if form == "terminal":
        return f"{text}\n\n{captured(Console(), partial(print_opinions, opinions))}"
    return f"{text}\n\n{(opinions_markdown if form == 'markdown' else opinions_latex)(opinions)}"
