"""A Pipecat bot on 127.0.0.1:PORT that says back what it hears."""

import asyncio
import sys

import aioice.ice
import uvicorn
from fastapi import FastAPI
from pipecat.frames.frames import InputAudioRawFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.runner import PipelineRunner
from pipecat.pipeline.task import PipelineParams, PipelineTask
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.transports.base_transport import TransportParams
from pipecat.transports.smallwebrtc.request_handler import SmallWebRTCRequest, SmallWebRTCRequestHandler
from pipecat.transports.smallwebrtc.transport import SmallWebRTCTransport

aioice.ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1"]
application, requests, bots = FastAPI(), SmallWebRTCRequestHandler(ice_servers=[]), set()


class Echo(FrameProcessor):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, InputAudioRawFrame):
            frame = OutputAudioRawFrame(frame.audio, frame.sample_rate, frame.num_channels)
        await self.push_frame(frame, direction)


async def start_bot(connection):
    transport = SmallWebRTCTransport(connection, TransportParams(audio_in_enabled=True, audio_out_enabled=True))
    rates = PipelineParams(audio_in_sample_rate=16_000, audio_out_sample_rate=16_000)
    task = PipelineTask(Pipeline([transport.input(), Echo(), transport.output()]), params=rates)
    bots.add(asyncio.create_task(PipelineRunner(handle_sigint=False).run(task)))


@application.post("/api/offer")
async def offer(body: dict):
    return await requests.handle_web_request(SmallWebRTCRequest.from_dict(body), start_bot)


uvicorn.run(application, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
