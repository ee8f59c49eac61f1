"""Every code that the source can give has a sentence, and every sentence has a code that gives it."""

import ast
from pathlib import Path

import live_monitor
from live_monitor.watching.watch_events import OF_AN_ALERT
from live_monitor.wording import SENTENCES

SOURCE = Path(live_monitor.__file__).parent
PLACE_OF_CODE = {"failed": 0, "doubtful": 0, "warning": 0, "found": 1}
# Codes that are given through a variable: a call's `ended_by`, and the cause of speech in another language.
BY_VARIABLE = {"error", "interrupted", "wrong_language"}


def codes_in(paths):
    codes = set()
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in PLACE_OF_CODE:
                at = PLACE_OF_CODE[node.func.id]
                codes |= {each.value for each in node.args[at : at + 1] if isinstance(each, ast.Constant)}
    return codes


def test_the_codes_of_items_and_comparisons_are_those_with_a_sentence():
    paths = set(SOURCE.rglob("*.py")) - set(SOURCE.glob("watching/*.py"))
    assert codes_in(paths) | BY_VARIABLE == set(SENTENCES)


def test_the_codes_of_alerts_are_those_with_a_sentence():
    assert codes_in(SOURCE.glob("watching/*.py")) == set(OF_AN_ALERT)
    assert not OF_AN_ALERT.keys() & SENTENCES.keys()
