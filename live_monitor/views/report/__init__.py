"""Runs as one HTML page that works offline. It may replace an earlier report, and nothing else. See docs/report.md."""

import base64
import hashlib
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from live_monitor import opinion
from live_monitor.comparison import Comparison, compare
from live_monitor.comparison.anonymity import anonymised_with_texts
from live_monitor.comparison.naming import hidden_names
from live_monitor.errors import InputError
from live_monitor.host.files import write_whole
from live_monitor.languages import counted
from live_monitor.metrics.headlines import headline_metrics, lag_of_runs
from live_monitor.result import Result
from live_monitor.views import outputs
from live_monitor.views.opinions import table as opinion_table
from live_monitor.views.report import charts, opening, overview, questions
from live_monitor.views.report.breakdown import breakdowns
from live_monitor.views.report.clips import clips_within
from live_monitor.views.report.items import page_data
from live_monitor.views.report.svg import RUN_COLOURS
from live_monitor.wording import in_words

# The alerts that open the page say these already.
_TOLD_FIRST = ("run_failed", "run_doubtful", "run_stopped", "run_untrusted")
OPENING = '<!doctype html>\n<html lang="en" data-generator="live-monitor report">\n'


def check_output(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give -o the name of a file, such as {path / 'report.html'}.")
        if path.suffix.lower() not in ("", ".html", ".htm"):
            raise InputError(
                f"a report is an HTML page, and cannot be {path.name}. Give -o {path.with_suffix('.html')}. "
                "For a figure as PDF or SVG, use: live-monitor compare RUN... --figure FILE.pdf"
            )
        if path.exists() and not _is_report(path):
            raise InputError(f"{path} exists and is not a live-monitor report. Give -o another name, or remove it.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except OSError as error:
        raise _unwritable(path, error) from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a folder that can be written to. Give -o another name.")


def write_output(path: Path, page: str) -> None:
    """All of the page or none of it."""
    check_output(path)  # again, since scoring can take a long time
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, page)
    except OSError as error:
        raise _unwritable(path, error) from error


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror}. Give -o another name.")


_SCRIPTS = "dom.js", "player.js", "lanes.js", "timeline.js", "item.js", "table.js", "plot.js", "main.js"
_STYLES = "page.css", "items.css", "timeline.css"


def render(
    results: Sequence[Result],
    names: Sequence[str],
    audio_mb: float,
    *,
    anonymise: bool = False,
    ratings: Sequence[Path] = (),
) -> str:
    """The first run is the baseline. Each item's recording must still be there, if it has one.

    With `anonymise`, the runs are System A, System B and so on, in order. `ratings` are a listening test's files.
    """
    shown = hidden_names(names) if anonymise else names
    opinions = opinion_table(opinion.scores(results, shown, ratings)) if ratings else None
    runs, has_outputs = len(results), any(map(outputs.parts_of, results))
    if has_outputs:
        results, shown = outputs.apart(results, shown)
    results, names = anonymised_with_texts(results, names) if anonymise else results, shown
    parts = dict(zip(names, results, strict=True)) if has_outputs else {}
    clips = clips_within(results, round(audio_mb * 1e6))
    notices = opening.notices(results)
    comparison, warnings = (None, []) if parts else _compared(results, names)
    figures = overview.figures(results)
    lag, brief = lag_of_runs(results), outputs.table(parts, brief=True) if parts else None
    delivery, small_charts = charts.charts(results)
    answered = () if parts else (lag, "delivered_share")
    script = '"use strict";\n' + _assets(_SCRIPTS)
    template = _templates().get_template("page.html")
    return OPENING + template.render(
        version=version("live-monitor"),
        names=tuple(names),
        several=len(names) > 1,
        results=results,
        anonymised=anonymise,
        alerts=opening.alerts(results),
        answer=opening.answer(results, names, comparison, runs_with_outputs=runs if parts else 0),
        outputs=brief,
        of_quality=[note for note in outputs.table(parts).notes if note not in brief.notes] if brief else [],
        worst=[each.items[overview.worst_first([each])[0][1]].id for each in parts.values()],
        lag=figures[lag],
        lag_p90=figures["word_lag_p90_s"],
        chance=questions.chance(comparison) if comparison else None,
        missed=questions.missed(results),
        breakdowns=breakdowns(results),
        headlines=[figures[name] for name in headline_metrics(results) if name not in answered],
        figures=figures.values(),
        comparison=comparison,
        opinions=opinions,
        statements=overview.statements(comparison, results) if comparison else [],
        warnings=warnings,
        notices=list(notices.values()),
        delivery=delivery,
        charts=small_charts,
        talks=charts.talks(results),
        all_talks=len(charts.talk_ids(results)),
        audio_mb=audio_mb,
        embedded=len(clips),
        recorded=sum(scored.recording is not None for result in results for scored in result.scored),
        data=page_data(results, names, clips, notices) | {"noun": "Output" if parts else "Run"},
        style=Markup(_assets(_STYLES)),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def _compared(results: Sequence[Result], names: Sequence[str]) -> tuple[Comparison | None, list[str]]:
    """Runs on different test sets can share a page, though they cannot be compared."""
    if len(results) == 1:
        return None, []
    try:
        comparison = compare(results, names)
    except InputError as error:
        return None, [f"the runs were not compared, since {error}"]
    return comparison, [in_words(each) for each in comparison.findings if each.code not in _TOLD_FIRST]


def _address(**view: str) -> str:
    """A link that changes these parts of the view. A browser reads a lone surrogate in it as U+FFFD."""
    whole = {key: value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for key, value in view.items()}
    return f"#{urlencode(whole)}"


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("live_monitor.views.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["counted"] = counted
    environment.filters["with_units"] = lambda text: re.sub(r"(?<=\d) s\b", "\N{NO-BREAK SPACE}s", text)
    environment.globals |= {"run_colours": RUN_COLOURS, "address": _address}
    return environment


def _assets(names: Sequence[str]) -> str:
    folder = files("live_monitor.views.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
