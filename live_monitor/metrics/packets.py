"""Latency from chunks of audio, whatever is in them, as SimulEval defines it.

`arrivals_s` are seconds from the start of the source, and `durations_s` the chunks' lengths.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import fmean

PIECE_S = 0.3
# Sums of floats miss by less than this, and no clock here is finer.
_NANOSECOND = 1e-9


def play_times(arrivals_s: Sequence[float], durations_s: Sequence[float]) -> list[tuple[float, float]]:
    """Each chunk's start and end. It starts at the later of its arrival and the end of the one before."""
    times: list[tuple[float, float]] = []
    for arrived_s, duration_s in zip(arrivals_s, durations_s, strict=True):
        start_s = max(arrived_s, times[-1][1]) if times else arrived_s
        times.append((start_s, start_s + duration_s))
    return times


def audio_end_offset(
    arrivals_s: Sequence[float], durations_s: Sequence[float], source_duration_s: float
) -> float | None:
    """The end of the last chunk played, less the source's duration. None if there are no chunks."""
    times = play_times(arrivals_s, durations_s)
    return times[-1][1] - source_duration_s if times else None


def gaps(arrivals_s: Sequence[float], durations_s: Sequence[float]) -> list[float]:
    """The length of each break in playback between two chunks."""
    breaks = (start_s - end_s for (_, end_s), (start_s, _) in pairwise(play_times(arrivals_s, durations_s)))
    return [length_s for length_s in breaks if length_s > _NANOSECOND]


def atd(arrivals_s: Sequence[float], durations_s: Sequence[float] | None = None) -> float | None:
    """Average Token Delay (Kano et al. 2023). None if there is no output.

    Outputs that arrive together form burst c, at time u_c. Its audio, and the source since u_(c-1), are
    each cut into 300 ms pieces. Without `durations_s` the outputs are words, each one piece of no length.
    S_j is where source piece j ends; X_c and Y_c count source and output pieces up to burst c. Then

        E_t  = max(u_c, E_(t-1)) + the length of output piece t
        a(t) = min(t - max(0, Y_(c-1) - X_(c-1)), X_c)
        ATD  = the mean of E_t - S_a(t)
    """
    source_ends_s = [0.0]
    delays_s: list[float] = []
    burst_s = ended_s = 0.0
    for arrived_s, indices in groupby(range(len(arrivals_s)), key=arrivals_s.__getitem__):
        burst = list(indices)
        ahead = max(0, len(delays_s) - (len(source_ends_s) - 1))
        for length_s in _pieces(arrived_s - burst_s):
            source_ends_s.append(source_ends_s[-1] + length_s)
        burst_s = arrived_s
        lengths_s = [0.0 for _ in burst] if durations_s is None else _pieces(sum(durations_s[i] for i in burst))
        for length_s in lengths_s:
            ended_s = max(arrived_s, ended_s) + length_s
            delays_s.append(ended_s - source_ends_s[min(len(delays_s) + 1 - ahead, len(source_ends_s) - 1)])
    return fmean(delays_s) if delays_s else None


def _pieces(length_s: float) -> list[float]:
    whole, rest_s = divmod(length_s + _NANOSECOND, PIECE_S)
    return [PIECE_S] * int(whole) + ([rest_s - _NANOSECOND] if rest_s > 2 * _NANOSECOND else [])
