"""simulstream's server and its sliding-window retranslation, with a script in place of a model.

simulstream_server.py FOLDER PORT    FOLDER has script.json, with `translations` and their `unit`, and gets the log

If the script has `targets`, it fails on any other language once it has audio, as a Seamless processor does.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

# It imports these for type annotations, and to resample what is not at 16 kHz.
sys.modules |= {"torch": SimpleNamespace(Tensor=object), "librosa": SimpleNamespace()}

from simulstream.metrics.detokenizers import build_simuleval_detokenizer  # noqa: E402
from simulstream.server import websocket_server  # noqa: E402
from simulstream.server.speech_processors.sliding_window_retranslation import SlidingWindowRetranslator  # noqa: E402

FOLDER = Path(sys.argv[1])
SCRIPT = json.loads((FOLDER / "script.json").read_text())


class Scripted(SlidingWindowRetranslator):
    @classmethod
    def load_model(cls, config):
        pass

    def set_source_language(self, language):
        pass

    def set_target_language(self, language):
        self.target = language

    def _preprocess(self, waveform):
        self.audio_history = [*(self.audio_history or []), waveform]

    def _generate(self, speech):
        assert self.target in SCRIPT.get("targets", [self.target])
        return SCRIPT["translations"][: len(self.audio_history)][-1].split()

    def tokens_to_string(self, tokens):
        return build_simuleval_detokenizer(SimpleNamespace(latency_unit=SCRIPT["unit"]))(tokens)


log = {"enabled": True, "filename": str(FOLDER / "metrics.jsonl")}
configs = {
    "server": {"hostname": "127.0.0.1", "port": int(sys.argv[2]), "pool_size": 1, "acquire_timeout": 5, "metrics": log},
    "speech-processor": {"type": "__main__.Scripted", "speech_chunk_size": 0.5, "window_len": 30},
}
del sys.argv[1:]
for name, config in configs.items():
    (FOLDER / f"{name}.yaml").write_text(json.dumps(config))
    sys.argv += [f"--{name}-config", str(FOLDER / f"{name}.yaml")]
websocket_server.cli_main()
