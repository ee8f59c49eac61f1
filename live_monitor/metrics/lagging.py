"""Latency from the times of words, and from chunks of audio as SimulEval defines it.

d_1..d_n are `delays_s`: when each word was heard, in seconds from the start of the source.
T is `source_duration_s` and m is `reference_length`, in words. Where m may be None, it is taken as n.

    L(k, s) = (1/k) * sum over i = 1..k of (d_i - (i - 1) * s)
    B       = how many leading d_i lie strictly below T

For a sentence of a talk, the delays count from the sentence's own start, and T is its length.
A function of words returns None when there are no words, or when T is not positive.

For chunks, `arrivals_s` are seconds from the start of the source, and `durations_s` their lengths.
"""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from statistics import fmean


def laal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Length-Adaptive Average Lagging (Papi et al. 2022): L(min(n, B + 1), T / max(n, m))."""
    count = count_before(delays_s, source_duration_s) + 1
    return lagging(delays_s[:count], source_duration_s, max(len(delays_s), reference_length or 0))


def yaal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Yet Another Average Lagging (Polák et al. 2025): L(B, T / max(n, m)). None if B is 0."""
    count = count_before(delays_s, source_duration_s)
    return lagging(delays_s[:count], source_duration_s, max(len(delays_s), reference_length or 0))


def al(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Average Lagging (Ma et al. 2019): L(min(n, B + 1), T / m). None if m is 0."""
    count = count_before(delays_s, source_duration_s) + 1
    return lagging(delays_s[:count], source_duration_s, _length(delays_s, reference_length))


def ap(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Average Proportion (Cho and Esipova 2016): sum(d) / (T * m), a ratio. None if m is 0."""
    length = _length(delays_s, reference_length)
    if not len(delays_s) or source_duration_s <= 0 or length <= 0:
        return None
    return sum(delays_s) / (source_duration_s * length)


def dal(delays_s: Sequence[float], source_duration_s: float, reference_length: int | None = None) -> float | None:
    """Differentiable Average Lagging (Cherry and Foster 2019): L(n, T / n) over g in place of d.

    g_1 = d_1 and g_i = max(d_i, g_(i-1) + T / n). The reference plays no part; it is accepted so
    that all five functions can be called alike.
    """
    spaced = accumulate(delays_s, lambda last, delay: max(delay, last + source_duration_s / len(delays_s)))
    return lagging(list(spaced), source_duration_s, len(delays_s))


def start_offset(starts_s: Sequence[float]) -> float | None:
    """When the first word starts."""
    return starts_s[0] if len(starts_s) else None


def end_offset(ends_s: Sequence[float], source_speech_end_s: float) -> float | None:
    """The end of the last word, less the end of the last speech in the source (as for Hibiki-Zero)."""
    return ends_s[-1] - source_speech_end_s if len(ends_s) else None


def count_before(delays_s: Sequence[float], limit_s: float) -> int:
    return sum(1 for _ in takewhile(lambda delay: delay < limit_s, delays_s))


def _length(delays_s: Sequence[float], reference_length: int | None) -> int:
    return len(delays_s) if reference_length is None else reference_length


def lagging(counted_s: Sequence[float], source_duration_s: float, length: int) -> float | None:
    """L(k, T / length), where k is the number of delays that are counted."""
    if not len(counted_s) or source_duration_s <= 0 or length <= 0:
        return None
    step_s = source_duration_s / length
    return fmean(delay - index * step_s for index, delay in enumerate(counted_s))


def sentence_lag(delays_s: Sequence[float], duration_s: float, reference_length: int | None = None) -> float | None:
    """L(n, T / max(n, m)). Every word counts, so a late tail stays visible."""
    return lagging(delays_s, duration_s, max(len(delays_s), reference_length or 0))


def long_yaal(
    delays_s: Sequence[float], duration_s: float, reference_length: int | None, talk_end_s: float
) -> float | None:
    """L(B(R), T / max(n, m)) (Polák et al. 2025), where R is the end of the talk's last sentence. None if B is 0."""
    counted_s = delays_s[: count_before(delays_s, talk_end_s)]
    return lagging(counted_s, duration_s, max(len(delays_s), reference_length or 0))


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
