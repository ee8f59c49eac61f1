"""Mocks that are reached over HTTP: WebRTC with each kind of signalling, and SimulEval's service."""

import asyncio
import contextlib
import json

import av
import numpy as np
from aiohttp import web
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.codecs.opus import OpusEncoder

from live_monitor_adapters.transports.rtc import hooks
from testkit.servers import background_loop
from testkit.services import KEY
from testkit.speech import Script

CLIENT_SECRET = "ek-test-9876543210"


@contextlib.contextmanager
def serving_http(service):
    async def start():
        application = web.Application()
        application.add_routes(service.routes())
        runner = web.AppRunner(application, shutdown_timeout=0.2)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    with background_loop() as run:
        runner = run(start())
        try:
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            run(service.close())
            run(runner.cleanup())


class Rtc:
    """Plays a script of 20 ms messages at 48 kHz, in aiortc's own stereo Opus, with timestamps that omit its pauses.

    `drops(n)` says whether packet n is lost. `edit` changes the answer. With `then_close`, it hangs up afterwards.
    """

    output_rate = 48_000

    def __init__(self, script=None, drops=lambda _: False, edit=lambda sdp: sdp, then_close=False):
        self.script, self.drops, self.edit, self.then_close = script or Script(), drops, edit, then_close
        self.connection = self.channel = self.playing = self.language = None
        self.offers, self.packets, self.said_to_us, self.deleted = [], [], [], False
        self.text = lambda text: {"type": "caption", "text": text}
        encoder, self.payloads = OpusEncoder(), []
        for _, message in self.script.messages:
            if isinstance(message, bytes):
                samples = np.frombuffer(message.ljust(1920, b"\0"), "<i2")[np.newaxis]
                frame = av.AudioFrame.from_ndarray(samples, format="s16", layout="mono")
                frame.sample_rate, frame.pts = 48_000, 960 * len(self.payloads)
                self.payloads += encoder.encode(frame)[0]

    def routes(self):
        return [
            web.post("/offer", self.json_offer),
            web.post("/webrtc/offer", self.fastrtc_offer),
            web.post("/api/offer", self.pipecat_offer),
            web.post("/moved", self.redirect),
            web.post("/whip", self.raw_offer),
            web.delete("/whip/1", self.delete),
            web.post("/v1/realtime/translations/client_secrets", self.client_secret),
            web.post("/v1/realtime/translations/calls", self.openai_offer),
        ]

    async def json_offer(self, request):
        self.offers.append(await request.json())
        return web.json_response({"sdp": await self.answer(self.offers[-1]["sdp"]), "type": "answer"})

    async def fastrtc_offer(self, request):
        if self.connection or not (await request.json())["webrtc_id"]:
            return web.json_response({"status": "failed", "meta": {"error": "concurrency_limit_reached", "limit": 1}})
        return await self.json_offer(request)

    async def pipecat_offer(self, request):
        self.text = lambda text: {"label": "rtvi-ai", "type": "bot-tts-text", "data": {"text": text}}
        return await self.json_offer(request)

    async def redirect(self, _):
        raise web.HTTPTemporaryRedirect("/whip")

    async def raw_offer(self, request):
        assert request.content_type == "application/sdp"
        answer = await self.answer(await request.text())
        return web.Response(status=201, text=answer, content_type="application/sdp", headers={"Location": "/whip/1"})

    async def delete(self, _):
        self.deleted = True
        return web.Response()

    async def client_secret(self, request):
        if request.headers["Authorization"] != f"Bearer {KEY}":
            error = {"message": f"Incorrect API key provided: {request.headers['Authorization'][7:]}"}
            return web.json_response({"error": error}, status=401)
        self.offers.append(await request.json())
        session = self.offers[-1]["session"]
        assert "type" not in session
        self.language = session["audio"]["output"]["language"]
        granted = {"id": "s", "type": "translation", "expires_at": 2**31} | session
        return web.json_response({"value": CLIENT_SECRET, "expires_at": 2**31, "session": granted})

    async def openai_offer(self, request):
        assert request.headers["Authorization"] == f"Bearer {CLIENT_SECRET}"
        self.text = lambda text: {"type": "session.output_transcript.delta", "delta": text}
        return await self.raw_offer(request)

    async def answer(self, offer):
        assert {line.split()[4] for line in offer.splitlines() if line.startswith("a=candidate")} == {"127.0.0.1"}
        hooks.limit_candidates("127.0.0.1")
        self.connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.connection.on("datachannel", self.on_channel)
        self.track, receiver = hooks.add_opus_track(self.connection)
        hooks.on_rtp(receiver, self.on_packet)
        await self.connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        await self.connection.setLocalDescription(await self.connection.createAnswer())
        return self.edit(self.connection.localDescription.sdp)

    def on_channel(self, channel):
        self.channel = channel
        if channel.label == "oai-events":
            channel.send(json.dumps({"type": "session.created"}))

        @channel.on("message")
        def _(message):
            self.said_to_us.append(json.loads(message)["type"])
            if reply := {"client-ready": "bot-ready", "session.close": "session.closed"}.get(self.said_to_us[-1]):
                channel.send(json.dumps({"type": reply}))

    def on_packet(self, _, packet):
        self.packets.append(packet)
        self.playing = self.playing or asyncio.create_task(self.play(asyncio.get_running_loop().time() - 0.02))

    async def play(self, zero_s):
        transport, count = self.connection.getSenders()[0].transport, 0
        send = transport._send_rtp

        async def lossy(data):
            if 192 <= data[1] <= 223 or not self.drops(count):  # RTCP always gets through
                await send(data)

        transport._send_rtp = lossy
        for at_s, message in self.script.messages:
            await asyncio.sleep(zero_s + at_s - asyncio.get_running_loop().time())
            if isinstance(message, bytes):
                await self.track.send(self.payloads[count], 960 * count)
                count += 1
            elif self.channel:
                self.channel.send(json.dumps(self.text(message)))
        if self.then_close:
            await self.connection.close()

    async def close(self):
        if self.playing:
            self.playing.cancel()
        if self.connection:
            await self.connection.close()


class SimulEvalService:
    """`policy(service)` is awaited for each GET, and gives the output segment as fields or JSON, or None to read."""

    def __init__(self, policy):
        self.policy, self.segments, self.resets = policy, [], 0

    def routes(self):
        return [web.post("/reset", self.reset), web.put("/input", self.push), web.get("/output", self.pop)]

    async def reset(self, _):
        self.resets += 1
        return web.Response()

    async def push(self, request):
        self.segments.append(await request.json())
        return web.Response()

    async def pop(self, _):
        written = await self.policy(self)
        if isinstance(written, bytes):
            return web.Response(body=written)
        return web.json_response({"content": [], "finished": False, "is_empty": written is None} | (written or {}))

    async def close(self):
        pass


def speech_segment(pcm, rate, finished=False):
    content = (np.frombuffer(pcm, "<i2") / 32768).tolist()
    return {"data_type": "speech", "content": content, "sample_rate": rate, "finished": finished}
