"""A recogniser writes a number in digits or in words, as it pleases. Nothing that is measured depends on which."""

import random
import re
from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import pytest

from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.live_links import LiveLinks
from live_monitor.analysis.observations import Packets, Track
from live_monitor.analysis.respelling import Respelling, respelt, timed_as_in
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.analysis.sentences.segmenters import Choice
from live_monitor.evidence import Word
from live_monitor.inputs.entries import Annotations, Sentence
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.languages import written_units
from live_monitor.scoring import by_word
from live_monitor.scoring.item import measure_item
from live_monitor.scoring.scorer import _text_observations
from live_monitor.scoring.verdict import judged
from live_monitor.settings import Settings
from live_monitor.speech.given_text import timed_text

DIGITS, WORDS = 0, 1
TALKS = {
    "en": (
        "The bridge was opened in {1967|nineteen sixty-seven} by the mayor of the city.",
        "Since then, traffic has grown by {25%|twenty five percent} every year.",
        "The town had {342|three hundred and forty two} houses and a small church.",
        "A ticket costs {$5|five dollars}, and the road is {1.5|one point five} kilometres long.",
        "Today {3 million|three million} people live near the river.",
        "On the {3rd|third} day the workers went home.",
    ),
    "de": (
        "Die Brücke wurde {1967|neunzehnhundertsiebenundsechzig} vom Bürgermeister der Stadt eröffnet.",
        "Seitdem ist der Verkehr jedes Jahr um {25 %|fünfundzwanzig Prozent} gewachsen.",
        "Die Stadt hatte {342|dreihundert zweiundvierzig} Häuser und eine kleine Kirche.",
        "Eine Fahrkarte kostet {5 $|fünf Dollar}, und die Straße ist {1,5|eins Komma fünf} Kilometer lang.",
        "Heute leben {3 Millionen|drei Millionen} Menschen in der Nähe des Flusses.",
        "Am {3.|dritten} Tag gingen die Arbeiter nach Hause.",
    ),
    "fr": (
        "Le pont a été ouvert en {1967|mille neuf cent soixante-sept} par le maire de la ville.",
        "Depuis, le trafic a augmenté de {25 %|vingt-cinq pour cent} chaque année.",
        "La ville avait {342|trois cent quarante-deux} maisons et une petite église.",
        "Un billet coûte {5 dollars|cinq dollars}, et la route fait {1,5|un virgule cinq} kilomètre de long.",
        "Aujourd'hui {3 000 000|trois millions} de personnes vivent près du fleuve.",
        "Le {3e|troisième} jour, les ouvriers sont rentrés chez eux.",
    ),
    "es": (
        "El puente fue inaugurado en {1967|mil novecientos sesenta y siete} por el alcalde de la ciudad.",
        "Desde entonces, el tráfico ha crecido un {25%|veinticinco por ciento} cada año.",
        "El pueblo tenía {342|trescientas cuarenta y dos} casas y una pequeña iglesia.",
        "Un billete cuesta {$5|cinco dólares}, y la carretera mide {1,5|uno coma cinco} kilómetros.",
        "Hoy viven {3 millones|tres millones} de personas cerca del río.",
        "El {3.º|tercer} día los obreros volvieron a casa.",
    ),
    "ru": (
        "Мост был открыт в {1967|тысяча девятьсот шестьдесят седьмом} году мэром города.",
        "С тех пор движение растёт на {25%|двадцать пять процентов} каждый год.",
        "В городе было {342|триста сорок два} дома и маленькая церковь.",
        "Билет стоит {5$|пять долларов}, а длина дороги {1,5|одна целая пять десятых} километра.",
        "Сегодня {3 млн|три миллиона} человек живут около реки.",
        "На {3-й|третий} день рабочие пошли домой.",
    ),
}
WRONG = {
    "en": "{871|eight hundred seventy-one}",
    "de": "{871|achthunderteinundsiebzig}",
    "fr": "{871|huit cent soixante et onze}",
    "es": "{871|ochocientas setenta y una}",
    "ru": "{871|восемьсот семьдесят один}",
}
PAIRS = [("en", "de"), ("de", "en"), ("fr", "en"), ("en", "es"), ("ru", "en"), ("en", "ru"), ("es", "fr")]
BOTH_FORMS = re.compile(r"\{(.*?)\|(.*?)\}")


@cache
def remembering_encoder():
    return cache(encoder_for(Settings()))


@pytest.fixture(autouse=True)
def encode_each_text_once(monkeypatch):
    monkeypatch.setattr(by_word, "encoder_for", lambda _: remembering_encoder())


def written(text, form):
    return BOTH_FORMS.sub(lambda number: number[1 + form], text)


def said(sentences, form, lag_s=0):
    """A sentence every 8 s. A number takes as long in either form, and its words are not evenly long."""
    words = []
    for index, sentence in enumerate(sentences):
        at_s = 8 * index + lag_s
        for both in re.findall(r"(?:\{.*?\}|\S)+", sentence):
            texts, length_s = written(both, form).replace(" %", "_%").replace(" $", "_$").split(), 0.3
            length_s *= len(written(both, WORDS).split())
            edges_s = [round(at_s + length_s * (at / len(texts)) ** 1.2, 6) for at in range(len(texts) + 1)]
            words += [TimedWord(f"{text.replace('_', ' ')} ", *edges_s[at : at + 2]) for at, text in enumerate(texts)]
            at_s += length_s
    return words


def track(words, language):
    return Track(
        language=language,
        speech=[(words[0].start_s, words[-1].end_s)],
        text=text_of(words),
        words=[Word(text=w.text.split()[0], start_s=w.start_s, end_s=w.end_s, arrived_s=w.start_s) for w in words],
        said=words,
        arrivals_s=[word.start_s for word in words],
    )


def measured(source, output, languages, reference=None, captions=None, **options):
    """`reference` is a text for each sentence."""
    settings = Settings(source_lang=languages[0], lang=languages[1], **options)
    sentences = tuple(Sentence(8 * at, 8 * at + 5, reference=each) for at, each in enumerate(reference or ()))
    observed = replace(
        _text_observations(Input("a", "a", "a", 48), TextOutput("log-delays", []), settings),
        folder=Path("nowhere"),
        source_kind="file",
        ended_s=70,
        annotations=Annotations(reference=reference and " ".join(reference), sentences=sentences),
        segmenter=Choice("lexical" if reference else None),
        source=track(source, languages[0]),
        heard=track(output, languages[1]) if output else Track(),
        captions=track(captions, languages[1]) if captions else Track(),
        packets=Packets(arrivals_s=[2], durations_s=[45]) if output else Packets(),
    )
    return judged(measure_item(observed)).item


def evidence(item):
    return {
        **item.metrics.model_dump(),
        "links": item.links,
        "source": [(word.start_s, word.end_s) for word in item.source_words],
        "output": [(word.start_s, word.end_s) for word in item.words],
        "stretches": [[each.model_dump(exclude={"text"}) for each in kind] for kind in (item.missed, item.added)],
        "numbers": [each.model_dump(exclude={"text"}) for each in item.numbers],
        "sentences": [each.model_dump(exclude={"text"}) for each in item.segments],
        "findings": [each.code for each in item.findings],
        "verdict": item.verdict,
    }


def faulty(language):
    """A number is dropped, one is wrong, a sentence is missed, and another is said again."""
    first, second, third, _, fifth, sixth = TALKS[language]
    return BOTH_FORMS.sub("", first), second, BOTH_FORMS.sub(WRONG[language], third), "", fifth, f"{sixth} {second}"


@pytest.mark.slow
@pytest.mark.parametrize("languages", PAIRS, ids="-".join)
@pytest.mark.parametrize(("reference_form", "has_faults"), [(None, True), (DIGITS, True), (WORDS, False)])
def test_the_form_of_a_number_moves_no_score_and_no_link(languages, reference_form, has_faults):
    talk, translation = (TALKS[language] for language in languages)
    reference = None if reference_form is None else [written(each, reference_form) for each in translation]
    spoken = faulty(languages[1]) if has_faults else translation
    captions = said(spoken, reference_form or DIGITS, 1.5)
    first, *others = (
        measured(said(talk, one), said(spoken, other, 2), languages, reference, captions)
        for one, other in product((DIGITS, WORDS), repeat=2)
    )
    for item in others:
        assert evidence(item) == evidence(first)
    assert (first.transcript, others[0].transcript) == tuple(text_of(said(spoken, form)) for form in (DIGITS, WORDS))
    assert first.metrics.caption_agreement == 1 and first.metrics.word_lag_s == pytest.approx(2, abs=0.7)
    if has_faults:
        assert [each.kept for each in first.numbers] == [False, True, False, False, False, True, True]
        assert re.search(r"1[.,]5", " ".join(each.text for each in first.missed))
        assert not re.search(r"\d", " ".join(each.text for each in (*others[-1].missed, *others[-1].added)))
    else:
        linked = {link.source for link in first.links}
        assert sum(each.words[0] in linked for each in first.numbers) == len(first.numbers) == 7
        assert first.metrics.delivered_share == first.metrics.numbers_kept_share == 1
        assert not reference or (first.metrics.asr_chrf == 100 and len(first.words) == first.reference_length)


@pytest.mark.slow
def test_a_system_s_own_text_is_linked_by_value_and_counts_as_written():
    captions = [said(TALKS["es"], form, 2) for form in (DIGITS, WORDS)]
    items = [measured(said(TALKS["en"], WORDS), [], ("en", "es"), captions=each) for each in captions]
    assert [len(item.text_words) for item in items] == [len(each) for each in captions]
    in_digits, in_words = ([(link.source, link.lag_s) for link in item.links] for item in items)
    assert in_digits == in_words and {each.words[0] for each in items[0].numbers} <= dict(in_digits).keys()


@pytest.mark.slow
def test_a_paper_s_protocol_counts_both_sides_as_written():
    source, output = said(TALKS["es"], DIGITS), said(TALKS["en"], DIGITS, 2)
    item = measured(source, output, ("es", "en"), protocol="simuleval")
    assert (len(item.source_words), len(item.words)) == (len(source), len(output))


@pytest.mark.slow
def test_the_form_moves_no_live_lag_or_delivery():
    def course(one, other):
        links = LiveLinks("es", remembering_encoder())
        found = links.step(said(TALKS["en"], one), "en", 99, said(faulty("es"), other, 2))
        return [*found.settled, *found.provisional], found.delivered

    first, *others = (course(*forms) for forms in product((DIGITS, WORDS), repeat=2))
    assert first[0] and not all(is_delivered for _, is_delivered in first[1]) and others == [first] * 3


@pytest.mark.parametrize(("language", "given_form"), list(product(TALKS, (DIGITS, WORDS))))
def test_the_words_of_a_given_transcript_are_timed_alike(language, given_form):
    text = written(" ".join(TALKS[language]), given_form)
    in_digits, in_words = (
        timed_text(text, language, timed_as_in(said(TALKS[language], form), text, language)) for form in (DIGITS, WORDS)
    )
    assert in_digits == in_words
    found = [word.start_s for word in respelt([TimedWord(*word) for word in in_words], language)]
    assert found == pytest.approx([word.start_s for word in respelt(said(TALKS[language], WORDS), language)], abs=0.01)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "en",
            "{100|a hundred} men, {1,500|fifteen hundred} cows, {£2.5 million|two point five million pounds}",
        ),
        (
            "en",
            "a {25-year-old|twenty-five-year-old} came {1st|first} on {21st|twenty-first} at {10:30|ten thirty}.",
        ),
        ("en", "in {1905|nineteen oh five}, {2005|two thousand and five} and the {1990s|nineteen nineties}"),
        ("en", "testing {1 2 3|one two three}, with {1%|one per cent} or {0.5|zero point five} left"),
        ("fr", "le {1er|premier} mai, {80|quatre-vingts} fois"),
        ("de", "Es waren {8|acht} Leute, {2.000|zweitausend} Kühe und {20 €|zwanzig Euro}. Sie war {30|dreißig}. Dann"),
        ("it", "un {20%|venti per cento} di {1000|mille} nel {1980|millenovecentottanta}"),
        ("pl", "o {2,5%|dwa przecinek pięć procent} więcej"),
        ("nl", "{21%|eenentwintig procent} van de {3e|derde} groep"),
        ("pt", "{€200|duzentos euros} em {1967|mil novecentos e sessenta e sete}"),
        ("uk", "на {43%|сорок три відсотки} більше"),
        ("fi", "noin {25 %|kaksikymmentäviisi prosenttia} ja {3.|kolmas} kerta"),
        ("el", "το {30%|τριάντα τοις εκατό} των"),
    ],
)
def test_both_forms_are_matched_and_counted_as_one(language, text):
    in_digits, in_words = (respelt(said([text], form), language) for form in (DIGITS, WORDS))
    assert [word.text for word in in_digits] == [word.text for word in in_words]
    assert (text_of(in_digits), text_of(in_words)) == (written(text, DIGITS), written(text, WORDS))


@pytest.mark.parametrize(
    ("language", "text"),
    [("en", "one of the first, for a second, by the millions"), ("de", "ein Mann gab acht"), ("it", "tu sei qui")],
)
def test_a_word_that_may_be_no_number_stays(language, text):
    assert respelt(words := said([text], WORDS), language) == words


@pytest.mark.parametrize("language", ["en", "de", "ru", "zh"])
def test_any_words_keep_their_text_and_their_order(language):
    pieces = "a half one oh twenty-five hundred million point percent drei Komma целых 年 1 0 007 1967 2,5 10:30 rd"
    pieces, chance = [*pieces.split(), "9" * 40, *"$%.-…İ", *" " * 12], random.Random(0)
    for _ in range(200):
        texts = written_units("".join(chance.choices(pieces, k=12)), language)
        words = [TimedWord(text, at, at + 1) for at, text in enumerate(texts)]
        spoken, in_place = respelt(words, language), respelt(words, language, recount=False)
        assert text_of(spoken) == text_of(in_place) == text_of(words) and len(in_place) == len(words)
        assert all(one.start_s < one.end_s == following.start_s for one, following in pairwise(spoken))


def test_words_that_grow_and_are_revised_are_respelt_as_if_at_once():
    words, respelling = said(TALKS["en"] * 2, WORDS), Respelling("en")
    for count in (*range(0, len(words), 3), 30):
        for so_far in ([*words[:count], TimedWord("hundred ", 999, 999)], words[:count]):
            assert respelling.of(so_far) == respelt(so_far, "en")
