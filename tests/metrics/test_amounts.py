"""An amount scores the same in digits as with scale words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor import numerals
from live_monitor.languages import KNOWN, join_units
from live_monitor.metrics.text_quality import SCALE_WORDS, normalised_pair, written_as
from testkit import scale_words
from tests.test_properties import seeded


def alike(one, other, language):
    pairs = normalised_pair(one, other, language, None), normalised_pair(other, one, language, None)
    return {heard == wanted for heard, wanted in pairs}


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("ru", "Пришло 60 тысяч человек", "Пришло 60000 человек"),
        ("ru", "к 60 тысячам и 2 млн", "к 60 000 и 2 миллионам"),
        ("ru", "2 миллиона 300 тысяч", "2300000"),
        ("ru", "Стоило 60 тысяч 2 года назад", "Стоило 60000 2 года назад"),
        ("de", "1,5 Millionen Gäste", "1.500.000 Gäste"),
        ("de", "1,5 Mio. Gäste", "eine Million fünfhunderttausend Gäste"),
        ("de", "1,250 Milliarden", "1250 Millionen"),
        ("es", "2 mil 500 millones", "2.500.000.000"),
        ("fr", "3,2 milliards", "3 200 000 000"),
        ("it", "60mila", "60.000"),
        ("hu", "60 ezer", "60000"),
        ("ro", "60 de mii", "60.000"),
        ("sr", "60 hiljada", "60000"),
        ("sw", "watu elfu 60", "watu 60,000"),
        ("ar", "٦٠ ألف", "60000"),
        ("hi", "5 लाख 20 हज़ार", "5,20,000"),
        ("ne", "2 करोड", "20000000"),
        ("ta", "5 லட்சம்", "500000"),
        ("en", "1.5 lakh people and 2 million cars", "150,000 people and 2,000,000 cars"),
        ("zh", "有6萬人", "有60000人"),
        ("zh", "有1.5亿人", "有一亿五千万人"),
        ("ja", "3億5000万円", "350,000,000円"),
        ("ko", "1억 2천만명", "120000000명"),
        ("th", "2 ล้านคน", "2,000,000 คน"),
    ],
)
def test_one_amount_scores_alike_whichever_is_the_reference(language, one, other):
    assert alike(one, other, language) == {True}


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("ru", "60 тысяч", "6000"),
        ("ru", "60 тысяч", "60 миллионов"),
        ("de", "2 Billionen", "2.000.000.000"),
        ("es", "5 m", "5.000.000"),
        ("es", "5 millas", "5000"),
    ],
)
def test_another_amount_is_still_wrong(language, one, other):
    assert alike(one, other, language) == {False}


def test_every_language_whose_numbers_we_spell_has_its_scale_words():
    def said(digits, language):
        return [join_units(list(way), language) for way in numerals.readings(numerals.NUMBER.match(digits), language)]

    def mixed(language):
        """Sixty thousand, or six myriads, with the count in digits."""
        whole = said("60000", language)[0]
        starts = [(count, way) for count in ("60", "6") for way in sorted(said(count, language), key=len, reverse=True)]
        return next((count + whole.removeprefix(way) for count, way in starts if whole.startswith(way)), None)

    written = {each: mixed(each) for each in sorted(KNOWN - {"sw"}) if said("60000", each)}
    assert len(written) > 60
    assert {each: text for each, text in written.items() if not text or alike(text, "60000", each) != {True}} == {}


PARTS = st.lists(st.sampled_from(["6", "60", "000", "1,5", ".", " ", " тысяч", " млн", "万", "億", "千"]), max_size=12)


@seeded
@given(PARTS.map("".join), PARTS.map("".join), st.sampled_from(["ru", "ja", "sw"]))
def test_any_amounts_leave_the_reference_alone_and_match_themselves(one, other, language):
    assert normalised_pair(one, other, language, None)[1] == normalised_pair("", other, language, None)[1]
    assert written_as(one, one, language, unchanged) == one == written_as(one, "", language, unchanged)


def unchanged(text, language):
    return text


def test_the_table_of_scale_words_is_cldr_s():
    assert SCALE_WORDS.read_text(encoding="utf-8") == scale_words.table(), "Run: python -m testkit.scale_words"
