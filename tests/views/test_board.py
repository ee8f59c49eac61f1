"""How each output is said to stand, on a fake clock. Nothing that is stale or dead may look good."""

from dataclasses import replace

import pytest

from live_monitor.analysis.snapshot import Course
from live_monitor.result import Verdict
from live_monitor.views.board import TREND_POINTS, furthest
from testkit.results import linked
from testkit.showing import Clock, board_of, call_at
from testkit.watching import alert, status

BUDGETS = "asr_bleu>3", "no such figure", "word_lag_s<3"
CAPTIONS = {"heard_speech": [], "final_words": [], "provisional_words": [], "system_text": "Guten Morgen"}


def tile_of(*news, budgets=BUDGETS):
    [tile] = board_of(*news, budgets=budgets).tiles()
    return tile


def delivering(call, share):
    words = [(at_s, at % 100 < 100 * share) for at, (at_s, _) in enumerate(call.course.delivered)]
    return replace(call, course=replace(call.course, delivered=words))


@pytest.mark.parametrize(
    ("call", "level", "words"),
    [
        (call_at(100), "good", "within budget"),
        (call_at(100, lag_s=5), "warn", "over budget"),
        (call_at(1.5), "idle", "nothing heard yet"),
        (call_at(30, course=Course()), "idle", "measuring"),
        (call_at(100, course=Course()), "stale", "stale"),
        (replace(call_at(100), now_s=140), "idle", "nobody speaks"),
        (replace(call_at(100), now_s=140, silent_s=20), "bad", "silent"),
        (call_at(100, silent_s=6), "warn", "silent"),
        (call_at(100, silent_s=16), "bad", "silent"),
        (call_at(100, foreign_words=40), "bad", "wrong language"),
        (call_at(100, course=Course(unlinked_words=30)), "bad", "no translation"),
        (delivering(call_at(100), 0.4), "warn", "missing speech"),
        (call_at(100, off_air="source"), "bad", "off air"),
        (call_at(100, phase="finishing", ended_by="error"), "bad", "call failed"),
        (call_at(100, phase="finishing"), "idle", "finishing"),
        (call_at(100, behind_s=20), "stale", "stale"),
        (call_at(100, course=call_at(40).course), "stale", "stale"),
        (call_at(100, **CAPTIONS), "good", "within budget"),
        (call_at(100, course=call_at(40).course, **CAPTIONS), "stale", "stale"),
    ],
)
def test_the_state_of_a_call(call, level, words):
    tile = tile_of(call)
    assert (tile.state.level, tile.state.words) == (level, words)
    if words in ("stale", "off air", "call failed", "wrong language", "nobody speaks"):
        assert tile.lag_s is None and not tile.points


def test_the_lag_stays_while_a_call_is_scored():
    assert tile_of(call_at(100, phase="finishing")).lag_s == tile_of(call_at(100)).lag_s > 0


def test_a_budget_on_delivery_sets_how_much_is_too_little():
    call = delivering(call_at(100), 0.8)
    assert tile_of(call, budgets=[]).state.words == "live"
    assert tile_of(call, budgets=["delivered_share>=90%"]).state.words == "missing speech"


def test_a_good_hour_does_not_hide_that_delivery_has_fallen():
    call = call_at(3500)
    words = [(at_s, at_s < 3200) for at_s, _ in call.course.delivered]
    assert tile_of(replace(call, course=replace(call.course, delivered=words))).state.words == "missing speech"


@pytest.mark.parametrize("french_at", [None, lambda _: 100, lambda at_s: 100 + (at_s - 100) / 3])
def test_one_output_goes_stale_alone_when_its_news_stops_or_stands_still_or_slows(french_at):
    board = board_of(clock=(clock := Clock()))
    for clock.now_s in range(100, 130):
        board.update(call_at(clock.now_s, output_name="de"))
        if french_at or clock.now_s == 100:
            board.update(call_at(french_at(clock.now_s) if french_at else 100, "fr", output_name="fr"))
        if clock.now_s == 104:
            assert [each.state.level for each in board.tiles()] == ["good", "good"]
    german, french = board.tiles()
    assert (german.state.level, french.state.level, french.lag_s, french.delivered_share) == (
        "good",
        "stale",
        None,
        None,
    )
    board.update(call_at(clock.now_s, "fr", output_name="fr"))
    assert board.tiles()[1].state.level == "good"


@pytest.mark.parametrize("then", [[], [status(output_name="fr", next_call_s=30)]], ids=["hung", "between calls"])
def test_the_speakers_words_come_from_a_call_that_goes_on(then):
    board = board_of(status(call_at(500, "fr"), output_name="fr"), clock=(clock := Clock()))
    clock.now_s = 20
    for each in [*then, status(renewed := call_at(20), output_name="de")]:
        board.update(each)
    assert furthest(board.tiles()) is renewed


def test_an_alert_outranks_good_figures_and_between_calls_nothing_is_green():
    assert tile_of(status(call_at(100), firing=[alert()])).state[:2] == ("bad", "no connection")
    figures = {"word_lag_s": 2, "delivered_share": 0.9}
    waiting = tile_of(status(figures=figures, next_call_s=30))
    assert (waiting.state[:2], waiting.lag_s, waiting.delivered_share) == (("idle", "between calls"), 2, 0.9)
    beginning = tile_of(status(call_at(1.5), figures=figures))
    assert (beginning.state.level, beginning.lag_name, beginning.lag_s) == ("idle", "recent word lag", 2)
    assert tile_of(status(figures=figures, next_call_s=30, firing=[alert()])).lag_s is None


def test_an_output_that_is_never_heard_of_has_a_tile_that_goes_stale():
    board = board_of(clock=(clock := Clock()))
    board.expect(["fr", "de"])
    clock.now_s = 100
    board.update(call_at(100, output_name="de"))
    assert [(each.name, each.state.level) for each in board.tiles()] == [("fr", "stale"), ("de", "good")]


def test_outputs_keep_their_places_whichever_connects_first():
    assert [each.name for each in board_of(*(call_at(9, output_name=name) for name in "bca")).tiles()] == list("abc")


def test_a_closed_item_shows_its_verdict_until_the_next_output_takes_its_turn():
    board = board_of(call_at(100, output_name="de", phase="finishing"))
    failed = linked("call", [2] * 5, verdict=Verdict(state="failed", cause="untranslated", reason="It echoes."))
    board.item_closed(failed.item.model_copy(update={"output_name": "de"}))
    assert [each.state for each in board.tiles()] == [("bad", "failed", "untranslated")]
    board.update(call_at(1, output_name="fr"))
    assert [each.name for each in board.tiles()] == ["fr"]


def test_a_trend_runs_across_the_calls_of_a_watch_with_a_gap_between_them_and_stays_small():
    def held(lag_s, from_s, until_s):
        call = call_at(50, course=Course(lag_s=lag_s), source_speech=[], heard_speech=[], id=str(lag_s))
        return [status(call, elapsed_s=at / 4) for at in range(4 * from_s, 4 * until_s)]

    assert tile_of(*held(2, 0, 40), *held(4, 80, 120)).trend(6) == (120, [2, 2, None, None, 4, 4])
    long = tile_of(*held(2, 0, 2000))
    assert len(long.points) == TREND_POINTS and long.trend(10) == (600, [2] * 10)
