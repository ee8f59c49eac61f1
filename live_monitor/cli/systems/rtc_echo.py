"""A known delay over WebRTC. RTP payloads go back as they came: decoding them in aiortc would add 90 ms."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.rtp import RtpPacket

from live_monitor.cli.systems.server import cannot_listen, url_of
from live_monitor_adapters.transports.rtc import hooks


async def serve_forever(delay_s: float, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Takes a JSON offer at /offer."""
    calls: set[asyncio.Task[None]] = set()
    hooks.limit_candidates(None if host in ("0.0.0.0", "::") else host)

    async def offer(request: web.Request) -> web.Response:
        connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        call = asyncio.create_task(_echo(connection, delay_s))
        calls.add(call)
        call.add_done_callback(calls.discard)
        connection.on(
            "connectionstatechange", lambda: connection.connectionState in ("closed", "failed") and call.cancel()
        )
        await asyncio.sleep(0)  # the track must be there before the offer is applied
        try:
            await connection.setRemoteDescription(RTCSessionDescription((await request.json())["sdp"], "offer"))
            await connection.setLocalDescription(await connection.createAnswer())
        except Exception as error:  # aiortc's parser raises whatever it runs into
            call.cancel()
            return web.json_response({"error": f"not an offer of Opus audio: {error!r}"}, status=400)
        return web.json_response({"sdp": connection.localDescription.sdp, "type": "answer"})

    application = web.Application()
    application.router.add_post("/offer", offer)
    runner = web.AppRunner(application, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        announce(f"{url_of('http', host, runner.addresses[0][1])}/offer")
        await asyncio.Future()
    except OSError as error:
        raise cannot_listen(host, port, error) from error
    finally:
        await runner.cleanup()


async def _echo(connection: RTCPeerConnection, delay_s: float) -> None:
    loop = asyncio.get_running_loop()
    waiting: asyncio.Queue[tuple[float, RtpPacket]] = asyncio.Queue()
    track, receiver = hooks.add_opus_track(connection)
    hooks.on_rtp(receiver, lambda _, packet: waiting.put_nowait((loop.time() + delay_s, packet)))
    first = None
    try:
        while True:
            due_s, packet = await waiting.get()
            first = first or packet
            await asyncio.sleep(due_s - loop.time())
            await track.send(packet.payload, (packet.timestamp - first.timestamp) % 2**32)
    finally:
        await connection.close()
