"""The names that the released docs show keep working. Add to these lists, and never take away."""

from functools import reduce
from importlib import import_module, metadata

import pytest
import typer

from live_monitor.cli import main
from live_monitor.cli.app import app
from live_monitor.comparison.records import Comparison, Ranking
from live_monitor.quality import applying
from live_monitor.result import Result
from live_monitor.watching.prometheus import Exporter
from live_monitor_adapters import registry

PYTHON = {
    "live_monitor": "measure measure_each score opened watch compare report export LiveMonitorError metrics.laal",
    "live_monitor.comparison": "compare rank verdict gate intervals",
    "live_monitor.opinion": "scores",
    "live_monitor.quality": "Sample Score NotMeasured",
    "live_monitor.running.saved": "read_result",
    "live_monitor.result": "Result.to_json Result.to_frame Result.exit_status",
    "live_monitor_adapters": """
        Adapter Link WebSocketAdapter Wire JsonWire NetworkOptions Captions
        Audio Text Ready Finished Reply Problem Note Revision Renew Cancel
    """,
    "live_monitor_replay": "",
}
SCORING_FLAGS = """
    --align --align-model --anchor --asr --comet-model --device --embedding-model --jitter-buffer-ms --link-model
    --metric --no-word-lag --playout --pragmatic-model --protocol --ref --ref-audio --ref-file --segmenter
    --segments --source-lang --source-text --speaker-model --word-lag
"""
FLAGS = {
    "demo": f"""
        {SCORING_FLAGS} --budget --frame-ms --json --junit --listen --listen-device --live-asr --max-tail-s --model
        --network --output --quiet --quiet-s --verbose --words-per-min -o -q -v
    """,
    "run": f"""
        {SCORING_FLAGS} --adapter --budget --calls-per-min --expect --frame-ms --json --junit --lang --limit
        --listen --listen-device --live-asr --max-tail-s --network --output --output-rate --parallel --quiet
        --quiet-s --repeat --resume --set --settings --verbose --words-per-min -o -q -v
    """,
    "watch": f"""
        {SCORING_FLAGS} --adapter --budget --drift-s --duration-s --every --expect --frame-ms --json --junit --keep
        --lang --limit --listen --listen-device --live-asr --max-call-s --max-tail-s --network --output
        --output-rate --prometheus --quiet-s --set --settings --silence-s --webhook --window-s --words-per-min -o
    """,
    "replay": f"""
        {SCORING_FLAGS} --budget --elapsed --expect --json --junit --lang --listen --listen-device --live-asr
        --output-rate --quiet --speed --test-set --verbose -q -v
    """,
    "score": f"""
        {SCORING_FLAGS} --budget --cluster --elapsed --expect --json --junit --lang --live-asr --output-rate --quiet
        --test-set --verbose -q -v
    """,
    "compare": f"""
        {SCORING_FLAGS} --anonymise --elapsed --expect --fail-on-worse --figure --format --json --lang --latency
        --name --output-rate --quality --rank --ratings --regime --show --test-set
    """,
    "report": f"""
        {SCORING_FLAGS} --anonymise --audio-mb --elapsed --expect --lang --name --output --output-rate --ratings
        --test-set -o
    """,
    "listening-test": f"""
        {SCORING_FLAGS} --elapsed --expect --items --lang --output --output-rate --seed --test-set -o
    """,
    "export": f"{SCORING_FLAGS} --elapsed --expect --lang --name --output --output-rate --test-set --to -o",
    "calibrate": "--delay-s --json --seconds --transport",
    "adapters": "",
    "devices": "",
    "doctor": "--json",
    "setup": "--asr --python",
    "serve echo": "--delay-s --host --port --transport",
    "serve interpreter": "--host --model --port --source-lang --step-s",
}
# Keys by where they are in the JSON of a result and of a comparison.
JSON_KEYS = {
    "result": "format signature summary items unplayed budgets load",
    "result.summary": """
        items scored counts not_measured failed_by_cause doubtful_by_cause doubt failure_rate played_again
        over_items
    """,
    "result.summary.over_items": "items p10 median p90 max low high",
    "result.items": """
        id source_id source_name ended_by end_reason timed source_duration_s reference reference_length source_text
        transcript system_text metrics not_measured words text_words source_words links source_speech heard_speech
        segments invented instrument network details warnings verdict announcements leak output_rate
        output_rate_origin likely_output_rate renewals_s
    """,
    "result.items.metrics": """
        word_lag_s word_lag_p90_s word_lag_drift_s_per_min linked_share laal_s end_offset_s asr_bleu asr_chrf
        start_offset_s yaal_s al_s ap dal_s arrival_laal_s backlog_max_s audio_end_offset_s atd_s gap_count
        gap_total_s text_laal_s text_bleu text_chrf long_yaal_s stream_laal_s lag_p50_s lag_p90_s drift_s_per_min
        coverage invented_share lag_framing_s lag_system_s lag_to_caption_s lag_caption_to_audio_s lag_playout_s
        round_trip_s length_ratio caption_agreement text_first_laal_s erasure stall_count stall_total_s connect_s
        ready_s packet_loss laal_words al_words dal_words ap_words
    """,
    "result.items.words": "text start_s end_s arrived_s first_s",
    "result.items.links": "source word lag_s framing_s system_s to_caption_s caption_to_audio_s playout_s",
    "result.items.segments": "start_s end_s text lag_s yaal_s laal_s reference source_text group words",
    "result.items.invented": "start_s end_s text words",
    "result.items.instrument": "send_lateness_ms loop_lag_ms send_blocked_ms trusted",
    "result.items.instrument.send_lateness_ms": "p50 p99 max",
    "result.items.network": "packets lost jitter_ms",
    "result.items.verdict": "state cause reason",
    "result.items.leak": "delay_s level_db",
    "result.budgets": "metric comparison limit over_items value met doubt",
    "result.load": """
        streams at_once items failed untrusted laal_s end_offset_s word_lag_s lateness_p99_ms send_blocked_max_ms
        gave_way reasons
    """,
    "result.load.laal_s": "calls p50 p90 max",
    "comparison": "format verdict items runs metrics warnings shared_items gate",
    "comparison.runs": """
        name signature items failed missing untrusted doubtful failed_by_cause shared failed_share unplayed doubt
        unfit
    """,
    "comparison.metrics": "label items values covered differences not_measured",
    "comparison.metrics.values": "value low high units unit reason",
    "comparison.metrics.differences": "value low high units unit reason verdict statement items between p_value",
    "comparison.gate": "outcome metrics statements",
    "ranking": "format verdict items runs metrics warnings latency quality regimes unranked comparisons",
    "ranking.regimes": "label limit standings",
    "ranking.regimes.standings": "run name rank pareto beats reason",
}
PROMETHEUS = """
    linked_word_lag_seconds sentence_lag_seconds laal_seconds end_offset_seconds connect_seconds ready_seconds
    sentences calls verdicts errors reconnections lag_seconds word_lag_seconds word_lag_median_seconds
    word_lag_p90_seconds word_lag_drift_seconds_per_minute linked_ratio coverage_ratio quality_score healthy
    backlog_seconds unanswered_speech_seconds in_call last_success_timestamp_seconds instrument_trusted
    instrument_send_lateness_p99_seconds instrument_loop_lag_p99_seconds instrument_send_blocked_p99_seconds
    alert_firing budget_met
"""


@pytest.mark.parametrize("module", PYTHON)
def test_python_names(module):
    imported = import_module(module)
    for name in PYTHON[module].split():
        reduce(getattr, name.split("."), imported)


@pytest.mark.parametrize("name", FLAGS)
def test_commands_and_flags(name):
    command = reduce(lambda group, word: group.commands[word], name.split(), typer.main.get_command(app))
    assert set(FLAGS[name].split()) <= {flag for each in command.params for flag in each.opts + each.secondary_opts}


def test_exit_statuses():
    assert (main.BAD_INPUT, main.INTERRUPTED, main.CRASHED) == (2, 3, 4)


@pytest.mark.parametrize("path", JSON_KEYS)
def test_json_keys(path):
    top, *keys = path.split(".")
    whole = {"result": Result, "comparison": Comparison, "ranking": Ranking}[top].model_json_schema(
        mode="serialization"
    )

    def properties(schema):
        """Of the record that this is, or that it holds."""
        if "$ref" in schema:
            return whole["$defs"][schema["$ref"].rpartition("/")[2]]["properties"]
        return properties(schema.get("items") or schema.get("additionalProperties") or schema["anyOf"][0])

    assert set(JSON_KEYS[path].split()) <= set(reduce(lambda at, key: properties(at[key]), keys, whole["properties"]))


def test_prometheus_names():
    assert {f"live_monitor_{name}" for name in PROMETHEUS.split()} <= {
        family.name for family in Exporter(()).registry.collect()
    }


def test_entry_points():
    assert (registry.ENTRY_POINTS, applying.GROUP) == ("live_monitor.adapters", "live_monitor.metrics")
    [script] = metadata.entry_points(group="console_scripts", name="live-monitor")
    assert script.load() is main.main
