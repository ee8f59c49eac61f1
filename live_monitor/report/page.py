"""Put the page together: one HTML document that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

import jinja2
from markupsafe import Markup

from live_monitor.comparison import Comparison, compare
from live_monitor.errors import InputError
from live_monitor.report import charts, overview
from live_monitor.report.audio import clips_within
from live_monitor.report.items import page_data
from live_monitor.report.output import OPENING
from live_monitor.report.selection import headline_metrics
from live_monitor.report.svg import RUN_COLOURS
from live_monitor.result import Result
from live_monitor.wording import counted

_SCRIPTS = "dom.js", "player.js", "lanes.js", "timeline.js", "item.js", "table.js", "main.js"
_STYLES = "page.css", "timeline.css"


def render(results: Sequence[Result], names: Sequence[str], audio_mb: float) -> str:
    """The first run is the baseline. Each item's recording must still be there, if it has one."""
    clips = clips_within(results, round(audio_mb * 1e6))
    comparison, warnings = _compared(results, names)
    figures = overview.figures(results)
    script = '"use strict";\n' + _assets(_SCRIPTS)
    template = _templates().get_template("page.html")
    return OPENING + template.render(
        version=version("live-monitor"),
        names=tuple(names),
        results=results,
        troubles=[overview.troubles(result) for result in results],
        headlines=[figures[name] for name in headline_metrics(results)],
        figures=figures.values(),
        comparison=comparison,
        statements=overview.statements(comparison, results) if comparison else [],
        warnings=warnings,
        notices=overview.notices(results),
        sections=charts.charts(results),
        talks=len(charts.talk_ids(results)),
        most_talks=charts.MOST_TALKS,
        audio_mb=audio_mb,
        embedded=len(clips),
        recorded=sum(scored.recording is not None for result in results for scored in result.scored),
        data=page_data(results, names, clips),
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
    return comparison, comparison.warnings


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("live_monitor.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    environment.filters["counted"] = counted
    environment.globals["run_colours"] = RUN_COLOURS
    return environment


def _assets(names: Sequence[str]) -> str:
    folder = files("live_monitor.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
