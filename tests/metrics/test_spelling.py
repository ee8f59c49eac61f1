"""What nobody can hear moves no score and no count: scripts, marks, and numbers in digits or in words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor import metrics, numerals
from live_monitor.errors import InputError
from live_monitor.languages import KNOWN, language_of, units
from live_monitor.metrics.text_quality import normalised_pair
from live_monitor.models.recognisers import weakness
from live_monitor.wording import in_words
from tests.test_properties import seeded


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("en", "I don't think it's John's.", "I don’t think it’s John’s."),
        ("en", "He left (as we knew) at noon.", "He left, as we knew, at noon."),
        ("fr", "L'eau qu'il boit", "L’eau qu’il boit"),
        ("zh", "橋下垂直淨空很高", "桥下垂直 净空很高"),
        ("zh", "该项目于2011年8月完工，高15米", "该项目于二零一一年八月完工，高十五米"),
        ("zh", "增长了6%，有2个人", "增长了百分之六，有两个人"),
        ("ja", "15メートルです", "十五メートルです"),
        (
            "de",
            "Es kamen 1.250 Gäste im Jahr 1984.",
            "Es kamen tausendzweihundertfünfzig Gäste im Jahr neunzehnhundertvierundachtzig.",
        ),
        ("de", "Um 6 % auf 2.000", "Um sechs Prozent auf 2000"),
        ("ru", "Он пришёл с 2 друзьями и 300 книгами.", "Он пришел с двумя друзьями и тремястами книгами."),
        ("fr", "Il a 91 ans", "Il a quatre-vingt-onze ans"),
        ("es", "Hay 21 casas", "Hay veintiuna casas"),
        ("ar", "ذَهَبَ الوَلَدُ إلى المَدْرَسَةِ شيوعاً", "ذهب الولد الى المدرسة شيوعا"),
        ("he", "שָׁלוֹם עוֹלָם", "שלום עולם"),
        ("tr", "İstanbul'da IŞIK var", "istanbul'da ışık var"),
        ("sr", "Љубав је лепа", "Ljubav je lepa"),
        ("fa", "می\u200cروم به خانه", "میروم به خانه"),
    ],
)
def test_two_spellings_score_alike_whichever_is_the_reference(language, one, other):
    for transcript, reference in ((one, other), (other, one)):
        heard, wanted = normalised_pair(transcript, reference, language, None)
        assert heard == wanted != ""


def test_another_number_is_still_wrong():
    heard, wanted = normalised_pair("Es kamen 16 Gäste", "Es kamen fünfzehn Gäste", "de", None)
    assert heard != wanted


@pytest.mark.parametrize("language", ["en", "de"])
def test_saying_a_clause_in_brackets_scores_higher_than_leaving_it_out(language):
    reference = "The river (which floods each spring) runs past the old mill."
    said, left_out = (
        metrics.chrf(*([side] for side in normalised_pair(text, reference, language, None)))
        for text in (reference.replace("(", "").replace(")", ""), "The river runs past the old mill.")
    )
    assert said == 100 > left_out


def test_marks_cut_no_word_unless_the_stock_normaliser_is_asked_for():
    assert normalised_pair("", "İki ذَهَبَ", "tr", None)[1] == "iki ذهب"
    assert normalised_pair("", "Ein (kleines) Haus", "de", None, stock=True)[1] == "ein haus"


@seeded
@given(st.text("0123456789.,:-% $年a٣", max_size=24), st.sampled_from(sorted(KNOWN)))
def test_any_digits_have_readings_or_none_and_stay_without_a_reference(text, language):
    assert all(all(ways) for ways in (numerals.readings(each, language) for each in numerals.NUMBER.finditer(text)))
    assert numerals.spelt_as(text, "", language) == text


@pytest.mark.parametrize(
    ("code", "language"),
    [
        ("nb", "no"),
        ("jv", "jw"),
        ("fil", "tl"),
        ("cmn", "zh"),
        ("spa", "es"),
        ("ger", "de"),
        ("iw", "he"),
        ("arb", "ar"),
        ("cmn_hans_cn", "zh"),
        ("nob-NO", "no"),
        ("yue", "yue"),
    ],
)
def test_the_usual_codes_of_a_language_are_accepted(code, language):
    assert language_of(code) == language


@pytest.mark.parametrize("code", ["xx", "english", "", "tlh"])
def test_other_codes_are_refused(code):
    with pytest.raises(InputError, match="unknown language"):
        language_of(code)


def test_khmer_is_counted_by_character():
    assert len(units("ខ្ញុំស្រលាញ់ភាសាខ្មែរ", "km")) > 10


def test_a_better_model_is_named_only_where_one_is_needed():
    assert weakness("small", "de") is None and weakness("large-v3-turbo", "hi") is None
    assert "large-v3-turbo" in in_words(weakness("small", "hi")) and "tuned" in in_words(weakness("large-v3", "km"))
    assert weakness("parakeet", "fi") is None and weakness("parakeet", "ja") is None
    assert "Use --asr parakeet." in in_words(weakness("small", "fi"))
    assert in_words(weakness("parakeet", "hi")).startswith("Whisper small hears hi poorly")
    assert in_words(weakness("parakeet", "sl")).startswith("Parakeet hears sl poorly")
