"""Load tests: their plan, which side is blamed, and one against a server that gives way."""

import io
import json
from itertools import groupby

import pytest
from rich.console import Console

from live_monitor import LiveMonitorError
from live_monitor.analysis.analyser import Analyser
from live_monitor.api import score
from live_monitor.catalogue import Metrics
from live_monitor.cli.options import streams
from live_monitor.evidence import Instrument, Spread
from live_monitor.inputs.entries import Annotations
from live_monitor.result import Item
from live_monitor.running.caller import Thinner
from live_monitor.running.planning import plan
from live_monitor.scoring.load import Call, load_steps
from live_monitor.settings import Settings
from live_monitor.views.terminal.summary import print_load
from live_monitor_replay import Audio, Cancel, Format, Reader, Sent, Start, Tick
from testkit.command import live_monitor
from testkit.recordings import ns, write_recording
from testkit.servers import StampedEcho, serving
from testkit.speech import burst, silence, streamed
from testkit.trials import accounted

S = 10**9


def planned(source, parallel, **arguments):
    return plan("ws://127.0.0.1", source, {"parallel": parallel} | arguments)


def test_each_step_plays_every_item_once_for_each_stream(source, tmp_path):
    for name in "ab":
        source.save(tmp_path / f"{name}.wav")
    whole = planned(tmp_path, [1, 64])
    one, many = whole.steps()
    assert (one.parallel, [work.id for work in one.items]) == (1, ["a-x1-1", "b-x1-1"])
    assert (many.parallel, [work.source_id for work in many.items]) == (64, ["a", "b"] * 64)
    assert len({work.folder_name for work in whole.items}) == 130
    assert 0 < 64 * many.stagger_s < source.duration_s / 2
    assert whole.settings.live_asr == "none"
    with pytest.raises(LiveMonitorError, match="cannot be resumed"):
        planned(tmp_path, [1, 64], resume=True)


def test_a_comma_makes_a_load_test(source_file):
    assert [planned(source_file, streams(text)).is_load_test for text in ("4", "4,", "1, 4")] == [False, True, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,129", "up to 128"), ("0,4", "cannot be 0"), ("4,4", "once"), ("1,,4", "a list such as"), ("", "a number")],
)
def test_bad_steps_are_refused(source_file, text, cause):
    with pytest.raises(LiveMonitorError, match=cause):
        planned(source_file, streams(text))


def call(
    laal_s=2.0, late_ms=1, blocked_ms=0, ended_by="quiet", reason=None, connecting_s=0, zero_s=None, cause="system"
):
    """Of a 10 s source."""
    late, blocked = (Spread(p50=0, p99=value, max=value) for value in (late_ms, blocked_ms))
    item = Item.model_construct(
        id="a",
        ended_by=ended_by,
        end_reason=reason,
        source_duration_s=10,
        metrics=Metrics(laal_s=laal_s),
        instrument=Instrument(send_lateness_ms=late, loop_lag_ms=late, send_blocked_ms=blocked, trusted=late_ms < 20),
    )
    return Call(item, Start((connecting_s if zero_s is None else zero_s) * S, connecting_s * S), cause)


@pytest.mark.parametrize(
    ("calls", "side", "reason"),
    [
        ([call(), call(2.2)], None, None),
        ([call(3), call(3)], "system", "median LAAL rose to 3.00 s, from 2.00 s at 1"),
        ([call(), call(blocked_ms=400)], "system", "a send was blocked for 400 ms"),
        ([call(), call(ended_by="error", reason="HTTP 503.")], "system", "1 of 2 calls failed: HTTP 503"),
        ([call(), call(None)], "system", "no speech came"),
        ([call(), call(zero_s=11)], "system", "kept calls waiting, so that only 1 played"),
        ([call(), call(connecting_s=11)], "monitor", "began only 1 calls"),
        ([call(3, late_ms=500), call(3, blocked_ms=400)], "monitor", "up to 500 ms late, so 1 of 2 calls"),
        ([call(5, late_ms=500), call(5)], "both", "rose to 5.00 s"),
        ([call(), call(ended_by="error", reason="the disk is full", cause="monitor")], "monitor", "our side"),
        ([call(), call(ended_by="interrupted", reason="no end event", cause="monitor")], "monitor", "our side"),
        ([call(), call(ended_by="interrupted", cause="user")], None, None),
        ([call()], None, None),
    ],
)
def test_the_side_that_gave_way(calls, side, reason):
    light, heavy = load_steps({2: calls, 1: [call()]})
    assert (light.gave_way, heavy.gave_way) == (None, side)
    assert reason in heavy.reasons[0] if reason else not heavy.reasons


def test_failed_calls_are_counted_and_kept_out_of_the_latency():
    [step] = load_steps({3: [call(2), call(4), call(0.1, ended_by="error", reason="\x1b[2J[red]")]})
    assert (step.failed, step.laal_s.calls, step.laal_s.p50, step.laal_s.max) == (1, 2, 3, 4)
    print_load([step], Console(file=(out := io.StringIO()), width=80))
    assert "1/3" in out.getvalue() and "[red]" in out.getvalue() and "\x1b" not in out.getvalue()


def quiet_at_ns(recording, skim):
    """The events come in batches of 0.1 s, and as in a run they are thinned for skimming."""
    with Reader(recording) as reader, Analyser(reader, Settings(), Annotations(), 0, skim=skim) as analyser:
        thinned = Thinner(reader.header.output.sample_rate).thinned if skim else list
        for tenth, batch in groupby(reader.events(), lambda event: event.at_ns // (S // 10)):
            analyser.follow([thinned(batch)])
            if analyser.ending.activity() == "quiet":
                return tenth * S // 10
    return None


@pytest.mark.parametrize(
    ("deliver", "at_s", "times"), [(streamed, 1, 1), (streamed, 1, 4), (burst, 1, 4), (burst, 7, 1), (streamed, 9, 1)]
)
def test_skimming_calls_the_quiet_at_the_same_time(deliver, at_s, times, reply, tmp_path):
    speech = sum([reply] * times, silence(0))
    recording = write_recording(tmp_path / "item", silence(8), deliver(speech, at_s), pacing={"quiet_s": 2})
    expected_ns = ns(max(8, at_s + speech.duration_s) + 2)
    assert quiet_at_ns(recording, skim=True) == pytest.approx(quiet_at_ns(recording, skim=False), abs=0.1e9)
    assert quiet_at_ns(recording, skim=True) == pytest.approx(expected_ns, abs=0.5e9)


@pytest.mark.parametrize("skim", [True, False])
def test_a_stream_that_goes_on_in_silence_does_not_put_off_the_quiet(skim, reply, tmp_path):
    recording = write_recording(tmp_path / "item", silence(2), streamed(reply + silence(20), 1))
    assert quiet_at_ns(recording, skim) == pytest.approx(ns(1 + reply.duration_s + 8), abs=0.5e9)


def test_thinning_joins_chunks_but_never_across_a_gap_or_a_cancel():
    ms = 10**6
    sends, ticks = [Sent(at, at, at, 0, 1) for at in (1, 2)], [Tick(3), Tick(4)]
    rate, cancel = Format(0, 8000), Cancel(310 * ms)
    chunks = [Audio(at_ms * ms, 800 * index, 800) for index, at_ms in enumerate([0, 110, 300, 320])]
    batch = [rate, chunks[0], *sends, *ticks, *chunks[1:3], cancel, chunks[3]]
    thinned = [rate, Audio(0, 0, 1600), chunks[2], cancel, chunks[3], sends[1], ticks[1]]
    assert Thinner(48_000).thinned(batch) == thinned
    burst_of_3_s = [Audio(0, 800 * index, 800) for index in range(30)]
    assert Thinner(8000).thinned(burst_of_3_s) == [Audio(0, 8000 * index, 8000) for index in range(3)]


@pytest.mark.slow
def test_a_server_that_slows_and_then_turns_calls_away_is_found_out(source, tmp_path):
    delays_s = iter([0.1, 1.3, 1.3, 0.1, 0.1])

    async def overloaded(connection):
        if delay_s := next(delays_s, None):
            await StampedEcho(delay_s)(connection)
        await connection.close(1013, "too busy")

    with serving(overloaded) as url:
        options = ["--parallel", "1,2,3", "--quiet-s", 1, "--asr", "tiny", "--ref", source.text]
        done = live_monitor("run", url, source.save(tmp_path / "talk.wav"), "-o", tmp_path / "run", *options)
    steps = json.loads((tmp_path / "run/result.json").read_text())["load"]
    assert [(step["streams"], step["failed"]) for step in steps] == [(1, 0), (2, 0), (3, 1)], done.stderr
    assert steps[1]["laal_s"]["p50"] - steps[0]["laal_s"]["p50"] == pytest.approx(1.2, abs=0.5)
    assert steps[0]["gave_way"] in (None, "monitor")  # the machine that runs the tests may be busy
    assert {step["gave_way"] for step in steps[1:]} <= {"system", "both"}
    assert done.returncode == 3 and "At 2: median LAAL rose" in done.stdout and "too busy" in done.stdout
    assert [step.model_dump() for step in score(tmp_path / "run").load] == steps


@pytest.mark.parametrize(
    ("source", "missed", "reasons"),
    [("a", 10, ["delivery fell to 67%, from 100% under a lighter load"]), ("a", 2, []), ("another", 10, [])],
)
def test_a_system_that_keeps_its_lag_by_delivering_less_has_given_way(source, missed, reasons):
    light = Call(accounted("a", [2] * 30).item, Start(0, 0))
    loaded = Call(accounted(source, [2] * (30 - missed) + [None] * missed).item, Start(0, 0))
    _, heavy = load_steps({1: [light], 2: [loaded] * 2})
    assert heavy.reasons == reasons and heavy.gave_way == ("system" if reasons else None)
