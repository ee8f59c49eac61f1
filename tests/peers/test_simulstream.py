"""simulstream's own server and scorer, beside our adapter and our import of that server's log."""

import json
import subprocess

import pytest

import live_monitor
from testkit.command import program
from testkit.json_services import SEAMLESS
from testkit.speech import silence
from tests.peers.conftest import PROGRAMS, listening

SCORE = """
import json, sys, types
from simulstream.metrics import readers, stats
log = readers.LogReader(types.SimpleNamespace(detokenizer_type="simuleval", latency_unit=sys.argv[2]), sys.argv[1])
[output] = log.final_outputs_and_latencies().values()
print(json.dumps([output.final_text, stats.NormalizedErasure().compute(log), output.ideal_delays]))
"""
TRANSLATIONS = {
    "word": [
        "We meet",
        "We meet at two",
        "We will meet at two in",
        "We will meet at two in the hall",
        "We will meet at two in the great hall today.",
    ],
    "spm": [
        "▁Wir ▁tre ffen",
        "▁Wir ▁tre ffen ▁uns ▁im ▁Sa al",
        "▁Wir ▁tre ffen ▁uns ▁um ▁zwei ▁im",
        "▁Wir ▁tre ffen ▁uns ▁um ▁zwei ▁in ▁der ▁gro ßen ▁Hal le .",
    ],
}
SPLIT_WORD = ["▁Wir ▁tre", "▁Wir ▁tre ffen ▁uns ▁im ▁Sa al", "▁Wir ▁tre ffen ▁uns ▁im ▁Sa lon"]


def three_readings(measure, folder, unit, translations):
    """Our live call, our import of the log, and their scorer's text, erasure and delays."""
    (folder / "script.json").write_text(json.dumps({"unit": unit, "translations": translations}))
    python, log = program("simulstream", "python"), folder / "metrics.jsonl"
    with listening(python, PROGRAMS / "simulstream_server.py", folder) as address:
        named = {"session": {"metrics_metadata.wav_name": "talk.wav"}}  # their scorer needs a name
        live = measure(f"ws://{address}", "simulstream", silence(3), options=named)
    theirs = json.loads(subprocess.run([python, "-c", SCORE, log, unit], stdout=subprocess.PIPE, check=True).stdout)
    [imported] = live_monitor.score(log).items
    print(f"\n{unit}: theirs {theirs[:2]}, live {live.system_text!r} {live.metrics.erasure}")
    assert (imported.id, imported.system_text) == ("talk", theirs[0])
    assert imported.metrics.erasure == pytest.approx(theirs[1], abs=1e-3) and theirs[1] > 0
    return live, imported, theirs


@pytest.mark.parametrize("unit", TRANSLATIONS)
def test_text_and_erasure_are_those_of_its_own_scorer(measure, tmp_path, unit):
    live, imported, (text, _, delays_s) = three_readings(measure, tmp_path, unit, TRANSLATIONS[unit])
    assert (live.complete, live.system_text, live.metrics.erasure) == (True, text, imported.metrics.erasure)
    assert [word.end_s for word in imported.text_words] == pytest.approx(delays_s)
    assert [word.end_s for word in live.text_words] == pytest.approx(delays_s, abs=0.2)


def test_only_the_log_shows_that_a_message_began_inside_a_word(measure, tmp_path):
    """This tokeniser drops the space at the start of a message, so such a one looks like a new word."""
    live, imported, _ = three_readings(measure, tmp_path, "spm", SPLIT_WORD)
    assert (live.system_text, imported.system_text) == ("Wir tre ffen uns im Salon", "Wir treffen uns im Salon")
    assert any("some may be split" in warning for warning in live.warnings)


def test_a_processor_that_wants_seamless_codes(measure, tmp_path):
    script = {"unit": "word", "translations": ["Ci vediamo"], "targets": SEAMLESS}
    (tmp_path / "script.json").write_text(json.dumps(script))
    with listening(program("simulstream", "python"), PROGRAMS / "simulstream_server.py", tmp_path) as address:
        bare, told = (
            measure(f"ws://{address}", "simulstream", silence(2), lang="it", options=options)
            for options in ({}, {"codes": "seamless"})
        )
    assert "--set codes=seamless" in bare.end_reason and told.system_text == "Ci vediamo"
