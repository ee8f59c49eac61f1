"""Describe a system's chunks of audio, and tell whether it streams silence between its speech."""

from itertools import pairwise

from live_monitor.analysis.evidence import Packets
from live_monitor.settings import PlayoutMode
from live_monitor.speech.listener import Listener

# A synthesiser leaves some silence around each phrase. More than this is a stream of it.
LONGEST_LEAD_OR_TAIL_S = 1.0
LONGEST_PAUSE_S = 2.0


def describe_packets(listener: Listener, mode: PlayoutMode) -> Packets:
    queue, drain = listener.queue, listener.drain
    delays_ns = [queue.start_ns(start) - drain.start_ns(start) for start, _ in listener.speech]
    return Packets(
        arrivals_s=[chunk.arrived_ns / 1e9 for chunk in queue.played],
        durations_s=[chunk.samples / queue.rate for chunk in queue.played],
        backlog_max_s=(drain if mode == "drain" else queue).backlog_max_ns / 1e9,
        streams_silence=_streams_silence(listener),
        queued_silence_s=max(delays_ns, default=0) / 1e9,
        stops_mid_speech=listener.tape.stops_mid_sound
        and any(queue.end_samples - end < queue.rate // 50 for _, end in listener.speech[-1:]),
        stalls=listener.stalls,
    )


def _streams_silence(listener: Listener) -> bool:
    queue, speech = listener.queue, listener.speech
    if not speech:
        return bool(queue.played)
    # By the clock, not by samples, so that a few heartbeats far apart count too.
    lead_ns = queue.start_ns(speech[0][0]) - queue.played[0].start_ns
    tail_ns = queue.played[-1].end_ns - queue.end_ns(speech[-1][1])
    longest_pause = max((start - end for (_, end), (start, _) in pairwise(speech)), default=0)
    return max(lead_ns, tail_ns) > LONGEST_LEAD_OR_TAIL_S * 1e9 or longest_pause > LONGEST_PAUSE_S * queue.rate
