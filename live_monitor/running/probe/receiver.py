"""Turn what an adapter emits into the events of a recording, with secrets removed and floods refused."""

from dataclasses import dataclass

import live_monitor_adapters as adapters
from live_monitor_adapters import AdapterError
from live_monitor_adapters.events import change
from live_monitor_adapters.refusals import refusal
from live_monitor_replay import Cancel, Format, Network, Note, Revision, Text, Writer


@dataclass(frozen=True)
class Limit:
    what: str
    at_once: int
    per_s: int


AUDIO_LIMIT = Limit("seconds of audio", 600, 10)
MESSAGE_LIMIT = Limit("messages", 50_000, 1000)
TEXT_LIMIT = Limit("characters of text", 100_000, 500)
NOTE_LIMIT = Limit("characters that are neither audio nor translation", 5_000_000, 100_000)
# What is not used is saved, for a system that answers a long talk in one go. It is saved up to this many times over.
MOST_SAVED = 12


class RateLimiter:
    """A token bucket for what a system sends. A flood would fill the disk and bury the analysis."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._left: float = limit.at_once
        self._at_ns: int | None = None

    def open(self, at_ns: int) -> None:
        """It grows from now on."""
        self._at_ns = at_ns

    def spend(self, at_ns: int, amount: float) -> None:
        limit = self._limit
        if self._at_ns is not None and at_ns > self._at_ns:
            self._left = min(MOST_SAVED * limit.at_once, self._left + limit.per_s * (at_ns - self._at_ns) / 1e9)
            self._at_ns = at_ns
        self._left -= amount
        if self._left < 0:
            raise AdapterError(
                f"the system flooded the call, with more than the limit of {limit.at_once:,} {limit.what} and "
                f"{limit.per_s:,} more each second. Check the adapter, its options and the system's log."
            )


LONGEST_NOTE = 2000
# However its characters are escaped, a fragment this long fits on a line of the recording.
LONGEST_FRAGMENT = 50_000
RATES = range(8000, 192_001)
_Output = adapters.Audio | adapters.Cancel | adapters.Text | adapters.Revision


class Receiver:
    def __init__(self, adapter: adapters.Adapter, writer: Writer) -> None:
        self.last_words = ""
        """The latest error or reason for closing that the system gave."""
        self._adapter = adapter
        self._writer = writer
        self._early: list[tuple[int, _Output]] | None = []
        self._rate: int | None = None
        self._half_sample = b""
        self._sent_text = self._kept_text = ""
        self._blanker = adapter.blanker()
        limits = MESSAGE_LIMIT, AUDIO_LIMIT, TEXT_LIMIT, NOTE_LIMIT
        self._messages, self._audio, self._text, self._notes = map(RateLimiter, limits)

    def start(self, zero_ns: int) -> None:
        """Time zero has been recorded. What came before it keeps its own, earlier, times."""
        for each in (self._messages, self._audio, self._text, self._notes):
            each.open(zero_ns)
        self._blanker = self._adapter.blanker()
        early, self._early = self._early or [], None
        for arrived_ns, event in early:
            self._keep(arrived_ns, event)

    def take(self, arrived_ns: int, event: adapters.Received) -> None:
        """Raises AdapterError if the call cannot go on."""
        self._messages.spend(arrived_ns, 1)
        match event:
            case adapters.Audio():
                if event.pcm:
                    self._audio.spend(arrived_ns, len(event.pcm) / 2 / self._rate_of(arrived_ns, event))
                    self._keep(arrived_ns, event)
            case adapters.Cancel():
                self._keep(arrived_ns, event)
            case adapters.Text(text):
                self._text.spend(arrived_ns, len(text))
                self._keep(arrived_ns, event)
            case adapters.Revision(erased, text):
                self._text.spend(arrived_ns, max(0, len(text) - erased))
                self._notes.spend(arrived_ns, min(len(text), erased))
                self._keep(arrived_ns, event)
            case adapters.Network(packets, lost, jitter_ns):
                self._writer.add(Network(arrived_ns, packets, lost, jitter_ns))
            case adapters.Note(kind, detail):
                if kind == "close":
                    self.last_words = detail
                self._note(arrived_ns, kind, detail)
            case adapters.Problem(words):
                self.last_words = words = self.clean(words)
                # Judged by its code alone, since a passing error's text may mention anything.
                code = words.partition(": ")[0]
                if " " not in code and refusal(code) and (fatal := refusal(words)):
                    raise fatal
                self._note(arrived_ns, "error", words)

    def finish(self, at_ns: int) -> None:
        """Nothing more will come."""
        if self._half_sample:
            self._writer.add(Note(at_ns, "half_sample"))

    def clean(self, text: str) -> str:
        if self._early is not None:  # signalling may grant another
            self._blanker = self._adapter.blanker()
        # Only the start of a huge message is searched: so much that a key which begins in what is kept is whole.
        return _encodable(self._blanker.message(text[: LONGEST_NOTE + self._blanker.longest])[:LONGEST_NOTE])

    def _note(self, arrived_ns: int, kind: str, detail: str) -> None:
        detail = self.clean(detail)
        self._notes.spend(arrived_ns, len(detail))
        self._writer.add(Note(arrived_ns, kind, detail))

    def _rate_of(self, arrived_ns: int, event: adapters.Audio) -> int:
        rate = event.rate or self._rate or self._adapter.output_rate
        if not isinstance(rate, int) or rate not in RATES:
            raise adapters.AdapterError(f"the system gave {rate!r} as its sample rate")
        if self._rate is None:
            if event.rate:
                self._writer.add(Format(arrived_ns, rate))
            self._rate = rate
        elif rate != self._rate:
            raise adapters.AdapterError(f"the system changed its sample rate from {self._rate} to {rate} Hz midway")
        return rate

    def _keep(self, arrived_ns: int, event: _Output) -> None:
        if self._early is not None:
            self._early.append((arrived_ns, event))
        elif isinstance(event, adapters.Audio):
            if event.lost:
                self._writer.add(Note(arrived_ns, "lost", str(len(event.pcm) // 2)))
            pcm = self._half_sample + event.pcm
            whole = len(pcm) // 2 * 2
            self._half_sample = pcm[whole:]
            self._writer.add_audio(arrived_ns, pcm[:whole])
        elif isinstance(event, adapters.Cancel):
            self._half_sample = b""
            self._writer.add(Cancel(arrived_ns))
        else:
            self._keep_text(arrived_ns, event.erased if isinstance(event, adapters.Revision) else 0, event.text)

    def _keep_text(self, arrived_ns: int, erased: int, sent: str) -> None:
        erased = max(0, min(erased, len(self._sent_text)))
        text, blanked = _encodable(self._blanker.translation(sent)), len(self._sent_text) != len(self._kept_text)
        self._sent_text = self._sent_text[: len(self._sent_text) - erased] + sent
        if erased and blanked:  # a secret was blanked, so the system's count of characters is not ours
            ours = change(self._kept_text, _encodable(self._blanker.translation(self._sent_text)))
            erased, text = ours.erased if isinstance(ours, adapters.Revision) else 0, ours.text
        self._kept_text = self._kept_text[: len(self._kept_text) - erased] + text
        for at in range(0, len(text) or 1, LONGEST_FRAGMENT):
            fragment = text[at : at + LONGEST_FRAGMENT]
            self._writer.add(
                Revision(arrived_ns, erased, fragment) if erased and not at else Text(arrived_ns, fragment)
            )


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character."""
    return text.encode(errors="replace").decode()
