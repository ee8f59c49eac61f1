"""What a profile can say: counts, ids, values from the handshake, tokens and the source's transcript."""

import asyncio
import json
import threading
import time
import uuid
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from live_monitor_adapters import AdapterError, Audio, Note, Problem, Revision, Text
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services import profiled
from testkit.json_services import Gradium, Soniox, TwilioBot
from testkit.probing import record
from testkit.servers import serving
from testkit.services import KEY
from testkit.speech import hiss
from testkit.systems import GRADIUM_VOICE, serving_service
from tests.adapters.test_vendors import call, chosen, decoded, quick, shown

pytestmark = pytest.mark.usefixtures("vendor_keys")
READY = {"ready": {"type": "hello"}}


def sent(messages):
    return [json.loads(each) for each in messages]


def test_frames_are_numbered_and_stamped():
    counts = {"n": "${frame}", "seq": "${sequence:text}", "at": "${time_ms}", "id": "f-${frame}"}
    options = {"greeting": [{}, {"seq": "${sequence}"}], "send": counts | {"data": "${audio}"}, "end": counts}
    wire = chosen("json", options).wire()
    assert sent([*wire.greeting(), *wire.encode(bytes(642)), *wire.encode(bytes(6)), *wire.farewell()]) == [
        {},
        {"seq": 1},
        {"n": 1, "seq": "2", "at": 0, "id": "f-1", "data": "A" * 856},
        {"n": 2, "seq": "3", "at": 20, "id": "f-2", "data": "A" * 8},
        {"n": 2, "seq": "4", "at": 20, "id": "f-2"},
    ]


def test_each_call_has_one_id_of_its_own():
    options = {"headers": {"X-Call": "${call_uuid}"}, "greeting": {"id": "${call_id}"}}
    first, second = (chosen("json", options, url="ws://127.0.0.1:1/${call_id}") for _ in range(2))
    [greeting] = sent(first.wire().greeting())
    assert greeting["id"] == uuid.UUID(first.headers()["X-Call"]).hex == first.address().rpartition("/")[2]
    assert first.address() != second.address() and first.public_options() == second.public_options()


def test_values_of_the_ready_message_are_sent_back_and_a_token_among_them_is_a_secret():
    send = {"data": "${audio}", "to": "${ready.session.ids}", "auth": "Bearer ${ready.token}"}
    adapter = chosen("json", READY | {"send": send, "end": {"of": "${ready.session.ids.1:text}"}})
    wire = adapter.wire()
    wire.decode(json.dumps({"type": "hello", "session": {"ids": [7, 8]}, "token": "x9Qz-7fKp2LmV4"}))
    assert sent([*wire.encode(b""), *wire.farewell()]) == [
        {"data": "", "to": [7, 8], "auth": "Bearer x9Qz-7fKp2LmV4"},
        {"of": "8"},
    ]
    assert "x9Qz" not in adapter.blanker().message("no session x9Qz-7fKp2LmV4")


@pytest.mark.slow
@pytest.mark.parametrize("token", ["x9Qz-7fKp2LmV4", "opensesame", 48213377])
def test_a_value_from_the_handshake_is_never_recorded(tmp_path, token):
    async def service(connection):
        await connection.send(json.dumps({"type": "created", "grant": {"value": token}}))
        await connection.send(json.dumps({"type": "hello", "token": token}))
        async for message in connection:
            echoed.append(json.loads(message)["auth"])
            await connection.send(json.dumps({"error": f"{token} is old"} if echoed[1:] else {"seen": token}))

    echoed, options = [], READY | {"send": {"data": "${audio}", "auth": "${ready.token}"}}
    with serving(service) as url:
        events = record(
            url, hiss(0.2, -20).save(tmp_path / "a.wav"), tmp_path / "a", 0.3, adapter="json", options=options
        )
    notes = [each.detail for each in events if getattr(each, "kind", "") in ("message", "error")]
    assert set(echoed) == {token} and "created" in notes[0] and "seen" in notes[1] and notes[2] == "*** is old"
    assert not any(str(token).encode() in each.read_bytes() for each in (tmp_path / "a").iterdir())


def test_a_list_keeps_the_place_of_a_language_that_is_not_given():
    wire = chosen("json", {"greeting": {"pair": ["${source_lang}", "${lang}"]}}, source=None).wire()
    assert sent(wire.greeting()) == [{"pair": ["", "de"]}]


def test_a_ready_message_that_lacks_the_value_is_an_error():
    with pytest.raises(AdapterError, match=r"ready message has no session\.id"):
        decoded("json", {"type": "hello"}, options=READY | {"end": {"of": "${ready.session.id}"}})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"end": {"of": "${ready.id}"}}, "in the option ready"),
        (READY | {"greeting": {"of": "${ready.id}"}}, "unknown placeholder"),
        ({"greeting": {"to": "${lang:text}"}}, "unknown placeholder"),
        ({"text_path": "text", "text_mode": "tentative"}, "needs final_when"),
        ({"greeting": '{"to": "\\ud800"}'}, "not valid Unicode"),
    ],
)
def test_a_profile_that_cannot_work_is_refused(options, words):
    with pytest.raises(AdapterError, match=words):
        chosen("json", options)


@quick
@given(st.text(), st.text(st.characters(codec="utf-8", exclude_characters="$")))
@example("", "\2frame\2")
def test_a_word_and_the_text_around_it_stay_as_they_are(word, around):
    send = {"word": "${text}", "in": f'{around}"${{text}}"$${{frame}}{around}', "cost": "$$${frame}", "end": "${last}"}
    [message] = sent(chosen("json", {"send": send}).wire().encode_word(word, True))
    assert message == {"word": word, "in": f'{around}"{word}"${{frame}}{around}', "cost": "$1", "end": True}


def test_the_source_s_transcript_is_no_translation():
    options = {"text_path": "text", "text_when": {"type": "out"}}
    options |= {"source_text_path": "text", "source_text_when": {"type": "in"}}
    messages = {"type": "in", "text": "Hola"}, {"type": "out", "text": "Hi"}
    assert decoded("json", *messages, options=options) == [Note("source_text", "Hola"), Text("Hi")]


def test_soniox_s_tokens_give_the_translation_and_each_stage_once():
    def heard(*texts):
        return Soniox().text(*texts, status="original")

    both = {"tokens": heard("Hola", " amigo")["tokens"] + Soniox().text("", "Hello pal")["tokens"]}
    events = decoded("soniox", heard("", "Hola"), both, Soniox().text("Hello", " friend"), heard(" amigo"), heard(""))
    assert events == [
        Note("stage partial transcript", "Hola"),
        Text("Hello pal"),
        Note("stage partial transcript", " amigo"),
        Note("source_text", "Hola"),
        Revision(3, "friend"),
        Note("stage final translation", "Hello"),
        Revision(7, ""),
        Note("source_text", " amigo"),
    ]


def test_soniox_is_given_a_hint_only_if_the_source_s_language_is_known():
    for source, hints in [("es-MX", ["es"]), (None, None)]:
        call("soniox", mock := Soniox(), source=source)
        assert mock.sent_to_us[0].get("language_hints") == hints and mock.ended_at_s is not None


@pytest.mark.parametrize(("output_format", "rate"), [("pcm", 48_000), ("pcm_16000", 16_000)])
def test_gradium_s_speech_is_at_the_rate_that_it_states(output_format, rate):
    session = GRADIUM_VOICE["session"] | {"output_format": output_format}
    mock = Gradium(flush=[b"\1\0", "Guten Morgen", {"type": "error", "code": 1011, "message": "Busy"}])
    _, events = call("gradium", mock, options={"session": session})
    assert (events[0], shown(events), events[-1]) == (Audio(b"\1\0", rate), "Guten Morgen", Problem("1011: Busy"))


@pytest.mark.parametrize("name", ["soniox", "gradium"])
def test_a_copy_of_a_built_in_profile_works_alone(name):
    copy = choose(str(Path(profiled.__file__).with_name(f"{name}.toml")), None, GRADIUM_VOICE, Languages("de"))
    own = choose(name, None, GRADIUM_VOICE, Languages("de"))
    assert (copy.url, copy.frame_ms, copy.options, copy.key) == (own.url, own.frame_ms, own.options, KEY)


def test_twilio_records_no_option_that_would_keep_an_earlier_run_from_resuming():
    recorded = {name for name, value in chosen("twilio").public_options().items() if value}
    assert recorded == {"ready_timeout_s", "rate", "format", "audio_path", "cancel", "text_mode", "error_path"}


def test_twilio_numbers_its_messages_says_stop_and_hangs_up():
    async def converse(link):
        await link.open(lambda *_: None)
        for _ in range(3):
            await link.send(bytes(320), False)
        waits = await link.say_farewell()
        await link.close()
        return waits

    bots = TwilioBot(), TwilioBot()
    for bot in bots:
        with serving_service(bot) as url:
            assert asyncio.run(converse(chosen("twilio", url=url).link())) is False
            deadline_s = time.monotonic() + 10
            while bot.ended_at_s is None and not bot.faults and time.monotonic() < deadline_s:
                time.sleep(0.01)
        assert (bot.faults, [each["event"] for each in bot.sent_to_us[2:]]) == ([], ["media"] * 3 + ["stop"])
    assert bots[0].stream != bots[1].stream and bots[0].start["callSid"] != bots[1].start["callSid"]


def test_twilio_sends_a_mark_back_when_its_audio_has_played_or_is_cleared():
    """The mock refuses one that is early or out of order. The last chunk would take longer than the test may."""

    class Waiting(TwilioBot):
        async def play(self, _):
            await self.mark()
            await self.say(bytes(3200))
            await self.say(bytes(3200))
            await self.hear_marks()
            await self.connection.send(json.dumps({"event": "media", "media": {"payload": "////" * 160_000}}))
            self.played_s = time.monotonic() + 60
            await self.mark()
            await asyncio.sleep(0.1)
            await self.clear()
            await self.say(bytes(1600))
            await self.hear_marks()
            done.set()

        async def hear_marks(self):
            while self.answered < len(self.marks):
                await asyncio.sleep(0.01)

    async def converse(link):
        await link.open(lambda *_: None)
        receiving = asyncio.create_task(link.receive())
        async with asyncio.timeout(20):
            while not (done.is_set() or bot.faults):
                await link.send(bytes(320), False)
                await asyncio.sleep(0.02)
        receiving.cancel()
        await link.close()

    bot, done = Waiting(), threading.Event()
    with serving_service(bot) as url:
        asyncio.run(converse(chosen("twilio", url=url).link()))
    assert (bot.faults, bot.answered) == ([], 5)
