"""The settings that come closest to each paper's. docs/quality.md lists where they still differ."""

_XCOMET_XL = "Unbabel/XCOMET-XL"

PRESETS: dict[str, dict[str, object]] = {
    "hibiki-zero": {
        "asr": "medium",
        "align": "whisper",
        "anchor": "start",
        "playout": "queue",
        "segmenter": "none",
        "metrics": ("comet", "speaker"),
        "comet_model": _XCOMET_XL,
    },
    "long-form": {
        "align": "ctc",
        "anchor": "end",
        "playout": "queue",
        "segmenter": "segale",
        "metrics": ("comet",),
        "comet_model": _XCOMET_XL,
    },
    "simuleval": {"align": "whisper", "anchor": "start", "playout": "queue", "segmenter": "none", "metrics": ()},
    "pragmatic": {"segmenter": "none", "metrics": ("pragmatic", "prosody")},
}
