"""Items for the optional metrics, made without speech recognition."""

from live_monitor import quality
from live_monitor.catalogue import Metrics
from live_monitor.evidence import Instrument, Spread
from live_monitor.inputs.entries import Annotations, Clip
from live_monitor.result import Item, Scored
from live_monitor.settings import Settings
from live_monitor.speech.stream import find_speech
from testkit.recordings import write_recording
from testkit.speech import RATE, silence, streamed

WAIT_S = 2


def text_item(language="en", recording=None, **fields):
    instrument = Instrument(send_lateness_ms=Spread(), loop_lag_ms=Spread(), send_blocked_ms=Spread(), trusted=True)
    defaults = {
        **dict.fromkeys(["id", "source_id"], "item"),
        **dict.fromkeys(["source_name", "end_reason", "reference"]),
        **dict.fromkeys(["transcript", "system_text"], ""),
        "ended_by": "quiet",
        "source_duration_s": 1,
        "metrics": Metrics(laal_s=1.5),
        "not_measured": {},
        "words": [],
        "instrument": instrument,
        "warnings": [],
    }
    return Scored(
        item=Item(**defaults | fields), settings=Settings(lang=language), signature={}, pairs={}, recording=recording
    )


def spoken_item(folder, source, output, language="en", **fields):
    """A system that streams silence, says `output`, and streams silence again."""
    heard = silence(WAIT_S) + output + silence(1)
    write_recording(folder, source, streamed(heard, chunk_s=0.5), ended_s=heard.duration_s)
    speech = {"source_speech": find_speech(source.pcm, RATE), "heard_speech": find_speech(heard.pcm, RATE)}
    return text_item(language, folder, **speech | fields)


def rendered(first, second=None):
    return Annotations(reference_audio=Clip(first), second_reference_audio=second and Clip(second))


def measured(scored, annotations=None, **settings):
    return quality.apply(scored, annotations or [Annotations()] * len(scored), Settings(**settings))
