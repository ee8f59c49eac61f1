"""Turn what an adapter emits into the events of a recording."""

import live_monitor_adapters as adapters
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.urls import redact
from live_monitor_replay import Format, Network, Note, Text, Writer

LONGEST_NOTE = 2000
RATES = range(8000, 192_001)


class Inbox:
    def __init__(self, adapter: adapters.Adapter, writer: Writer) -> None:
        self.last_words = ""
        """The latest error or reason for closing that the system gave."""
        self._adapter = adapter
        self._writer = writer
        self._early: list[tuple[int, adapters.Received]] | None = []
        self._rate: int | None = None
        self._half_sample = b""

    def start(self) -> None:
        """Time zero has been recorded. What came before it keeps its own, earlier, times."""
        early, self._early = self._early or [], None
        for arrived_ns, event in early:
            self.take(arrived_ns, event)

    def take(self, arrived_ns: int, event: adapters.Received) -> None:
        """Raises AdapterError if the call cannot go on."""
        match event:
            case adapters.Audio() | adapters.Text() if self._early is not None:
                self._early.append((arrived_ns, event))
            case adapters.Audio():
                self._take_audio(arrived_ns, event)
            case adapters.Text(text):
                self._writer.add(Text(arrived_ns, _encodable(redact(text, [self._adapter.key]))))
            case adapters.Network(packets, lost, jitter_ns):
                self._writer.add(Network(arrived_ns, packets, lost, jitter_ns))
            case adapters.Note(kind, detail):
                if kind == "close":
                    self.last_words = detail
                self._writer.add(Note(arrived_ns, kind, self.clean(detail)))
            case adapters.Problem(words):
                self.last_words = words
                # Judged by its code alone, since a passing error's text may mention anything.
                code = words.partition(": ")[0]
                if " " not in code and refusal(code) and (fatal := refusal(words)):
                    raise fatal
                self._writer.add(Note(arrived_ns, "error", self.clean(words)))

    def clean(self, text: str) -> str:
        return _encodable(redact(text, self._adapter.secrets())[:LONGEST_NOTE])

    def _take_audio(self, arrived_ns: int, event: adapters.Audio) -> None:
        if not event.pcm:
            return
        rate = event.rate or self._rate or self._adapter.output_rate
        if self._rate is None:
            if not isinstance(rate, int) or rate not in RATES:
                raise adapters.AdapterError(f"the system gave {rate!r} as its sample rate")
            if rate != self._adapter.output_rate:
                self._writer.add(Format(arrived_ns, rate))
            self._rate = rate
        elif rate != self._rate:
            raise adapters.AdapterError(f"the system changed its sample rate from {self._rate} to {rate} Hz midway")
        pcm = self._half_sample + event.pcm
        whole = len(pcm) // 2 * 2
        self._half_sample = pcm[whole:]
        self._writer.add_audio(arrived_ns, pcm[:whole])


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character."""
    return text.encode(errors="replace").decode()
