"""The evidence of text that came with no audio. No model is needed for it."""

from live_monitor.analysis.evidence import Evidence, Packets
from live_monitor.analysis.instrument import TimingLog
from live_monitor.analysis.text_stream import TextStream
from live_monitor.inputs.item import Input, TextOutput
from live_monitor.sentences.choice import choose
from live_monitor.settings import Settings
from live_monitor_replay import Pacing


def text_evidence(item: Input, output: TextOutput, settings: Settings) -> Evidence:
    text = TextStream(settings.language)
    for at_s, fragment in output.fragments:
        text.add(at_s, fragment)
    return Evidence(
        id=item.id,
        source_id=item.source_id,
        source_name=item.name,
        folder=None,
        settings=settings,
        pacing=Pacing(),
        annotations=item.annotations,
        source_language=settings.source_language,
        sentences_by_asr=False,
        segmenter=choose(settings, item.annotations, item.duration_s, has_audio=False),
        source_kind=output.kind,
        source_duration_s=item.duration_s,
        source_sent_s=item.duration_s,
        ended_by="system",
        ended_s=item.duration_s,
        packets=Packets(),
        system_text=" ".join(text.text.split()),
        text_words=text.words,
        text_said=text.said,
        instrument=TimingLog().report(),
    )
