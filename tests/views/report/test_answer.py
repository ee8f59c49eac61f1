"""The sentence that leads a report, and the verdicts that come before it."""

import pytest

from live_monitor.comparison import compare
from live_monitor.findings import failed, warning
from live_monitor.views.report.opening import alerts, answer, notices
from testkit.results import clip, linked, result_of
from tests.views.report.pages import DOUBTFUL, FAILED


def run(lag_s, failed=0, doubtful=0):
    verdicts = [{"verdict": FAILED}] * failed + [{"verdict": DOUBTFUL}] * doubtful + [{}] * 6
    return result_of(linked(f"clip-{at}", [lag_s] * 4, **verdicts[at]) for at in range(6))


def answer_of(*results):
    names = "ABC"[: len(results)]
    return answer(results, names, compare(results, names) if results[1:] else None)


@pytest.mark.parametrize(
    ("runs", "sentence"),
    [
        ([run(2)], "The listener is 2.0 s behind the speaker."),
        ([run(2, failed=2)], "The listener is 2.0 s behind the speaker, measured on 4 of 6 items."),
        ([run(2, doubtful=1)], "The listener seems to be 2.0 s behind the speaker, but that is doubtful."),
        ([run(2, failed=6)], "There is no delay to report, because every item failed."),
        (
            [result_of([clip("a", timed=False, metrics={"laal_s": None, "laal_words": 3})])],
            "The translation is 3.0 words behind the source.",
        ),
        ([run(2.5), run(1)], "B is faster than A by 1.50 s"),
        ([run(2.5), run(1, failed=2)], "No system can be called faster"),
        ([run(2.5), run(1, doubtful=1)], "No system can be called faster"),
    ],
)
def test_the_sentence_says_the_delay_and_obeys_the_verdicts(runs, sentence):
    assert answer_of(*runs).sentence.startswith(sentence)


def test_a_faster_run_that_translates_worse_is_shown_up():
    reference = "one two three four"
    good = result_of(clip(str(at), 3, reference, reference) for at in range(6))
    hasty = result_of(clip(str(at), 1, "one nine nine nine", reference) for at in range(6))
    found = answer_of(hasty, good)
    assert found.sentence.startswith("A is faster than B") and found.notes[-1] == "Also, B translates better than A."


def test_simulated_times_and_unmeasured_quality_are_named():
    notes = " ".join(answer_of(result_of([clip("a", signature={"clock": "simulated-delays"})])).notes)
    assert "are simulated" in notes and "was not measured" in notes


def test_every_run_s_failures_come_before_any_doubt():
    stopped = result_of([clip("a", trusted=False)]).model_copy(update={"unplayed": 4})
    assert [(each.run, each.text) for each in alerts([stopped, run(1, doubtful=1), run(1, failed=2)])] == [
        (2, "failed 2 of 6 items: call broke off."),
        (1, "is doubtful on 1 of 6 items: stopped early."),
        (0, "was not timed reliably on its only item."),
        (0, "was stopped with 4 items still to play."),
    ]


def test_a_name_with_a_semicolon_does_not_cut_the_answer_short():
    results, names = [run(1), run(2)], ["A; tuned", "B"]
    assert answer(results, names, compare(results, names)).sentence.startswith("A; tuned is faster than B by ")


def test_findings_that_differ_only_in_numbers_are_one_notice_and_a_verdict_s_is_none():
    findings = [
        [warning("blocked_send", blocked_ms=300), warning("service_error", text="request 1 was slow")],
        [warning("blocked_send", blocked_ms=450), warning("service_error", text="request 22 was slow")],
        [failed("no_text"), warning("service_error", text="no such voice")],
    ]
    found = notices([result_of(clip(f"c{at}", findings=each) for at, each in enumerate(findings))])
    assert [(kind[0], list(each.ids[0]), each.varies) for kind, each in found.items()] == [
        ("service_error", ["c2"], False),
        ("blocked_send", ["c0", "c1"], True),
        ("service_error", ["c0", "c1"], True),
    ]
