"""Kyutai's codec behind their framing, on 127.0.0.1:PORT. In place of a model, each 80 ms step is said back."""

import sys

import numpy as np
import sphn
from aiohttp import web

RATE, STEP = 24_000, 1920


async def chat(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    reader, writer, heard = sphn.OpusStreamReader(RATE), sphn.OpusStreamWriter(RATE), np.zeros(0, np.float32)
    await socket.send_bytes(b"\x00")
    await socket.send_bytes(b"\x02 echo")
    async for message in socket:
        assert message.data[0] == 1
        heard = np.concatenate([heard, reader.append_bytes(message.data[1:])])
        while len(heard) >= STEP:
            await socket.send_bytes(b"\x01" + writer.append_pcm(heard[:STEP]))
            heard = heard[STEP:]
    return socket


application = web.Application()
application.router.add_get("/api/chat", chat)
web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]), print=None)
