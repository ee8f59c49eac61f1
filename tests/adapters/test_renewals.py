"""Calls that outlast a connection: Azure's is renewed in good time, and DeepL's is resumed when it is lost."""

import asyncio
import time

import numpy as np
import pytest

from live_monitor_adapters import AdapterError, Note
from live_monitor_adapters.services import azure
from live_monitor_adapters.transports import websocket
from testkit.azure_service import Azure
from testkit.json_services import DeepL
from testkit.probing import record
from testkit.services import END
from testkit.speech import hiss
from testkit.systems import serving_service
from tests.adapters.test_vendors import chosen, shown

pytestmark = pytest.mark.usefixtures("vendor_keys")


def converse(name, mock, frames, interval_s=0.0):
    """Sends the frames and the end message, and hears the mock out. Gives the events."""

    async def send(link):
        for frame in frames:
            await link.send(frame, False)
            await asyncio.sleep(interval_s)
        while link.working:
            await asyncio.sleep(0.01)
        await link.say_farewell()

    async def run(link):
        await link.open(lambda _, event: events.append(event))
        tasks = [asyncio.create_task(each) for each in (send(link), link.receive())]
        try:
            await asyncio.wait_for(asyncio.gather(*tasks), 60)
        finally:
            for task in tasks:
                task.cancel()
            await link.close()

    events = []
    with serving_service(mock) as url:
        asyncio.run(run(chosen(name, url=url).link()))
    assert mock.faults == []
    return events


def kinds(events):
    return [each.kind for each in events if isinstance(each, Note) and each.kind in ("renewal", "warning")]


def numbered(count, samples, quiet=()):
    """Each frame is unlike any other."""
    return [np.full(samples, at % 100 if at in quiet else 9000 + at, "<i2").tobytes() for at in range(count)]


@pytest.mark.parametrize(("quiet", "renewed_s"), [((100, 500), [501, 1071]), ((), [570, 1140])])
def test_azure_is_renewed_at_a_pause_before_ten_minutes_and_loses_nothing(quiet, renewed_s):
    frames = numbered(1200, 16_000, quiet)
    events = converse("azure", mock := Azure(flush=["last words"]), frames)
    assert [size / 32_000 for size in mock.connections.values()] == [0, *renewed_s]
    assert mock.pcm == b"".join(frames) and kinds(events) == ["renewal"] * 2
    assert shown(events) == " ".join(["last words"] * 3)


def test_azure_has_failed_if_it_never_ends_its_turn(monkeypatch):
    class Hung(Azure):
        async def say_finished(self):
            await self.connection.wait_closed()

    monkeypatch.setattr(azure, "RENEW_FROM_S", 0)
    monkeypatch.setattr(websocket, "LONGEST_WAIT_S", 0.1)
    with pytest.raises(AdapterError, match="needed a new connection, and had none"):
        converse("azure", Hung(), [bytes(16_000)] * 20, 0.05)


class Dropping(DeepL):
    """It loses the connection once it has had each of these numbers of frames, and is slow to grant another."""

    def __init__(self, after, code=None):
        super().__init__(flush=["at last"])
        self.after, self.code, self.read_s = list(after), code, []

    async def grant_again(self, request):
        await asyncio.sleep(0.3)
        return await super().grant_again(request)

    async def read(self):
        if self.after and len(self.read_s) == self.after[0]:
            del self.after[0]
            await self.say("so far ")
            await self.connection.close(self.code) if self.code else self.connection.transport.close()
        if (pcm := await super().read()) is not END:
            self.read_s.append(time.monotonic())
        return pcm


@pytest.mark.parametrize("code", [None, 1000], ids=["dropped", "closed at its hour"])
def test_deepl_s_session_is_resumed_with_its_latest_token(monkeypatch, code):
    monkeypatch.setattr(websocket, "STEADY_S", 0)
    frames = numbered(20, 800)
    events = converse("deepl", mock := Dropping([2, 14], code), frames, 0.05)
    assert (len(mock.tokens), kinds(events)) == (3, ["renewal", "warning"] * 2)
    assert shown(events) == "so far so far at last"
    had = [frames.index(mock.pcm[at : at + 1600]) for at in range(0, len(mock.pcm), 1600)]
    assert had == sorted(set(had)) and had[-1] == 19 and len(had) >= 14  # those on their way at a drop are lost


def test_deepl_gets_what_waited_at_under_twice_the_speed_of_speech():
    converse("deepl", mock := Dropping([1]), numbered(8, 6400), 0.05)
    assert len(mock.read_s) >= 5 and mock.read_s[-1] - mock.read_s[1] > 0.4 / 2 * (len(mock.read_s) - 3)


def test_a_session_that_keeps_dropping_or_cannot_be_resumed_has_failed():
    with pytest.raises(AdapterError, match=r"^the connection dropped"):
        converse("deepl", mock := Dropping([1, 2]), numbered(40, 800), 0.05)
    assert len(mock.tokens) == 2

    class Forgetful(Dropping):
        async def grant_again(self, request):
            self.tokens.append("another")
            return await super().grant_again(request)

    with pytest.raises(AdapterError, match=r"dropped.*renewing it failed.*HTTP 400"):
        converse("deepl", Forgetful([1]), numbered(40, 800), 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("is_refused", [False, True])
def test_the_token_of_a_resumed_session_is_never_recorded(tmp_path, is_refused):
    class Telling(Dropping):
        def key_of(self, request):
            return self.tokens[-1] if is_refused and self.tokens[1:] else super().key_of(request)

        async def say_ready(self):
            await self.say({"session": self.tokens[-1]})

    with serving_service(mock := Telling([1])) as url:
        events = record(url, hiss(0.5, -20).save(tmp_path / "a.wav"), tmp_path / "a", 0.5, adapter="deepl")
    assert (events[-1].ended_by, len(mock.tokens)) == ("error" if is_refused else "quiet", 2)
    assert not any(token[:12] in str(events) for token in mock.tokens)
