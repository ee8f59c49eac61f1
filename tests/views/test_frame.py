"""The terminal's frames, from made-up snapshots."""

import io
import math
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len

from live_monitor.analysis.snapshot import Talk
from live_monitor.evidence import Spread, Stretch
from live_monitor.views.terminal.charts import bars
from live_monitor.views.terminal.frame import frame
from live_monitor.views.terminal.live import PlainView, TerminalView
from live_monitor.views.terminal.watch import WatchView, render_statuses
from testkit.results import linked, talk
from testkit.showing import board_of, call_at, drawn, screen
from testkit.watching import alert, moment, status

SIZES = [(200, 60), (120, 40), (80, 24), (60, 16), (40, 12), (20, 8), (5, 3)]
LANGUAGES = "de", "fr", "ja", "ar"


def booths(now_s, names=LANGUAGES):
    return [call_at(now_s, name[:2], output_name=name) for name in names]


@pytest.mark.parametrize(("width", "height"), SIZES)
def test_every_kind_of_frame_fits(width, height):
    sentences = Talk(talk("a", [2, None, 3] * 9).item.segments)
    kinds = [
        *([call_at(10, language), call_at(200, language, id="長" * 200)] for language in LANGUAGES),
        [call_at(10), call_at(200, talk=sentences, system_text="x" * 5000, source_duration_s=300)],
        [call_at(60, talk=sentences, course=None, source_words=[])],
        [moment(0, phase="connecting")],
        [status()],
        booths(200),
        booths(200, [f"de-{number}" for number in range(24)]),
    ]
    for news in kinds:
        lines = drawn(*news, width=width, height=height, budgets=["word_lag_s<3"]).splitlines()
        assert 0 < len(lines) <= height - 2 and max(map(cell_len, lines)) <= width


def test_a_large_terminal_is_filled_with_the_speaker_s_words_above_what_was_heard():
    call = call_at(200)
    lines = drawn(call_at(10), call, width=120, height=40, budgets=["word_lag_s<3"]).splitlines()
    said, heard, line = (
        next(at for at, each in enumerate(lines) if each.startswith(label)) for label in ("said", "heard", "   3 s")
    )
    assert len(lines) >= 36 and said < heard < line and "___ budget _" in lines[line]
    assert " ".join(lines[said:heard]).split()[-3:] == [word.text.strip() for word in call.source_words[-3:]]
    assert f"{call.provisional_words[-1].text}›" in " ".join(lines[heard:line])


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("width", "height"), SIZES[:5])
def test_the_latest_word_is_shown_and_ends_its_line(language, width, height):
    call = call_at(3000, language, output_name=language)
    for news in ([call], [call, call_at(3000, "en", output_name="en")]):
        lines = drawn(*news, width=width, height=height).splitlines()
        assert any(line.endswith(f"{call.provisional_words[-1].text}›") for line in lines)


def test_what_was_missed_is_marked_among_the_speaker_s_words():
    call = call_at(10)
    missed = [Stretch(start_s=0.8, end_s=1.6, text="and welcome", words=(2, 4))]
    assert "morning, [missed: and welcome] to" in drawn(
        replace(call, course=replace(call.course, missed=missed)), height=40
    )


def test_a_chart_by_hand():
    rows = bars([None, 1, 1.5, 2, 2.01, 3, math.nan], 3, 2, "")
    assert [(label, line.plain) for label, line in rows] == [
        ("   2 s", "____▁█_"),
        ("", "  ▄███ "),
        ("   0 s", "·█████×"),
    ]
    assert [line.plain for _, line in bars([1, 60], 3, 2, "")] == [" ▲", "_█", "▄█"]


def test_the_chart_climbs_while_nothing_is_heard():
    before = call_at(20)
    dead = replace(before, now_s=34, source_speech=[(0, 34)], silent_s=14)
    [line] = [each for each in drawn(dead, budgets=["word_lag_s<3"]).splitlines() if each.startswith("   3 s")]
    assert line.rstrip("_").endswith("█" * 10)


def test_the_state_is_told_by_colour_and_by_words():
    def shown(call, **options):
        console = screen(force_terminal=True, color_system="standard", **options)
        console.print(frame(board_of(call, budgets=["word_lag_s<3"]).tiles(), console, 22))
        return console.file.getvalue()

    cases = (
        (call_at(50), 32, "WITHIN BUDGET"),
        (call_at(50, lag_s=5), 33, "OVER"),
        (call_at(50, silent_s=20), 31, "SILENT"),
    )
    for call, colour, words in cases:
        assert f"\x1b[1;7;{colour}m" in shown(call, no_color=False)
        assert words in (plain := shown(call, no_color=True)) and f"{colour}m" not in plain


@pytest.mark.parametrize("names", [["de"], ["de", "fr"]])
def test_ctrl_c_is_offered_only_while_it_keeps_the_result(names):
    def shown(phase):
        console = screen()
        calls = [call_at(50, name, output_name=name, phase=phase) for name in names]
        console.print(frame(board_of(*calls).tiles(), console, 22))
        return console.file.getvalue()

    assert "listening. Ctrl-C finishes" in shown("listening")
    assert "00:50, finishing" in shown("finishing") and "Ctrl-C" not in shown("finishing")


def test_each_output_has_a_row_and_a_low_terminal_keeps_the_worst():
    calls = booths(100, [f"de-{number}" for number in range(24)])
    calls[-1] = replace(calls[-1], off_air="output")
    assert sum(line.startswith("de-") for line in drawn(*calls, width=120, height=40).splitlines()) == 24
    low = drawn(*calls, height=12)
    assert "de-23" in low and "OFF AIR" in low and "and 15 more" in low


def test_a_watch_of_several_keeps_every_row_however_many_alerts_fire():
    firing = [alert(message="long " * 40).model_copy(update={"output_name": "ja"})] * 3
    statuses = [status(call, output_name=call.output_name, firing=firing) for call in booths(100)]
    (console := screen()).print(render_statuses(statuses, board_of(*statuses), console))
    lines = console.file.getvalue().splitlines()
    assert len(lines) < 24 and "ja connection: long" in lines[1]
    assert [line[:2] for line in lines if "NO CONNECTION" in line] == sorted(LANGUAGES)


def test_plain_lines_keep_the_outputs_apart():
    view, watch = PlainView(file := io.StringIO()), WatchView(log := screen())
    for now_s in (60, 61):
        for call in booths(now_s, ["de", "fr"]):
            view.update(call)
            watch.update(status(call, output_name=call.output_name, elapsed_s=now_s))
    lines = [line for line in file.getvalue().splitlines() if "final:" in line]
    assert [line[:2] for line in lines] == ["de", "fr"] * 2 and len(lines[2]) < 60
    assert [line.split()[2] for line in log.file.getvalue().splitlines()] == ["de", "fr"]


def test_drawing_does_no_more_work_after_ten_hours_than_after_twenty_minutes():
    def steps(now_s):
        """Lines of Python, which unlike time are the same on every machine."""
        call, count = call_at(now_s), 0
        missed = [Stretch(start_s=at, end_s=at + 1, text="lost", words=(0, 2)) for at in range(0, now_s, 20)]
        sentences = talk("a", [2]).item.segments * (now_s // 5)
        call = replace(
            call, course=replace(call.course, missed=missed), talk=Talk(sentences), system_text="ab " * now_s
        )
        drawn(call, width=120, height=40)

        def trace(*_):
            nonlocal count
            count += 1
            return trace

        before = sys.gettrace()
        sys.settrace(trace)
        try:
            drawn(call, width=120, height=40)
        finally:
            sys.settrace(before)
        return count

    assert steps(35_000) < 1.15 * steps(1400)


@pytest.mark.parametrize(
    ("lateness", "told"),
    [(Spread(), None), (Spread(p50=1, p99=40, max=45), "unsteady"), (Spread(p50=1, p99=2, max=150), "NOT trusted")],
)
def test_a_call_is_not_trusted_only_once_its_result_cannot_be(lateness, told):
    """One late send among the first few is their 99th percentile, and will not be the whole call's."""
    call = call_at(3)
    call = replace(call, instrument=call.instrument.model_copy(update={"send_lateness_ms": lateness, "trusted": False}))
    PlainView(file := io.StringIO()).update(call)
    for shown in (drawn(call), file.getvalue()):
        assert ("NOT trusted" in shown) == (told == "NOT trusted") and (told or "") in shown


@pytest.mark.parametrize("trusted", [True, False])
def test_the_frame_that_stays_has_the_result_s_own_trust(trusted):
    item = linked("call", [2] * 5, trusted=trusted).item
    with TerminalView(console := screen(), board_of()) as view:
        view.update(call_at(30, instrument=linked("call", [2], trusted=not trusted).item.instrument))
        view.item_closed(item)
    assert ("probe   trusted" if trusted else "probe   NOT trusted") in console.file.getvalue()
