"""The LaTeX table and the figure."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import pytest
from markdown_it import MarkdownIt

from live_monitor.comparison import compare, rank
from live_monitor.errors import InputError
from live_monitor.views.comparisons import latex, ranking_latex, ranking_markdown
from live_monitor.views.figure import check_figure, write_figure
from testkit.results import linked, result_of
from tests.comparison.runs import TEXT, steady
from tests.comparison.test_compare import AWKWARD

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def runs():
    return [
        steady(2.005, reference=TEXT),
        steady(1.005, 10, "some words that were sung", TEXT),
        steady(0.505, reference=TEXT, odd=[8, 9]),
    ]


@pytest.fixture(scope="module")
def three(runs):
    return compare(runs, ["base", "a_b & 5%", "fails"])


def test_the_best_sound_figure_is_in_bold_and_the_caption_says_what_each_covers(three):
    table = latex(three, ["laal_s", "asr_bleu"])
    assert r"base & $2.05$ & $\mathbf{100.0}$ \\" in table
    assert r"a\_b \& 5\% & $\mathbf{1.05}$\rlap{$^{*}$} & $66.9$\rlap{$^{*}$} \\" in table
    assert r"fails & {\scriptsize (8)}~$0.54$ & $77.9$" in table
    assert "Results on 10 items." in table and "number is in brackets. fails failed 2 of its 10 items" in table


def test_a_figure_over_fewer_items_is_not_the_best_and_equal_ones_both_are():
    table = latex(compare([steady(2.005), steady(2.005), steady(1, 5)], "abc"))
    assert table.count(r"\mathbf") == table.count(r"\mathbf{2.05}") == 2
    assert "Results on 10 items that at least two systems were given." in table and "c lacks 5 items" in table


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler")
def test_both_tables_compile_with_names_as_text(runs, tmp_path):
    names = ["*a", AWKWARD, "[c]"]
    tables = latex(compare(runs, names), ["laal_s"]) + ranking_latex(rank(runs, names, regimes=[2]))
    start = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n"
    (tmp_path / "a.tex").write_text(start + tables + "\\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "a.pdf", "-"], cwd=tmp_path, text=True)
    assert text.count("*c* <i>&amp; \\input{x} 5% $y$ #1") == 2 and "LAAL up to 2 s" in text


def test_a_ranking_in_markdown_keeps_names_as_text(runs):
    tokens = MarkdownIt().enable("table").parse(ranking_markdown(rank(runs, ["1. a", AWKWARD, "c"])))
    assert [token.type for token in tokens].count("tr_open") == 5
    assert {child.type for token in tokens for child in token.children or ()} == {"text"}


def test_the_runs_of_one_system_are_joined_in_order_of_latency(command, save, tmp_path):
    lags_s = {"k@9": 3, "k@3": 1, "_$x$<b>": 2.5, "k@5": 2}
    runs = {name: steady(lag_s, 2, reference=TEXT) for name, lag_s in lags_s.items()}
    names = [word for name in [*runs, "k@1"] for word in ("--name", name)]
    paths = save({str(at): run for at, run in enumerate([*runs.values(), steady(0.5, 2, reference=TEXT, odd=[0])])})
    command(*paths, *names, "--figure", "f.svg", "--latency", "yaal_s", "--quality", "asr_chrf")
    drawn = ElementTree.parse(tmp_path / "f.svg")
    texts = {each.text for each in drawn.iter(f"{SVG}text")}
    assert {"YAAL (s)", "ASR-chrF", "k", "_$x$<b>", "9", "Hollow: incomplete"} <= texts
    curve = drawn.find(f".//{SVG}g[@id='curve-0']/{SVG}path")
    across = [float(x) for x in re.findall(r"[ML] (\S+)", curve.get("d"))]
    first, second, third = across
    assert second - first == pytest.approx(third - second, abs=0.02) and first < second


@pytest.mark.parametrize(("name", "start"), [("f.pdf", b"%PDF"), ("f.SVG", b"<?xml")])
def test_a_figure_replaces_only_an_earlier_figure(three, tmp_path, name, start):
    write_figure(three, path := tmp_path / name)
    assert path.read_bytes().startswith(start) and b"/Type3" not in path.read_bytes()
    check_figure(path)
    path.write_bytes(start + b" someone's paper")
    with pytest.raises(InputError, match="is not a figure"):
        check_figure(path)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_five_headlines_fit_the_page_of_a_plain_article(tmp_path):
    figures = {"metrics": {"end_offset_s": 2, "asr_bleu": 90.7, "asr_chrf": 96.6}}
    run = result_of([linked("a", [2.5] * 4, **figures)])
    table = latex(compare([run, run], ["mine@fast", "mine@careful"]), ["word_lag_s", "laal_s", *figures["metrics"]])
    start = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n"
    (tmp_path / "a.tex").write_text(start + table + "\\end{document}")
    assert b"Overfull" not in subprocess.check_output(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path)


def test_the_command_names_the_figure_that_it_wrote(command, save):
    _, out, err = command(*save({name: steady(1, 2, reference=TEXT) for name in "ab"}), "--figure", "f.svg", "--json")
    assert err.endswith("Wrote f.svg.\n") and "Wrote" not in out


def test_the_network_s_times_are_in_milliseconds(command, save):
    paths = save({name: steady(1, 6, metrics={"round_trip_s": s}) for name, s in (("a", 0.0002), ("b", 0.0014))})
    out = " ".join(command(*paths, "--show", "round_trip_s")[1].split())
    assert "Round trip (ms) 0.2 1.4 +1.2 [+1.2, +1.2]" in out and "in Round trip by 1.2 ms." in out


@pytest.mark.skipif(not (shutil.which("fc-list") and shutil.which("pdffonts")), reason="needs Fontconfig and Poppler")
@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("zh-cn", "同声传译"),
        ("ja", "同時つうやく"),
        ("ko", "동시통역"),
        ("ar", "ترجمة"),
        ("hi", "हिन्दी"),
        ("th", "ล่ามไทย"),
    ],
)
def test_a_name_in_any_script_is_drawn_in_a_sound_pdf(runs, tmp_path, caplog, language, name):
    if not subprocess.check_output(["fc-list", f":lang={language}"]):
        pytest.skip("needs a font for it")
    write_figure(compare(runs[:2], ["Łódź $1 $2", name]), path := tmp_path / "f.pdf")
    fonts = subprocess.run(["pdffonts", path], capture_output=True, text=True, check=True)
    assert not caplog.text and not fonts.stderr
    assert "LastResort" not in fonts.stdout and "Type 3" not in fonts.stdout
    assert {line.split()[-5] for line in fonts.stdout.splitlines()[2:]} == {"yes"}
    assert "Łódź $1 $2" in subprocess.check_output(["pdftotext", path, "-"], text=True)
    # Boxes would look the same in either order.
    write_figure(compare(runs[:2], ["Łódź $1 $2", name[::-1]]), other := tmp_path / "g.pdf")
    assert subprocess.check_output(["pdftoppm", path]) != subprocess.check_output(["pdftoppm", other])


@pytest.mark.parametrize("file", ["f.pdf", "f.svg"])
def test_letters_that_no_font_has_are_named_once(runs, tmp_path, caplog, monkeypatch, recwarn, file):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    write_figure(compare(runs[:2], ["base", "a 日本"]), tmp_path / file)
    [message] = caplog.messages
    assert "the letters 日本 of a 日本" in message and "Install a font" in message and not recwarn


@pytest.mark.parametrize("name", ["f.pdf", "f.svg"])
def test_the_same_runs_give_the_same_figure_whatever_the_style_in_use(three, tmp_path, name):
    write_figure(three, path := tmp_path / name)
    first = path.read_bytes()
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        write_figure(three, path)
    assert path.read_bytes() == first


def test_matplotlib_is_not_imported_until_a_figure_is_drawn():
    code = "import sys, live_monitor.views.figure, live_monitor.views.report; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
