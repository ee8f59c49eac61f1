"""Media files as recorders and services save them, made in memory."""

import io
import struct

import av
import numpy as np


def encoded(container, codec, *stretches, rate=48_000, video_s=None, **options):
    """Each stretch is its start in seconds and its samples, with a column for each channel if there are several."""
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[stretches[0][1].size // len(stretches[0][1])]
    with av.open(file := io.BytesIO(), "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout, options={"strict": "experimental"})
        if video_s is not None:
            video = output.add_stream("mpeg4", rate=10, width=32, height=32)
            for number in range(5):
                picture = av.VideoFrame.from_ndarray(np.zeros((48, 32), np.uint8), format="yuv420p")
                picture.pts = round(10 * video_s) + number
                output.mux(video.encode(picture))
            output.mux(video.encode(None))
        for start_s, samples in stretches:
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), format="flt", layout=layout)
            frame.sample_rate, frame.pts = rate, round(start_s * rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


def restamped(data, shift_s):
    """A Matroska file whose packet number n is stamped `shift_s(n)` later. Each is 20 ms long and in order."""
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", "matroska") as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        for number, packet in enumerate(each for each in source.demux() if each.size):
            packet.pts = packet.dts = packet.pts + round(shift_s(number) / packet.time_base)
            packet.stream = stream
            output.mux(packet)
    return file.getvalue()


def float_wav(samples, rate=16_000, bits=32):
    data, channels = samples.astype(f"<f{bits // 8}").tobytes(), samples.size // len(samples)
    size = channels * bits // 8
    head = struct.pack("<4sIHHIIHH4sI", b"fmt ", 16, 3, channels, rate, rate * size, size, bits, b"data", len(data))
    return b"RIFF" + struct.pack("<I", 4 + len(head) + len(data)) + b"WAVE" + head + data


def with_tracks(container, *tracks, subtitles=None):
    """Each track is its codec, its language, its start in seconds and its samples at 48 kHz.

    `subtitles` is the text of a file, which becomes one more track.
    """
    with av.open(file := io.BytesIO(), "w", container) as output:
        streams = [output.add_stream(codec, rate=48_000, layout="mono") for codec, *_ in tracks]
        packets = []
        if subtitles:
            written = av.open(io.BytesIO(subtitles.encode()))
            text = output.add_stream_from_template(written.streams[0])
            for packet in (each for each in written.demux() if each.size):
                packet.stream = text
                packets.append(packet)
        for stream, (_, language, *_) in zip(streams, tracks, strict=True):
            stream.metadata["language"] = language
        for stream, (_, _, start_s, samples) in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), format="flt", layout="mono")
            frame.sample_rate, frame.pts = 48_000, round(start_s * 48_000)
            packets += [*stream.encode(frame), *stream.encode(None)]
        output.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
    return file.getvalue()
