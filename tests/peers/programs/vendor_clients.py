"""Each vendor's own client, against the URL of a mock.

vendor_clients.py VENDOR URL KEY [ARGUMENT]       sends 200 ms of audio, and prints what came back
vendor_clients.py check-VENDOR                    checks the JSON messages on stdin against the vendor's schema
"""

import asyncio
import base64
import io
import json
import ssl
import sys
import threading
import wave

PCM = bytes(range(256)) * 25


async def openai(url, key):
    from openai import AsyncOpenAI
    from openai.types.realtime import RealtimeTranslationServerEvent
    from pydantic import TypeAdapter

    client = AsyncOpenAI(api_key=key, base_url=f"{url.replace('ws:', 'http:')}/v1", websocket_base_url=f"{url}/v1")
    audio, text = b"", ""
    async with client.realtime.translations.connect(model="gpt-realtime-translate") as connection:
        async for event in connection:
            TypeAdapter(RealtimeTranslationServerEvent).validate_python(event.model_dump(exclude_unset=True))
            if event.type == "session.created":
                await connection.session.update(session={"audio": {"output": {"language": "de"}}})
            elif event.type == "session.updated":
                await connection.session.input_audio_buffer.append(audio=base64.b64encode(PCM).decode())
            elif event.type == "session.output_audio.delta":
                audio += base64.b64decode(event.delta)
            elif event.type == "session.output_transcript.delta":
                text += event.delta
                await connection.session.close()
            elif event.type == "session.closed":
                return audio, text


async def openai_secret(url, key):
    from openai import AsyncOpenAI

    session = {"model": "gpt-realtime-translate", "audio": {"output": {"language": "de"}}}
    client = AsyncOpenAI(api_key=key, base_url=f"{url}/v1")
    return b"", (await client.realtime.translations.client_secrets.create(session=session)).value


async def gemini(url, key, certificate):
    from google import genai
    from google.genai import types

    trust = {"ssl": ssl.create_default_context(cafile=certificate)}
    options = types.HttpOptions(base_url=url.replace("ws:", "https:"), api_version="v1beta", async_client_args=trust)
    config = types.LiveConnectConfig(
        response_modalities=["AUDIO"], translation_config=types.TranslationConfig(target_language_code="de")
    )
    client, audio = genai.Client(api_key=key, http_options=options), b""
    async with client.aio.live.connect(model="gemini-3.5-live-translate-preview", config=config) as session:
        await session.send_realtime_input(audio=types.Blob(data=PCM, mime_type="audio/pcm;rate=16000"))
        async for message in session.receive():
            audio += message.data or b""
            if message.server_content.output_transcription:
                return audio, message.server_content.output_transcription.text


async def qwen(url, key):
    from dashscope.audio.qwen_omni import omni_realtime as omni

    events, spoken = [], threading.Event()

    class SpeechStream(omni.OmniRealtimeCallback):
        def on_event(self, event):
            events.append(event)
            if event["type"] == "response.audio_transcript.delta":
                spoken.set()

    model = "qwen3.8-livetranslate-flash-realtime"
    conversation = omni.OmniRealtimeConversation(model, SpeechStream(), url=f"{url}/api-ws/v1/realtime", api_key=key)
    conversation.connect()
    modalities = [omni.MultiModality.TEXT, omni.MultiModality.AUDIO]
    conversation.update_session(modalities, "Tina", translation_params=omni.TranslationParams(language="de"))
    conversation.append_audio(base64.b64encode(PCM).decode())
    spoken.wait(20)
    conversation.end_session()
    conversation.close()
    audio = b"".join(base64.b64decode(e["delta"]) for e in events if e["type"] == "response.audio.delta")
    return audio, "".join(e["delta"] for e in events if e["type"] == "response.audio_transcript.delta")


async def palabra(url, key):
    from palabra_ai import client, events, task

    audio, text = b"", ""
    endpoint = url + "/streaming-api/{random_hash}/v1/speech-to-speech/stream"
    async with client.TranslationSession(task.build_task("auto", "de"), endpoint, key) as session:
        await session.send_audio(PCM)
        async for event in session:
            if isinstance(event, events.Audio):
                audio += event.pcm
            elif isinstance(event, events.Transcript):
                text += event.text
                await session.end()
            elif isinstance(event, events.StreamEnd):
                return audio, text


async def azure(url, key, source=None):
    """With no source language, as Microsoft's sample for Live Interpreter has it."""
    import azure.cognitiveservices.speech as sdk

    config = sdk.translation.SpeechTranslationConfig(key, endpoint=f"{url}/stt/speech/universal/v2")
    config.set_property_by_name("SPEECH-TelemetryDataEnabled", "false")
    config.add_target_language("de")
    config.voice_name = "de-DE-KatjaNeural"
    detection = None if source else sdk.languageconfig.AutoDetectSourceLanguageConfig()
    if source:
        config.speech_recognition_language = source
    stream, files, texts, stopped = sdk.audio.PushAudioInputStream(), [], [], threading.Event()
    recognizer = sdk.translation.TranslationRecognizer(config, detection, sdk.audio.AudioConfig(stream=stream))
    recognizer.synthesizing.connect(lambda event: files.append(event.result.audio))
    recognizer.recognizing.connect(lambda event: texts.append(event.result.translations["de"]))
    recognizer.recognized.connect(lambda event: (texts.append(event.result.translations["de"]), stream.close()))
    recognizer.canceled.connect(lambda event: print(event.cancellation_details, file=sys.stderr))
    recognizer.session_stopped.connect(lambda _: stopped.set())
    recognizer.start_continuous_recognition()
    stream.write(PCM)
    assert stopped.wait(20)
    return b"".join(wave.open(io.BytesIO(file)).readframes(-1) for file in files), " | ".join(texts)


async def soniox(url, key):
    from soniox import SonioxClient
    from soniox.types import RealtimeSTTConfig, TranslationConfig

    web = url.replace("ws:", "http:")
    addresses = {"api_base_url": web, "tts_api_base_url": web, "tts_websocket_base_url": url}
    client = SonioxClient(api_key=key, websocket_base_url=f"{url}/transcribe-websocket", **addresses)
    translation = TranslationConfig(type="one_way", target_language="de")
    audio = {"audio_format": "pcm_s16le", "sample_rate": 16_000, "num_channels": 1}
    texts = []
    with client.realtime.stt.connect(
        config=RealtimeSTTConfig(model="stt-rt-v5", translation=translation, **audio)
    ) as session:
        session.send_byte_chunk(PCM)
        for event in session.receive_events():
            if event.finished:
                return b"", " | ".join(texts)
            texts.append("".join(token.text for token in event.tokens if token.translation_status == "translation"))
            if all(token.is_final for token in event.tokens):
                session.finish()


async def gradium(url, key):
    from gradium.client import GradiumClient

    client = GradiumClient(base_url=f"{url.replace('ws:', 'http:')}/api/", api_key=key)
    setup = {"model_name": "s2s-translate", "stt_model_name": "stt-translate", "voice_id": "YTpq7expH9539ERJ"}
    setup |= {"input_format": "pcm", "output_format": "pcm", "json_config": {"target_language": "de"}}
    audio, words = b"", []
    async with client.s2s_realtime(wait_for_ready_on_start=True, **setup) as session:
        await session.send_audio(PCM)
        async for message in session:
            if message["type"] == "audio":
                audio += message["audio"]
            elif message["type"] == "text":
                words.append(message["text"])
                if len(words) == 2:
                    await session.send_eos()
    return audio, " ".join(words)


def check_soniox(message):
    from soniox.types import RealtimeSTTConfig

    assert RealtimeSTTConfig.model_validate(message).model_dump(exclude_none=True) == message


def check_gradium(message):
    from gradium.speech import S2SSetup

    assert message["type"] == "setup" and message.keys() - {"type"} <= S2SSetup.__annotations__.keys()


def check_openai(message):
    from openai.types.realtime import RealtimeTranslationClientEvent
    from pydantic import TypeAdapter

    TypeAdapter(RealtimeTranslationClientEvent).validate_python(message)


def check_gemini(message):
    from google.genai import types

    types.LiveClientMessage.model_validate(message)


if __name__ == "__main__":
    chosen = globals()[sys.argv[1].replace("-", "_")]
    if sys.argv[1].startswith("check-"):
        print(len([chosen(message) for message in json.load(sys.stdin)]))
    else:
        audio, text = asyncio.run(chosen(*sys.argv[2:]))
        print(json.dumps({"sent": PCM.hex(), "audio": audio.hex(), "text": text}))
