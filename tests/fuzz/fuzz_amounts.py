"""Whatever digits and scale words two texts hold, they are normalised quickly."""

import pytest

from live_monitor.errors import InputError
from live_monitor.metrics.text_quality import normalised_pair
from tests.fuzz.damage import fuzz

SEEDS = {"ru": "2 миллиона 300 тысяч и 1,5 млн", "ja": "3億5000万円 と 1,250 万", "sw": "elfu 60 na milioni 1.5"}


@pytest.mark.parametrize("language", SEEDS)
def test_amounts(language):
    def attempt(data):
        text = data.decode(errors="replace")
        normalised_pair(text, SEEDS[language], language, None), normalised_pair(SEEDS[language], text, language, None)

    fuzz(SEEDS[language].encode(), attempt, InputError)
