"""Runs with several outputs are compared output by output, or not at all."""

import json

import pytest

import live_monitor
from live_monitor import InputError
from testkit.outputs import booth, event


@pytest.fixture
def runs(save):
    """German got as much faster as French got slower."""
    plain = booth("de", 2, output_name=None)
    old, new = event(booth("de", 3), booth("fr", 2)), event(booth("de", 2), booth("fr", 3))
    save({"old": old, "new": new, "less": event(booth("de", 2), booth("ja", 2)), "plain": event(plain)})
    return [old, new]


def test_the_gate_fails_for_the_one_output_that_got_worse(runs, command):
    status, out, err = command("old", "new", "--fail-on-worse", "--json")
    found = json.loads(out)["outputs"]
    assert status == 1 and "fr: new is worse than old" in err
    assert {name: each["gate"]["outcome"] for name, each in found.items()} == {"de": "passed", "fr": "worse"}
    assert found["fr"]["metrics"]["word_lag_s"]["differences"][1]["value"] == 1
    assert command("old", "new", "--fail-on-worse", "--lang", "de")[0] == 0


@pytest.mark.parametrize(("form", "title"), [("terminal", "== fr =="), ("markdown", "## fr"), ("latex", "% fr")])
@pytest.mark.parametrize("how", [[], ["--rank"]])
def test_each_output_has_its_own_table(runs, command, form, title, how):
    assert title in command("old", "new", "--format", form, *how)[1].splitlines()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["old", "less"], "old has no output ja"),
        (["old", "plain"], "plain has one output, and another run has several"),
        (["old", "less", "--lang", "fr"], "less has no output 'fr'"),
        (["old", "plain", "--lang", "fr"], "plain, a saved result in another language"),
        (["old", "new", "--figure", "a.svg"], "a figure is of one output"),
    ],
)
def test_outputs_that_do_not_pair_are_refused(runs, command, arguments, words):
    with pytest.raises(InputError, match=words):
        command(*arguments)


@pytest.mark.parametrize("other", ["less", "plain"])
def test_lang_chooses_the_output_that_both_have(runs, command, other):
    assert command("old", other, "--lang", "de")[1].startswith(f"{other} is faster than old by 1.00 s")


def test_python_compares_the_output_that_is_chosen(runs):
    with pytest.raises(InputError, match="a comparison is of one output, and a has 2: de, fr"):
        live_monitor.compare(runs, names="ab")
    assert live_monitor.compare(runs, names="ab", lang="fr").verdict.startswith("a is faster than b by 1.00 s")
