"""The services' wires, and their links to mocks, with no probe."""

import asyncio
import json
from operator import itemgetter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor.audio import wav_bytes
from live_monitor_adapters import (
    AdapterError,
    Audio,
    Cancel,
    Finished,
    Note,
    Problem,
    Revision,
    Text,
)
from live_monitor_adapters.base import Languages, Refused
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services.azure import source_locale, unframed
from live_monitor_adapters.services.simulstream import seamless_code
from testkit.azure_service import LOCALES, Azure, headers_and_body
from testkit.bytedance_service import ByteDance, packed, response, unpacked
from testkit.json_services import ONE_TIME_TOKEN, SEAMLESS, DeepL, Simulstream, Soniox
from testkit.services import KEY, ogg_pages
from testkit.speech import hiss
from testkit.systems import KEYS, WEBSOCKET, serving_service
from tests.test_properties import CUTS, chunked, seeded

pytestmark = pytest.mark.usefixtures("vendor_keys")
quick = settings(seeded, max_examples=40)
WORDS = st.lists(st.sampled_from(["at", "two", "twö", "to", "好"]), max_size=4).map(" ".join)
HEADERS, PAGES = ogg_pages(hiss(0.1, -20).pcm)
SENTENCE = HEADERS + b"".join(PAGES)


def chosen(name, options=None, target="de", source="en", url=None):
    url = url or ("http://127.0.0.1:1" if name == "deepl" else "ws://127.0.0.1:1")
    return choose(url, name, options, Languages(target, source))


def decoded(name, *messages, options=None):
    wire = chosen(name, options).wire()
    return [event for each in messages for event in wire.decode(json.dumps(each) if isinstance(each, dict) else each)]


def shown(events):
    text = ""
    for event in events:
        if isinstance(event, Text | Revision):
            text = text[: len(text) - getattr(event, "erased", 0)] + event.text
    return text.strip()


def call(name, mock, sends=True, **choice):
    """Sends a frame and the end message, and hears the mock out. Gives the adapter and the events."""

    async def converse(link):
        try:
            await link.open(lambda _, event: events.append(event))
            receiving = asyncio.create_task(link.receive())
            if sends:
                await link.send(bytes(3200), False)
                await link.say_farewell()
            await asyncio.wait_for(receiving, 10)
        finally:
            await link.close()

    events = []
    with serving_service(mock) as url:
        adapter = chosen(name, url=url, **choice)
        asyncio.run(converse(adapter.link()))
    assert mock.faults == []
    return adapter, events


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("azure", {"deu": "de", "pt-BR": "pt", "pt_PT": "pt-pt", "zh": "zh-Hans", "zh-TW": "zh-Hant", "no": "nb"}),
        ("azure", {"sr": "sr-Cyrl", "sr-Latn-RS": "sr-Latn", "fr-CA": "fr-ca", "fr-BE": "fr"}),
        ("soniox", {"deu": "de", "pt-BR": "pt", "nb": "no", "tl": "tl"}),
        ("deepl", {"de-AT": "de", "en-gb": "en-GB", "en-AU": "en", "cmn": "zh-HANS", "fil": "tl"}),
        ("zoom", {"de": "de-DE", "pt-BR": "pt-PT"}),
        ("bytedance", {"pt-BR": "pt", "zh-Hans": "zh"}),
        ("simulstream", {"deu": "de"}),
    ],
)
def test_each_service_gets_its_own_spelling_of_a_language(name, spellings):
    for given_tag, spelled in spellings.items():
        call(name, mock := WEBSOCKET[name](), target=given_tag, source="en-GB")
        assert (mock.language, len(mock.pcm)) == (spelled, 3200)


@pytest.mark.parametrize(
    ("name", "session", "sent", "expected"),
    [
        (
            "azure",
            {"phraseDetection.CONVERSATION.segmentation.segmentationSilenceTimeoutMs": "300"},
            lambda mock: itemgetter("language", "CONVERSATION")(mock.context["phraseDetection"]),
            ("en-US", {"segmentation": {"segmentationSilenceTimeoutMs": 300}}),
        ),
        (
            "deepl",
            {"formality": "more"},
            lambda mock: itemgetter("formality", "source_language")(mock.session),
            ("more", "en"),
        ),
        (
            "zoom",
            {"audio.output.voice": "felix"},
            lambda mock: mock.sent_to_us[0]["session"]["audio"]["output"]["voice"],
            "felix",
        ),
        (
            "bytedance",
            {"denoise": "false", "request.corpus.hot_words_list": '["Acme"]'},
            lambda mock: (mock.start[7], unpacked(unpacked(mock.start[6])[100])),
            (0, {9: b"Acme"}),
        ),
        (
            "simulstream",
            {"metrics_metadata.wav_name": "a.wav"},
            lambda mock: mock.sent_to_us[0]["metrics_metadata"],
            {"wav_name": "a.wav"},
        ),
    ],
)
def test_the_session_option_reaches_the_service_and_the_recording(name, session, sent, expected):
    adapter, _ = call(name, mock := WEBSOCKET[name](), options={"session": session})
    assert sent(mock) == expected and adapter.public_options()["session"]


def test_twilio_s_session_goes_into_its_start_message():
    _, start = chosen("twilio", {"session": {"start.customParameters.to": "${lang}"}}).wire().greeting()
    assert json.loads(start)["start"]["customParameters"] == {"to": "de"}


@pytest.mark.parametrize("name", ["azure", "deepl", "zoom", "bytedance", "soniox"])
def test_a_wrong_key_is_a_refusal_and_is_known_as_a_secret(monkeypatch, name):
    for variable in KEYS:
        monkeypatch.setenv(variable, "sk-wrong-9999")
    with pytest.raises(Refused, match="Check the key") as raised:
        call(name, WEBSOCKET[name]())
    assert raised.value.kind == "key" and "sk-wrong-9999" in chosen(name).secrets()


def azure_event(path, **body):
    return Azure().event(path, body)


@pytest.mark.parametrize(
    ("name", "message", "kind", "words"),
    [
        ("azure", azure_event("translation.phrase", RecognitionStatus="TooManyRequests"), "rate_limit", "TooMany"),
        ("azure", azure_event("translation.response", SpeechPhrase={"RecognitionStatus": "Forbidden"}), "key", "Forb"),
        ("azure", azure_event("translation.phrase", RecognitionStatus="Error"), None, "status Error"),
        ("azure", b"\0\xffPath:audio", None, "ends inside its headers"),
        ("deepl", {"error": {"error_code": 429, "error_message": "Slow down"}}, "rate_limit", "Slow down"),
        ("deepl", {"error": {"error_code": 400, "error_message": "No Klingon"}}, None, "No Klingon"),
        ("deepl", {"target_media_chunk": {"content_type": "audio/webm", "data": ["AAAA"]}}, None, "audio/webm"),
        (
            "zoom",
            {"type": "error", "error": {"code": "quota_exceeded", "message": "No", "fatal": True}},
            "rate_limit",
            "No",
        ),
        ("zoom", {"type": "session.closed", "reason": "idle_timeout"}, None, "early: idle_timeout"),
        ("zoom", {"type": "session.output_audio.delta", "delta": "AAAA", "format": "opus"}, None, "not mono pcm16"),
        (
            "bytedance",
            response(153, status=45000292, words="quota exceeded for types: concurrency"),
            "rate_limit",
            "45000292",
        ),
        ("bytedance", response(0, status=45000081, words="timeout"), None, "45000081: timeout"),
        ("bytedance", response(352, b"OggS")[:-9], None, "not a protocol buffer"),
        ("soniox", {"tokens": [], "error_code": 401, "error_message": "Expired"}, "key", "Expired"),
        ("soniox", {"tokens": [], "error_code": 429, "error_message": "Slow down"}, "rate_limit", "Slow down"),
        ("simulstream", {"new": "", "deleted": "never"}, None, "took back text that it had not sent"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_ends_a_call_is_an_error_in_the_service_s_words(name, message, kind, words):
    with pytest.raises(AdapterError, match=words) as raised:
        decoded(name, message)
    assert getattr(raised.value, "kind", None) == kind


@pytest.mark.parametrize(
    ("name", "choice", "words"),
    [
        ("zoom", {"source": None}, "--source-lang"),
        ("zoom", {"target": "ko"}, "not ko-KR"),
        ("bytedance", {"source": None}, "--source-lang"),
        ("bytedance", {"options": {"session": {"request.colour": "red"}}}, 'no field named "colour"'),
        ("bytedance", {"options": {"session": {"source_audio.rate": "8000"}}}, "takes 16000 Hz"),
        ("deepl", {"options": {"session": {"target_media_content_type": "audio/webm"}}}, "only JSON and audio/pcm"),
        ("deepl", {"options": {"session": {"target_languages": '["de", "fr"]'}}}, "one language"),
        ("gradium", {}, "session.voice_id"),
        ("azure", {"url": "azure"}, "needs a region"),
    ],
)
def test_what_cannot_work_is_refused_before_a_call(monkeypatch, name, choice, words):
    monkeypatch.delenv("AZURE_SPEECH_REGION", raising=False)
    with pytest.raises(AdapterError, match=words):
        chosen(name, **choice)


@pytest.mark.parametrize("name", ["azure", "deepl", "zoom", "bytedance", "simulstream", "soniox", "twilio"])
@pytest.mark.parametrize("message", ["pong", "[1]", '{"type": 3}'])
def test_a_message_of_no_known_shape_is_passed_over(name, message):
    assert [type(event) for event in decoded(name, message)] == [Note]


CAPTIONS = {
    "azure": lambda guesses, text: [*(Azure().text(each, final=False) for each in guesses), Azure().text(text)],
    "older azure": lambda guesses, text: [
        Azure(older=True).text(each, final) for each, final in [*((guess, False) for guess in guesses), (text, True)]
    ],
    "deepl": lambda guesses, text: [*(DeepL().text("", each) for each in guesses), DeepL().text(f"{text} ")],
    "soniox": lambda guesses, text: [*(Soniox().text("", each) for each in guesses), Soniox().text(f"{text} ")],
    "bytedance": lambda guesses, text: [*(response(654, text=each) for each in guesses), response(655, text=text)],
    "simulstream": lambda guesses, text: [
        Simulstream().text(f" {new}", f" {old}" * bool(at))
        for at, (old, new) in enumerate(zip(["", *guesses], [*guesses, text], strict=True))
    ],
}


@pytest.mark.parametrize("name", CAPTIONS)
@quick
@given(st.lists(st.tuples(st.lists(WORDS, max_size=3), WORDS.filter(bool)), max_size=3))
def test_only_the_last_version_of_each_sentence_stays(name, sentences):
    events = decoded(name.split()[-1], *(message for each in sentences for message in CAPTIONS[name](*each)))
    assert shown(events) == " ".join(text for _, text in sentences)


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([("We meet", ""), ("at two", ""), ("here", "at two")], "We meet here"),
        ([(" Hal", ""), ("le", ""), ("lo", "le")], "Hallo"),
        ([("im Sa", ""), ("al", ""), ("Haus", "Saal")], "im Haus"),
        ([("im Saal", ""), ("lon", "al")], "im Salon"),
        ([("im Saal", ""), (".", ""), ("und", ".")], "im Saal und"),
        ([("你好", ""), ("吗", "")], "你好吗"),
        ([("▁Wir ▁tre", ""), ("", ""), ("ffen ▁uns", ""), ("▁hi er .", "")], "Wir treffen uns hier."),
        ([(" Bis bald.", ""), ("Wir", ""), (" tre", ""), ("ffen?", ""), ("¿Sí?", "")], "Bis bald. Wir treffen? ¿Sí?"),
        ([(" the U.", ""), ("S. has 3.", ""), ("5 on example.", ""), ("org", "")], "the U.S. has 3.5 on example.org"),
    ],
)
def test_simulstream_s_spaces_are_restored(messages, text):
    assert shown(decoded("simulstream", *(Simulstream().text(*each) for each in messages))) == text


def test_simulstream_s_last_pieces_come_joined():
    wire = chosen("simulstream").wire()
    events = [*wire.decode(json.dumps({"new": "▁Wir ▁tre ffen"}))]
    wire.farewell()
    assert shown([*events, *wire.decode(json.dumps({"new": "uns hier."}))]) == "Wir treffen uns hier."


def test_guessing_simulstream_s_spaces_gives_one_warning():
    def warnings(*texts):
        return sum(isinstance(event, Note) for event in decoded("simulstream", *map(Simulstream().text, texts)))

    assert (warnings("a", "b", "c"), warnings("a", " b", "c")) == (1, 0)


def test_deepl_erases_nothing_when_it_concludes_what_was_tentative():
    messages = [DeepL().text("", "Hola, ¿cómo"), DeepL().text("Hola,", " ¿cómo estás")]
    assert decoded("deepl", *messages) == [Text("Hola, ¿cómo"), Text(" estás")]


def test_deepl_s_token_is_a_secret_and_its_key_goes_only_to_the_first_url():
    adapter, _ = call("deepl", mock := DeepL())
    assert adapter.blanker().message(ONE_TIME_TOKEN) == "***" and KEY not in str(mock.request)


def test_deepl_s_socket_must_be_one():
    class Odd(DeepL):
        async def grant(self, request):
            self.socket_url = self.socket_url.replace("ws:", "ftp:")
            return await super().grant(request)

    with pytest.raises(AdapterError, match="no streaming_url that begins ws://"):
        call("deepl", Odd())


def test_keys_go_in_the_header_for_their_kind(monkeypatch):
    assert call("bytedance", mock := ByteDance(), options={"app_id": "1234567"})
    assert (mock.request.headers["X-Api-App-Key"], mock.request.headers.get("X-Api-Key")) == ("1234567", None)
    monkeypatch.setenv("ZOOM_API_KEY", "eyJa.b.c")
    assert chosen("zoom").headers() == {"Authorization": "Bearer eyJa.b.c"}


def test_azure_s_region_is_its_host_and_no_source_language_means_live_interpreter(monkeypatch):
    monkeypatch.setenv("AZURE_SPEECH_REGION", "WestEurope")
    assert choose("azure").url == "wss://westeurope.stt.speech.microsoft.com/stt/speech/universal/v2"
    for choice, detects in [({}, False), ({"source": None}, True), ({"options": {"interpreter": True}}, True)]:
        call("azure", mock := Azure(), **choice)
        assert ("languageId" in mock.context) == detects


def test_azure_gets_only_source_locales_that_it_lists():
    languages = {each.partition("-")[0] for each in LOCALES}
    asked = [language + region for language in languages for region in ("", "-419", "-BD", "-US")]
    assert [source_locale(each) for each in LOCALES] == LOCALES
    assert [each for each in asked if source_locale(each) not in LOCALES] == []
    nearest = {"bn": "bn-IN", "ur": "ur-IN", "es-419": "es-MX", "no": "nb-NO", "yue": "zh-HK", "zh-Hant": "zh-TW"}
    for given_tag, locale in nearest.items():
        call("azure", mock := Azure(), source=given_tag)
        assert mock.context["phraseDetection"]["language"] == locale


def test_a_seamless_processor_gets_its_own_codes_and_the_error_without_them_says_how():
    call("simulstream", mock := Simulstream(seamless=True), target="it", options={"codes": "seamless"})
    assert (mock.language, mock.sent_to_us[0]["source_lang"]) == ("ita", "eng")
    with pytest.raises(AdapterError, match="--set codes=seamless"):
        call("simulstream", Simulstream(seamless=True), target="it", sends=False)
    assert [seamless_code(each) for each in SEAMLESS] == SEAMLESS
    codes = {"zh": "cmn", "zh-TW": "cmn_Hant", "ar": "arb", "no": "nob", "et": "est"}
    assert {tag: seamless_code(tag) for tag in codes} == codes


def test_bytedance_takes_the_options_of_its_proto_files():
    corpus = {"glossary_list.Acme": "360", "correct_words": '{"a": "b"}', "glossary_table_name": "7"}
    request = {"speech_rate": "10", "enable_source_language_detect": "true", "tts_resource_id": "seed"}
    request |= {f"corpus.{name}": value for name, value in corpus.items()} | {"corpus.show_match_hot_words": "false"}
    session = {f"request.{name}": value for name, value in request.items()} | {"user.app_version": "2"}
    call("bytedance", mock := ByteDance(), options={"session": session}, target="zh", source=None)
    settings = unpacked(mock.start[6])
    assert (settings[5], settings[6], settings[8], unpacked(mock.start[3])) == (10, 1, b"seed", {5: b"2"})
    assert unpacked(settings[100]) == {10: packed({1: "Acme", 2: "360"}), 11: b'{"a": "b"}', 15: b"7", 61: 0}


def test_bytedance_s_credentials_in_a_session_are_not_recorded():
    adapter = chosen("bytedance", {"session": {"request_meta.app_key": "4821337700"}}, target="zh")
    assert "4821" not in json.dumps(adapter.public_options()) + adapter.blanker().message("bad 4821337700")


def test_azure_begins_a_new_turn_if_one_ends_early():
    wire = chosen("azure").wire()
    first = headers_and_body(list(wire.greeting())[-1])[0]["x-requestid"]
    [warning] = wire.decode(azure_event("turn.end"))
    sent = [headers_and_body(message) for message in wire.encode(b"\1\0")]
    assert (warning.kind, [headers["path"] for headers, _ in sent]) == ("warning", ["speech.context", "audio", "audio"])
    assert len({headers["x-requestid"] for headers, _ in sent} - {first}) == 1
    assert (len(list(wire.farewell())), wire.decode(azure_event("turn.end"))) == (1, [Finished()])


def test_azure_s_failed_phrases_take_back_their_guesses_and_are_reported():
    guess, failed = Azure().text("maybe", final=False), {"TranslationStatus": "Error", "FailureReason": "Busy"}
    assert shown(decoded("azure", guess, azure_event("translation.phrase", RecognitionStatus="NoMatch"))) == ""
    phrase = azure_event("translation.phrase", RecognitionStatus="Success", Translation=failed)
    events = decoded("azure", phrase, azure_event("audio.end", SynthesisStatus="Error", FailureReason="No voice"))
    assert [event.words.split(". ")[1] for event in events if isinstance(event, Problem)] == ["Busy", "No voice"]


@quick
@given(st.binary(max_size=30), st.sampled_from(["Path:Audio", "A:path:x\r\npath: audio \r\n"]))
def test_an_azure_frame_gives_its_path_and_any_body(body, headers):
    assert unframed(len(headers).to_bytes(2, "big") + headers.encode() + body) == ("audio", body)


def test_azure_s_audio_is_read_as_its_header_says_or_else_as_bare_samples():
    head = b"\0\x0aPath:audio"
    assert decoded("azure", head + b"\1\0", head + wav_bytes(b"\2\0", 24_000)) == [
        Audio(b"\1\0"),
        Audio(b"\2\0", 24_000),
    ]


@quick
@given(CUTS)
def test_each_of_bytedance_s_sentences_is_whole_however_it_is_split(cuts):
    *most, last = chunked(SENTENCE, cuts)
    sentence = [response(350), *(response(352, part) for part in most), response(351, last)]
    pcm = b"".join(event.pcm for event in decoded("bytedance", *sentence * 2))
    assert len(pcm) == 2 * len(PAGES) * 1920 and pcm[: len(pcm) // 2] == pcm[len(pcm) // 2 :]


@pytest.mark.parametrize(("rate", "data"), [(16_000, b"\0\x40"), (24_000, b"\0\0\0\x3f")])
def test_bytedance_s_pcm_is_integers_at_16_khz_and_floats_at_24(rate, data):
    options = {"session": {"target_audio": {"format": "pcm", "rate": rate}}}
    assert chosen("bytedance", options).output_rate == rate
    assert decoded("bytedance", response(352, data), options=options) == [Audio(b"\0\x40")]


def test_twilio_s_clear_drops_what_is_queued():
    media = {"event": "media", "media": {"payload": "/4A="}}
    assert decoded("twilio", media, {"event": "clear"}) == [Audio(b"\0\0\x7c\x7d"), Cancel()]
