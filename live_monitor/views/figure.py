"""Quality against latency, as SVG or PDF for a paper."""

import io
import logging
import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from live_monitor.catalogue import kind_of
from live_monitor.comparison import Interval, Ranking
from live_monitor.comparison.naming import system_and_setting
from live_monitor.comparison.records import SideBySide
from live_monitor.errors import InputError
from live_monitor.metrics.headlines import axes as chosen_axes
from live_monitor.views.comparisons import label
from live_monitor.views.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_CREATOR = "live-monitor compare"
# With no date, the same runs give the same bytes.
_METADATA = {".svg": {"Creator": _CREATOR, "Date": None}, ".pdf": {"Creator": _CREATOR, "CreationDate": None}}
_SIZE_INCHES, _LEGEND_ROWS = (4.2, 3.1), 16
# Paul Tol's bright scheme, made for colour-blind readers. With seven marks, 42 systems differ in one or the other.
_COLOURS, _MARKERS, _GREY = ("#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377"), "osD^vP<", "#777777"
_FONT = "DejaVu Sans"  # Matplotlib brings it
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": _CREATOR,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0.08,
    "axes.ymargin": 0.08,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
}


def check_figure(path: Path) -> None:
    """Before the runs are scored, which can take long."""
    if path.suffix.lower() not in _METADATA:
        raise InputError(f"--figure cannot be {path}. Give a name that ends in .svg or .pdf.")
    if path.exists() and not (path.is_file() and _CREATOR.encode() in path.read_bytes()):
        raise InputError(f"{path} exists and is not a figure of `compare`. Give --figure another name, or remove it.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: there is no folder {path.parent} to write in. Make it first.")


def write_figure(found: SideBySide, path: Path, latency: str | None = None, quality: str | None = None) -> None:
    """A mark for each run with its 95% intervals, and a curve through the runs of one system."""
    having = {name: [at for at, each in enumerate(row.values) if each] for name, row in found.metrics.items()}
    x, y = (found.latency, found.quality) if isinstance(found, Ranking) else chosen_axes(having, latency, quality)
    if not (x and y):
        wanted = "quality, which needs references" if x else "latency"
        raise InputError(f"--figure has nothing to draw: no run has a figure of {wanted}.")

    from matplotlib import patheffects, style
    from matplotlib.text import Text

    suffix, file = path.suffix.lower(), io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # ours names the run, and the remedy
        figure = _drawn(found, x, y)
        for text in figure.findobj(Text):
            families, lacking = _families(text.get_text())
            text.set_fontfamily([_FONT, *families, "sans-serif"])
            if families and suffix == ".pdf":  # as outlines, since Matplotlib can embed only TrueType soundly
                text.set_path_effects([patheffects.Normal()])
            if lacking:
                log.warning(
                    f"No installed font has the letters {lacking} of {text.get_text()}, so they show as boxes in "
                    f"{path}. Install a font that has them, such as one of the Noto fonts, or give another --name."
                )
        figure.savefig(file, format=suffix[1:], bbox_inches="tight", metadata=_METADATA[suffix])
    path.write_bytes(file.getvalue())


def _drawn(found: SideBySide, x: str, y: str) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    systems: dict[str, dict[int, tuple[list[float], list[float]]]] = defaultdict(dict)
    for at, run in enumerate(found.runs):
        if (of_x := found.metrics[x].values[at]) and (of_y := found.metrics[y].values[at]):
            systems[system_and_setting(run.name)[0]][at] = _span(x, of_x), _span(y, of_y)
        else:
            log.warning("%s is not in the figure, since it has no %s.", run.name, kind_of(y if of_x else x).label)
    runs = [at for own in systems.values() for at in own]
    sound = {at for at in runs if found.contends(x, at) and found.contends(y, at)}

    figure = Figure(_SIZE_INCHES)
    axes = figure.add_subplot(xlabel=printable(label(x)), ylabel=printable(label(y)))
    keys = []
    for index, (name, own) in enumerate(systems.items()):
        colour = _COLOURS[index % len(_COLOURS)]
        look: dict[str, Any] = {"color": colour, "marker": _MARKERS[index % len(_MARKERS)], "markersize": 5.5}
        curve = sorted((across[1], up[1]) for at, (across, up) in own.items() if at in sound)
        if joined := len(curve) > 1:
            axes.plot(*zip(*curve, strict=True), color=colour, gid=f"curve-{index}")
        keys.append(Line2D([], [], ls="-" if joined else "", mfc=colour if curve else "white", label=name, **look))
        for at, (across, up) in own.items():
            axes.plot(across, [up[1]] * 3, [across[1]] * 3, up, color=colour, linewidth=0.7, alpha=0.5)
            axes.plot(across[1], up[1], mfc=colour if at in sound else "white", zorder=3, **look)
            if setting := system_and_setting(found.runs[at].name)[1]:
                axes.annotate(printable(setting), (across[1], up[1]), (4, -10), textcoords="offset points", size=7)
    if len(sound) < len(runs):
        keys.append(Line2D([], [], color=_GREY, marker="o", ls="", mfc="white", label="Hollow: incomplete"))
        keys.append(Line2D([], [], ls="", label="or doubtful items"))
    keys += [
        axes.axvline(kind_of(x).scale * each.limit, color=_GREY, ls="--", lw=0.8, label="Limit of a regime")
        for each in (found.regimes if isinstance(found, Ranking) else [])
        if each.limit is not None
    ][:1]
    names = [printable(str(key.get_label())) for key in keys]
    axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1.02, 1), ncols=1 + (len(keys) - 1) // _LEGEND_ROWS)
    return figure


def _span(name: str, interval: Interval) -> list[float]:
    """The low end, the value and the high end, in the unit that the label names, such as percent for a share."""
    ends = interval.low, interval.value, interval.high
    return [kind_of(name).scale * (interval.value if end is None else end) for end in ends]


def _families(text: str) -> tuple[list[str], str]:
    """The further fonts that the letters of a text need, and the letters that none has."""
    from matplotlib.font_manager import findfont

    families: list[str] = []
    lacking = _lacking(findfont(_FONT), (each for each in text if unicodedata.category(each) != "Cf"))
    if not lacking:
        return families, lacking
    # One font for all of a script, or its letters would not join. Some Han characters have a shape for each country.
    fonts, country = _installed(), " JP" if re.search("[\u3040-\u30ff]", text) else " SC"
    preferred = sorted(fonts, key=lambda name: ("Sans" not in name, not name.endswith(country), name))
    for family in sorted(preferred, key=lambda name: len(_lacking(fonts[name], lacking))):
        if lacking and (left := _lacking(fonts[family], lacking)) != lacking:
            families.append(family)
            lacking = left
    return families, lacking


def _lacking(path: str, letters: Iterable[str]) -> str:
    from matplotlib.font_manager import get_font

    font = get_font(path)
    return "".join(each for each in dict.fromkeys(letters) if not font.get_char_index(ord(each)))


def _installed() -> dict[str, str]:
    """Each family's regular face. Matplotlib's own list lacks the fonts installed since its first use."""
    from matplotlib.font_manager import FontPath, findSystemFonts, fontManager

    paths = set(findSystemFonts())
    for path in sorted(paths - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # it is damaged, or has only bitmaps
            fontManager.addfont(path)
    return {
        font.name: FontPath(font.fname, font.index)
        for font in fontManager.ttflist
        if font.fname in paths and font.style == "normal" and font.weight in (400, "normal")
        if "lastresort" not in font.name.lower().replace(" ", "")  # it has a box for every letter
    }
