"""A FastRTC echo server on 127.0.0.1:PORT."""

import asyncio
import sys

import aioice.ice
import uvicorn
from fastapi import FastAPI
from fastrtc import AsyncStreamHandler, Stream, wait_for_item

aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]


class Echo(AsyncStreamHandler):
    def __init__(self):
        super().__init__(output_sample_rate=48_000)
        self.frames = asyncio.Queue()

    async def receive(self, frame):
        self.frames.put_nowait(frame)

    async def emit(self):
        return await wait_for_item(self.frames)

    def copy(self):
        return Echo()


application = FastAPI()
Stream(Echo(), modality="audio", mode="send-receive", server_rtc_configuration={"iceServers": []}).mount(application)
uvicorn.run(application, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
