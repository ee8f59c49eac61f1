"""The interpreter's English voice, from Piper."""

import json
import threading
from importlib.util import find_spec

from live_monitor import hub
from live_monitor.audio import ASR_RATE, resample, to_pcm
from live_monitor.errors import ModelError

_REPOSITORY = "rhasspy/piper-voices"
_MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def check_installed() -> None:
    if find_spec("piper") is None:
        raise ModelError(
            "the interpreter speaks through Piper, which is not installed. "
            "Install the demo extra: in a clone, pip install '.[demo]'."
        )


def is_downloaded() -> bool:
    return all(hub.cached(_REPOSITORY, name) for name in (_MODEL, f"{_MODEL}.json"))


class Voice:
    def __init__(self) -> None:
        import onnxruntime
        from piper import PiperConfig, PiperVoice

        # Built by hand to keep it on one thread. Piper's own loader takes every core.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        config = PiperConfig.from_dict(json.loads(hub.download(_REPOSITORY, f"{_MODEL}.json").read_bytes()))
        model = str(hub.download(_REPOSITORY, _MODEL))
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._piper = PiperVoice(session=session, config=config)
        self._lock = threading.Lock()

    def speak(self, text: str) -> bytes:
        """16 kHz PCM16."""
        with self._lock:
            sentences = list(self._piper.synthesize(text))
        return b"".join(to_pcm(0.8 * resample(s.audio_float_array, s.sample_rate, ASR_RATE)) for s in sentences)
