"""`--anonymise`: nothing in the file names a system, and no figure changes."""

import base64
import json
import re

import pytest

from live_monitor.findings import failed, warning
from live_monitor.views.report import render
from testkit.command import live_monitor
from testkit.results import clip, result_of, talk
from testkit.speech import streamed
from tests.views.report.pages import changed, items_in, recorded


def names_in(report, *names):
    clips = [item["audio"]["mp4"] for item in items_in(report) if item["audio"]]
    text = re.sub(r"[\w+/]{40,}", "", report)  # base64 spells short words by chance
    text += "".join(base64.b64decode(each).decode("latin-1") for each in clips)
    return [name for name in names if name in text.lower()]


def test_no_name_is_left_and_no_figure_moves(tmp_path, source, reply):
    system = {"name": "Quuxlate", "url": "wss://eu.zorblax.example:8443/v2", "adapter": "flimflam"}
    system["options"] = {"model": "wibble-large"}
    findings = [
        failed("error", at_s=2, reason="Unheardof Inc. says no", has_output=True),
        warning("service_warning", text="Unheardof is busy"),
        warning("announcements", text='Say "hi" to Unheardof: now', at_s=0.1, count=1),
        warning("stops_mid_sound", reason="Unheardof (1011): gone"),
        warning("proxy", address="gateway.unheardof.example"),
        warning("not_relayed", reason="with the flimflam adapter, wss://eu.zorblax.example:8443/v2 is slow"),
        warning("metric_warning", text="Unheardof sounds odd. Listen"),
        warning("unfitted_times", model="/home/grommet-v2/whisper"),
    ]
    others = {
        "findings": findings,
        "end_reason": "Unheardof Inc. says no",
        "details": {"mine": {"path": "/runs/unheardof"}},
        "signature": {"session": '{"voice":"unheardof"}', "asr": "/home/grommet-v2/whisper"},
        "source_name": "unheardof.wav",
    }
    broken = recorded(tmp_path / "one", source, streamed(reply, 1), header={"system": system}, **others)
    broken = changed(broken, not_measured={"atd_s": "it failed: Unheardof"})
    boastful = talk("two", [1, 2], ["I am Zorblax", "by Quuxlate and Wibble"], system_text="from Grommet")
    results = [result_of([broken, boastful], "runs/grommet-v2"), result_of([clip("one"), talk("two", [2, 3])])]
    names = "quuxlate", "zorblax", "flimflam", "wibble", "unheardof", "grommet", "snorkel", "plinth"

    plain, hidden = (render(results, ["Snorkel", "plinth"], 1, anonymise=each) for each in (False, True))
    assert names_in(plain, *names) == list(names)
    assert names_in(hidden, *names) == []
    assert "<bdi>System A</bdi> failed 1 of 2 items" in hidden and "The system gave a warning: [hidden]" in hidden

    def measured(report):
        return [[each for each in item["figures"] if isinstance(each, list)] for item in items_in(report)]

    assert measured(hidden) == measured(plain)


def test_items_named_after_their_system_are_numbered_and_still_pair():
    results = [result_of([clip("zorblax_1", lag_s), clip("b", lag_s)]) for lag_s in (1, 2)]
    report = render(results, ["zorblax", "other"], 0, anonymise=True)
    assert [item["id"] for item in items_in(report)] == ["item-1", "item-2"] * 2
    assert names_in(report, "zorblax") == [] and "System A was ahead of System B" in report


def test_a_folder_s_name_that_the_speaker_says_too_stays_in_the_transcript():
    result = result_of([clip("a", said="the first thing", reference="The first thing.")], "runs/first")
    [item] = items_in(render([result], ["first"], 0, anonymise=True))
    assert (item["transcript"], item["reference"]) == ("the first thing", "The first thing.")


@pytest.mark.slow
def test_the_command_prints_the_key_that_the_file_lacks(tmp_path):
    for name, delay_ms in (("zorblax", 1000), ("quuxlate", 2000)):
        line = {"index": 0, "prediction": "a b", "delays": [delay_ms] * 2, "reference": "a b", "source_length": 3000}
        (tmp_path / name).mkdir()
        (tmp_path / name / "instances.log").write_text(json.dumps(line | {"source": ["talk.wav"]}))
    done = live_monitor("report", "zorblax", "quuxlate", "--anonymise", "-o", "r.html", cwd=tmp_path)
    assert done.stdout.splitlines()[1:] == ["System A is zorblax.", "System B is quuxlate."], done.stderr
    assert names_in((tmp_path / "r.html").read_text(encoding="utf-8"), "zorblax", "quuxlate") == []
