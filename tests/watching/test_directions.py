"""A watch of two-way calls on a fake clock, with the real encoder: its windows, budgets, alerts and metrics."""

import pytest

import live_monitor
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.live_directions import LiveDirections
from live_monitor.metrics import budgets
from live_monitor.settings import Settings, WatchSettings
from live_monitor.watching.alerts import AlertRules
from live_monitor.watching.prometheus import Exporter
from testkit.conversations import conversation, in_order, record
from testkit.watching import moment, status

pytestmark = pytest.mark.slow
SETTINGS = Settings(between="en,de")


def watched(source, output, *limits):
    """The rules once they have followed a whole call, and the alerts that they told."""
    told, source, output = [], in_order(source), in_order(output)
    limited = budgets.by_direction(budgets.parse(limits), SETTINGS.directions)
    rules, live = (
        AlertRules(WatchSettings(), limited, "mock", told.append),
        LiveDirections(SETTINGS, encoder_for(SETTINGS)),
    )
    for now_s in range(10, round(source[-1].end_s) + 20, 8):
        said, heard = ([word for word in side if word.end_s <= now_s] for side in (source, output))
        course = live.step(said, now_s, heard)
        silent_s = max(each.silent_s for each in course.directions.values())
        rules.update(now_s, moment(now_s, course=course, silent_s=silent_s, source_duration_s=None))
    live.close()
    return rules, told


def test_a_budget_on_turns_breaks_during_the_call_and_only_for_the_slow_direction(tmp_path):
    source, output = conversation(gaps_s=(1, 2.5), count=12)
    sides = source["en"] + source["de"], output["en"] + output["de"]
    rules, told = watched(*sides, "turn_gap_s<2")
    assert [(each.budget, each.state) for each in told] == [("turn_gap_s<2 for de-en", "firing")]
    live = {name: dict(figures) for name, figures in rules.by_direction.items()}
    [scored] = live_monitor.score(record(tmp_path / "call", *sides, between="en,de")).scored
    rules.close(210, scored, counted=True, endless=True)
    exporter = Exporter(rules.budgets(), directions=list(SETTINGS.directions))
    exporter.update(status(figures=rules.window.figures, directions=rules.by_direction), rules.budgets())
    value = exporter.registry.get_sample_value
    for name, gap_s in (("en-de", 1), ("de-en", 2.5)):
        assert live[name]["turn_gap_s"] == pytest.approx(gap_s)
        assert live[name]["word_lag_s"] == pytest.approx(rules.by_direction[name]["word_lag_s"], abs=0.2)
        assert value("live_monitor_direction_turn_gap_median_seconds", {"direction": name}) == pytest.approx(gap_s)
        assert value("live_monitor_budget_met", {"budget": f"turn_gap_s<2 for {name}"}) == (gap_s < 2)
    assert value("live_monitor_turn_end_p90_seconds") == pytest.approx(8.2, abs=0.2)


@pytest.mark.parametrize("passed_through", [False, True])
def test_a_direction_that_is_not_translated_alerts_once_though_the_other_is_heard(tmp_path, passed_through):
    source, output = conversation()
    sides = source["en"] + source["de"], output["en"] + conversation(targets=("en", "de"))[1]["de"] * passed_through
    rules, told = watched(*sides)
    [scored] = live_monitor.score(record(tmp_path / "call", *sides, between="en,de")).scored
    rules.close(140, scored, counted=True, endless=False)
    rules.update(150, moment(10))
    assert [(each.alert, each.state) for each in told] == [("silence", "firing"), ("output", "firing")]
    assert all("de-en: " in each.message for each in told)
