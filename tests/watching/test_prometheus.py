"""The Prometheus metrics and the example rules, as promtool judges them. test_watch.py has a real scrape."""

import subprocess
import urllib.request
from math import isnan

import pytest
import yaml

from live_monitor import InputError
from live_monitor.analysis.snapshot import Course, Talk
from live_monitor.metrics import budgets
from live_monitor.settings import WatchSettings
from live_monitor.watching.prometheus import Exporter
from testkit.prometheus import RULES, dashboard_queries, needs_prometheus
from testkit.results import clip, linked, talk
from testkit.watching import moment, status


def value(exporter, name, **labels):
    return exporter.registry.get_sample_value(f"live_monitor_{name}", labels)


def test_what_is_not_measured_is_nan_and_never_zero():
    exporter = Exporter(limits := budgets.parse(["laal_s<3"]))
    exporter.update(status(), limits)
    for name in ("lag_seconds", "backlog_seconds", "coverage_ratio", "instrument_trusted"):
        assert isnan(value(exporter, name))
    assert isnan(value(exporter, "budget_met", budget="laal_s<3"))
    exporter.update(status(moment(5, laal_s=1.5, backlog_s=0.25), figures={"laal_s": None}), limits)
    assert (value(exporter, "lag_seconds"), value(exporter, "backlog_seconds")) == (1.5, 0.25)
    assert value(exporter, "instrument_send_lateness_p99_seconds") == 0.001
    assert value(exporter, "budget_met", budget="laal_s<3") == 0


def test_each_sentence_is_counted_once_whether_it_settles_during_the_call_or_after():
    exporter, item = Exporter([]), talk("talk", [1, 2, None, 4, 5]).item
    for _ in range(2):
        for settled in (1, 3, 3):
            exporter.update(status(moment(20, talk=Talk(item.segments[:settled], item.segments[settled:]))), [])
        exporter.call_ended(item, item.segments, whole_file=True)
    assert (
        value(exporter, "sentence_lag_seconds_count") == value(exporter, "sentences_total", outcome="translated") == 8
    )
    assert value(exporter, "sentence_lag_seconds_sum") == 24
    assert value(exporter, "sentences_total", outcome="untranslated") == 2


def test_a_cut_call_is_counted_but_its_laal_is_not():
    exporter = Exporter([])
    exporter.call_ended(clip("cut", 1, ended_by="error").item, [], whole_file=True)
    assert isnan(value(exporter, "last_success_timestamp_seconds"))
    exporter.call_ended(clip("whole", 2).item, [], whole_file=True)
    assert (value(exporter, "calls_total", ended_by="error"), value(exporter, "laal_seconds_sum")) == (1, 2)


def test_no_call_adds_a_series():
    def series():
        return {(each.name, *each.labels.items()) for family in exporter.registry.collect() for each in family.samples}

    exporter = Exporter([])
    before = series()
    exporter.update(status(moment(5, id="another", system="elsewhere")), [])
    exporter.call_ended(clip("another", ended_by="error", end_reason="new words").item, [], whole_file=True)
    exporter.error("connection")
    assert series() == before


def test_every_series_carries_the_system_and_the_language():
    labels = {"system": "Acme", "language": "de"}
    samples = [each for family in Exporter([], labels).registry.collect() for each in family.samples]
    assert len(samples) > 100 and all(labels.items() <= each.labels.items() for each in samples)


def test_quality_and_the_time_to_connect_are_served():
    exporter = Exporter([], optional=["asr_comet"])
    assert isnan(value(exporter, "quality_score", metric="asr_bleu"))
    exporter.update(status(figures={"asr_bleu": 31.5, "asr_comet": 0.8}), [])
    assert [value(exporter, "quality_score", metric=name) for name in ("asr_bleu", "asr_comet")] == [31.5, 0.8]
    exporter.call_ended(clip("mic", metrics={"connect_s": 0.2, "ready_s": 0.5}).item, [], whole_file=False)
    assert [value(exporter, f"{name}_seconds_sum") for name in ("connect", "ready")] == [0.2, 0.5]


@pytest.mark.parametrize(
    ("given", "address"),
    [(9464, ("127.0.0.1", 9464)), (":1", ("127.0.0.1", 1)), ("0.0.0.0:80", ("0.0.0.0", 80)), ("[::1]:2", ("::1", 2))],
)
def test_metrics_are_on_loopback_unless_a_host_is_given(given, address):
    assert WatchSettings(prometheus=given).address == address


def test_a_port_in_use_is_refused():
    with Exporter([]).serving("127.0.0.1", 0) as url:
        port = int(url.split(":")[2].split("/")[0])
        with pytest.raises(InputError, match="already in use"), Exporter([]).serving("127.0.0.1", port):
            pass


@needs_prometheus
def test_promtool_accepts_the_metrics():
    exporter = Exporter(budgets.parse(["laal_s<3", "coverage>0.9"]), {"system": 'a "b"\n\\ 日本', "language": "de"})
    with exporter.serving("127.0.0.1", 0) as url, urllib.request.urlopen(url) as response:
        text = response.read()
    assert b"live_monitor_sentence_lag_seconds_bucket" in text
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def histogram(name, low, high, healthy, failing):
    """Each minute, `healthy` or `failing` of ten observations are above the `low` bucket."""
    return [
        (f'{name}_bucket{{le="{low}"}}', f"0+{10 - healthy}x70", f"0+{10 - failing}x70"),
        *((f'{name}_bucket{{le="{edge}"}}', "0+10x70", "0+10x70") for edge in (high, "+Inf")),
    ]


def flag(series, healthy=0, failing=1):
    return [(series, f"{healthy}+0x70", f"{failing}+0x70")]


# For each rule: its series, with a value a minute when all is well, and when the rule must fire.
CASES = [
    ("WatchDown", flag("up{}", 1, 0)),
    ("WatchStuck", flag("live_monitor_healthy{}", 1, 0)),
    ("TranslationStopped", flag('live_monitor_alert_firing{alert="silence"}')),
    ("TranslationStopped", flag('live_monitor_alert_firing{alert="connection"}')),
    ("TranslationLagDrifting", flag('live_monitor_alert_firing{alert="drift"}')),
    ("TranslationBudgetBroken", [('live_monitor_budget_met{budget="laal_s<3"}', "NaN " * 71, "0+0x70")]),
    ("WatchUntrusted", flag('live_monitor_alert_firing{alert="instrument"}')),
    ("WatchDiskFull", flag('live_monitor_alert_firing{alert="disk"}')),
    ("WatchWebhookFailing", [('live_monitor_errors_total{kind="webhook"}', "4+0x70", "4+0x60 9+0x9")]),
    ("TranslationSentenceLagHigh", histogram("live_monitor_sentence_lag_seconds", 5.0, 6.0, 0, 2)),
    ("TranslationLaalHigh", histogram("live_monitor_laal_seconds", 4.0, 5.0, 4, 6)),
    ("TranslationBacklogHigh", flag("live_monitor_backlog_seconds{}", 4, 6)),
    ("TranslationDeliveryFell", flag('live_monitor_alert_firing{alert="delivery"}')),
    ("TranslationDeliveryLow", flag("live_monitor_delivered_ratio{}", 0.9, 0.7)),
    ("TranslationAddedOutputHigh", flag("live_monitor_added_ratio{}", 0.1, 0.3)),
    ("TranslationCoverageLow", flag("live_monitor_coverage_ratio{}", 0.95, 0.8)),
    ("TranslationCallsFailing", [('live_monitor_errors_total{kind="deadline"}', "0+0x60 2+0x9", "0+0x60 3+0x9")]),
    *(
        (
            "TranslationNoGoodCall",
            [
                *flag("process_start_time_seconds{}", 0, 0),
                ("live_monitor_last_success_timestamp_seconds{}", "0+60x70", failing),
            ],
        )
        for failing in ("NaN " * 71, "60+0x70")
    ),
]


@pytest.mark.slow
@needs_prometheus
def test_each_rule_fires_on_its_own_fault_and_on_nothing_else(tmp_path):
    def case(series, column, firing):
        return {
            "interval": "1m",
            "input_series": [
                {"series": each[0].replace("{", '{job="live-monitor",'), "values": each[column].strip()}
                for each in series
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "65m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
                }
            ],
        }

    rules = [rule.get("alert") for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
    assert set(filter(None, rules)) == {name for name, _ in CASES}
    tests = [case(series, *each) for name, series in CASES for each in ((1, []), (2, [name]))]
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    for command in (["check", "rules", RULES], ["test", "rules", tmp_path / "test.yml"]):
        done = subprocess.run(["promtool", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@needs_prometheus
def test_a_lag_below_zero_is_no_restart_and_counts_in_the_mean(tmp_path):
    """A call a minute, and every third is early: the mean of 3, 3 and -1.5 s is 1.5 s."""
    exporter, series = Exporter([], {"system": "Acme", "language": "de"}), {}
    for lag_s in [3, 3, -1.5] * 11:
        item = linked("a", [lag_s]).item
        metrics = item.metrics.model_copy(update={"laal_s": lag_s, "end_offset_s": lag_s})
        exporter.call_ended(
            item.model_copy(update={"metrics": metrics}), talk("a", [lag_s]).item.segments, whole_file=True
        )
        for each in (each for family in exporter.registry.collect() for each in family.samples):
            if each.name.startswith("live_monitor") and each.name.endswith(("_sum", "_count", "_total", "_bucket")):
                labels = ",".join(f'{name}="{value}"' for name, value in each.labels.items())
                series.setdefault(f"{each.name}{{{labels}}}", []).append(each.value)
    assert all(values == sorted(values) for values in series.values())

    means = [
        f"live_monitor:{name}_seconds:mean15m" for name in ("linked_word_lag", "sentence_lag", "laal", "end_offset")
    ]
    means += [query for query in dashboard_queries() if "laal" in query or "end_offset" in query]
    right = [{"labels": '{language="de",system="Acme"}', "value": 1}]
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": " ".join(map(str, values))} for name, values in series.items()],
        # Prometheus 3 leaves out the window's first sample, which moves the mean a little.
        "promql_expr_test": [
            {"expr": f"abs(({mean}) - 1.5) < bool 0.15", "eval_time": "30m", "exp_samples": right} for mean in means
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": [case]}))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
    assert len(means) == 6 and done.returncode == 0, done.stdout + done.stderr


def test_the_rules_name_only_metrics_that_exist():
    exporter = Exporter(budgets.parse(["laal_s<3"]))
    names = {sample.name for family in exporter.registry.collect() for sample in family.samples}
    used = {each[0].partition("{")[0] for _, series in CASES for each in series}
    assert {name for name in used if name.startswith("live_monitor_")} <= names


def test_word_lag_is_served_now_over_the_window_and_for_each_word():
    exporter = Exporter([])
    exporter.update(status(moment(5, course=Course(lag_s=2.5), laal_s=4), figures={"word_lag_p90_s": 3.5}), [])
    assert [value(exporter, f"{name}_seconds") for name in ("word_lag", "word_lag_p90", "lag")] == [2.5, 3.5, 4]
    assert isnan(value(exporter, "word_lag_median_seconds"))
    exporter.call_ended(linked("a", [1, None, 2]).item, [], whole_file=True)
    assert [value(exporter, f"linked_word_lag_seconds_{part}") for part in ("count", "sum")] == [2, 3]
