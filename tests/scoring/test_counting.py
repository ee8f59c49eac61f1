"""Words are counted and timed as they were spoken, however they are written."""

from dataclasses import replace

import pytest

from live_monitor.analysis.observations import Track
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.scoring.counting import as_spoken, reference_length
from live_monitor.scoring.scorer import _text_observations
from live_monitor.settings import Settings


def heard(transcript):
    """As if it had been recognised, a word each second."""
    output = TextOutput("log-delays", [(at, f"{word} ") for at, word in enumerate(transcript.split())])
    text = _text_observations(Input("a", "a", "a", 10), output, Settings())
    return replace(text, heard=text.captions, captions=Track())


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("it cost $3 million then", "it cost three million dollars then"),
        ("€2.5 Billion", "two point five Billion euros"),
        ("£4 hundred thousand", "four hundred thousand pounds"),
        ("a $3-million loss", "a three million dollars loss"),
        ("$3 millionaires lost", "three dollars millionaires lost"),
        ("3 million people", "three million people"),
    ],
)
def test_a_currency_is_said_after_all_of_its_amount(written, spoken):
    observed = as_spoken(heard(written))
    assert [word.text for word in observed.heard.words] == spoken.split()
    assert reference_length(observed, written) == len(spoken.split())
