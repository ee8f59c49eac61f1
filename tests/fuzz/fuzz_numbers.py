"""Whatever a text holds, its numbers are read quickly."""

import pytest

from live_monitor.errors import InputError
from live_monitor.metrics.numbers import folded, numbers_in
from tests.fuzz.damage import fuzz

SEEDS = {
    "en": "two and a half million, 1,400.5, nineteen oh five, three point one four, 10:30 pm, 2 to 3 billion",
    "de": "zweitausendfünf, halb elf, 15 Uhr 30, 1.400,5 Mio., 12.03.2020",
    "zh": "三亿五千万 一九〇五年 百分之三点五 十点半 1,250 万",
}


@pytest.mark.parametrize("language", SEEDS)
def test_numbers(language):
    def attempt(data):
        numbers_in(folded(data.decode(errors="replace"), language), language)

    fuzz(SEEDS[language].encode(), attempt, InputError)
