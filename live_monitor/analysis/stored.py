"""An item's annotations as its recording holds them, so that it can be moved and scored alone."""

from pathlib import Path

import live_monitor_replay as recordings
from live_monitor.audio import ASR_RATE, wav_bytes
from live_monitor.corpora import media
from live_monitor.corpora.entries import Annotations, Clip, Sentence, joined


def renditions(annotations: Annotations) -> dict[str, bytes]:
    """The files of the human renditions, by name."""
    clips = zip(
        recordings.RENDITION_FILES, [annotations.reference_audio, annotations.second_reference_audio], strict=True
    )
    return {name: wav_bytes(media.decode_clip(clip, ASR_RATE), ASR_RATE) for name, clip in clips if clip}


def annotated(header: recordings.Header, annotations: Annotations) -> recordings.Header:
    segments = [recordings.Segment(**vars(sentence)) for sentence in annotations.sentences]
    texts = {"reference": annotations.reference, "source_text": annotations.source_text}
    return header.model_copy(update={"segments": segments, **texts})


def annotations_of(folder: Path, header: recordings.Header) -> Annotations:
    first, second = (Clip(folder / name) if (folder / name).is_file() else None for name in recordings.RENDITION_FILES)
    return Annotations(
        reference=header.reference or joined(segment.reference for segment in header.segments),
        source_text=header.source_text or joined(segment.source_text for segment in header.segments),
        sentences=tuple(Sentence(**segment.model_dump()) for segment in header.segments),
        reference_audio=first,
        second_reference_audio=second,
    )
