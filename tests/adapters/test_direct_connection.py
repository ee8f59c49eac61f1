"""Our short way through the websockets library, against the library's own server and client."""

import asyncio
import random
from functools import partial

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedError, ConnectionClosedOK
from websockets.frames import CLOSE, Close, Frame

from live_monitor.cli.systems.server import Connection as Served
from live_monitor.cli.systems.server import echo
from live_monitor_adapters import AdapterError
from live_monitor_adapters.registry import choose
from live_monitor_adapters.transports.websocket import Connection
from testkit.servers import serving


def talk_to(handler, client, **options):
    async def call(url):
        async with asyncio.timeout(20), connect(url, proxy=None, create_connection=Connection) as connection:
            return await client(connection)

    with serving(handler, **options) as url:
        return asyncio.run(call(url))


@pytest.mark.parametrize("seed", range(5))
def test_each_message_is_taken_once_and_in_order_through_fragments_stops_and_errors(seed):
    luck = random.Random(seed)
    messages = [luck.choice([f"né {at}", luck.randbytes(luck.choice([0, 5, 70_000]))]) for at in range(150)]
    plans = [(luck.random() < 0.2, luck.random() < 0.3, luck.choice([False] * 6 + [True, None])) for _ in messages]
    taken, stamps_ns, stops = [], [], []

    async def send_all(connection):
        for message, (in_fragments, then_pause, _) in zip(messages, plans, strict=True):
            await connection.send([message[:2], message[2:]] if in_fragments else message)
            if then_pause:
                await asyncio.sleep(0.001)

    def take(arrived_ns, message):
        taken.append(message)
        stamps_ns.append(arrived_ns)
        if (stop := plans[len(taken) - 1][2]) is None:
            raise LookupError
        return stop

    async def listen(connection):
        with pytest.raises(ConnectionClosedOK):
            while True:
                try:
                    await connection.listen(take)
                    stops.append((len(taken), True))
                except LookupError:
                    stops.append((len(taken), None))

    talk_to(send_all, listen)
    assert taken == messages and {type(each) for each in taken} == {str, bytes}
    assert stamps_ns == sorted(stamps_ns)
    assert stops == [(at, stop) for at, (_, _, stop) in enumerate(plans, 1) if stop is not False]


def test_text_that_is_not_utf8_fails_the_connection():
    async def send_bad_text(connection):
        await connection.send(await connection.recv() + b"\xff", text=True)
        await connection.wait_closed()

    async def listen(connection):
        connection.write(b"a")
        with pytest.raises(ConnectionClosedError, match="1007"):
            await connection.listen(lambda *_: True)
        assert not connection.write(b"b")

    talk_to(send_bad_text, listen)


def test_the_echo_keeps_the_order_of_messages_that_came_together():
    messages = [each for at in range(100) for each in (f"né {at}", bytes([at]))]

    async def send_at_once(connection):
        assert all(map(connection.write, messages))
        return [await connection.recv() for _ in messages]

    assert talk_to(partial(echo, delay_s=0.01), send_at_once, create_connection=Served) == messages


@pytest.mark.slow
def test_a_link_ends_when_the_system_says_goodbye_and_leaves_its_socket_open():
    async def say_goodbye(connection):
        for _ in range(10):  # an opening ping that met the goodbye would close the link
            await connection.recv()
        connection.transport.pause_reading()
        connection.transport.write(Frame(CLOSE, Close(1011, "out of memory").serialize()).serialize(mask=False))
        await asyncio.Future()

    async def call(link):
        async def send_on():
            while True:
                await link.send(bytes(2), False)
                await asyncio.sleep(0.02)

        await link.open(lambda *_: None)
        sending = asyncio.create_task(send_on())
        with pytest.raises(AdapterError, match="out of memory"):
            await asyncio.wait_for(link.receive(), 10)
        sending.cancel()
        await link.close()

    with serving(say_goodbye) as url:
        asyncio.run(call(choose(url).link()))
