"""STUN and TURN, against coturn."""

import asyncio
import re
from statistics import median

import pytest

from live_monitor_adapters import AdapterError, Note
from live_monitor_adapters.registry import choose
from testkit.command import served
from testkit.http_services import Rtc, serving_http
from testkit.turn import PASSWORD, coturn, echo_errors_ms, needs_coturn

pytestmark = needs_coturn


@pytest.fixture(scope="module")
def server():
    with coturn() as running:
        yield running


def connected(options):
    """The kinds of address that were offered to a mock, and what was noted."""

    async def connect(link):
        try:
            await link.open(lambda _, event: events.append(event))
        finally:
            await link.close()

    events = []
    with serving_http(mock := Rtc()) as url:
        asyncio.run(connect(choose(url, options=options).link()))
    return set(re.findall(r" typ (\w+)", mock.offers[0]["sdp"])), [e.detail for e in events if isinstance(e, Note)]


def test_a_relayed_call_reads_a_known_delay(server):
    with served("echo", "--transport", "webrtc", "--delay-s", 0.3) as url:
        errors_ms = echo_errors_ms(url, server.options(), 0.3, seconds=1)
    assert abs(median(errors_ms)) < 100  # bench.adapters gives the figure
    assert server.relayed_packets() >= len(errors_ms) > 40


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_with_relay_no_other_address_is_offered(server, transport):
    assert connected(server.options(transport)) == ({"relay"}, [])


def test_stun_gives_the_address_that_the_server_sees(server):
    assert connected({"stun": f"stun:127.0.0.1:{server.port}"}) == ({"host", "srflx"}, [])


def test_a_wrong_password_is_an_error_with_relay_and_a_warning_without(server):
    options = server.options() | {"turn_password": "wrong"}
    with pytest.raises(AdapterError, match="gave no relay"):
        connected(options)
    kinds, [note] = connected(options | {"relay": False})
    assert kinds == {"host"} and "gave no relay" in note


def test_the_password_is_never_recorded(server):
    adapter = choose("http://127.0.0.1:1", options=server.options())
    assert PASSWORD in adapter.secrets() and PASSWORD not in str(adapter.public_options())
