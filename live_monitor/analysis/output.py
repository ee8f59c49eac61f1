"""Follow what the system sends: hear its audio, have its speech recognised, and read its text."""

from collections import deque
from collections.abc import Callable
from statistics import fmean

from live_monitor.analysis.asr_passes import FinalPass, windower_for
from live_monitor.analysis.captions import TextStream
from live_monitor.analysis.heard import HeardSpeech, describe_packets
from live_monitor.analysis.live_leak import LiveLeak
from live_monitor.analysis.observations import Interval, Packets, Track, anchored
from live_monitor.audio import ASR_RATE, Span, from_pcm
from live_monitor.inputs.item import IMPORTED
from live_monitor.languages import MIXED, join_units
from live_monitor.result import RateOrigin
from live_monitor.settings import Expect, Settings
from live_monitor.speech.leak import Copy
from live_monitor.speech.stream import SpeechStream, Window
from live_monitor.speech.vad import loud_spans
from live_monitor_adapters.registry import owes_speech
from live_monitor_replay import Audio, Cancel, Event, Format, Header, Note, Reader, Revision, Text, Tick


class Output:
    """With no `workers`, only the VAD runs. Audio that has played by `skim_until_s` is spared even that.

    For a finished recording, `played` gives what is to be heard of each chunk. `has_spoken` says that the system spoke
    in an earlier call, so that its text is not taken for its speech. In a growing recording, a leak of the source is
    taken out once it shows: `stream` and `heard` then begin anew.
    """

    def __init__(
        self,
        reader: Reader,
        header: Header,
        settings: Settings,
        workers: int,
        *,
        skim_until_s: float | None = None,
        played: Callable[[Audio], bytes] | None = None,
        has_spoken: bool = False,
    ) -> None:
        self._reader, self._settings = reader, settings
        self._pcm, self._is_growing = played or reader.output_pcm, played is None
        self._is_awaited = header.system.adapter not in IMPORTED.values()
        self._final = FinalPass(reader.folder, settings, workers) if workers else None
        self._submitted_s: deque[float] = deque()
        self._skim_until_s, self._skimmed_ns = skim_until_s, 0
        self._lost: list[Span] = []
        self._begin_at(header.output.sample_rate)
        self.rate_origin = "given" if settings.output_rate else _rate_origin(header)
        owes = owes_speech(header.system.adapter, header.system.options)
        self.expect: Expect | None = settings.expect or ("speech" if owes else None)
        self.owes_speech = self.expect == "speech" or (has_spoken and self.expect is None)
        self.captions = TextStream(MIXED if settings.between else settings.language)
        self.last_text_s = 0.0
        self.skimmed_sounds: list[Interval] = []

    @property
    def is_recognised(self) -> bool:
        return self._final is not None

    @property
    def speaks(self) -> bool:
        """If not, it is its text that is timed."""
        return self.owes_speech or bool(self._leak.received.played)

    @property
    def leak(self) -> Copy | None:
        """The one that is being taken out."""
        return self._leak.copy

    def held_s(self, now_s: float) -> float:
        """How much has played that is still waiting to have a leak taken out."""
        return 0 if (from_ns := self._leak.held_from_ns) is None else max(0, now_s - from_ns / 1e9)

    def judged_until(self, time_ns: int) -> bool:
        """Whether all speech that plays by then is known."""
        return not self.held_s(time_ns / 1e9) and self.stream.judged_until(time_ns)

    def recognised_s(self, now_s: float) -> float:
        """When the oldest window that still lacks its final words closed."""
        return self._submitted_s[0] if self._submitted_s else now_s

    def add(self, event: Event, at_ns: int, now_s: float) -> None:
        match event:
            case Audio() if self.expect == "text":
                pass
            case Audio() if self._skim_until_s is not None:
                self._skim(at_ns, event, self._skim_until_s)
            case Audio() if self.leak:
                self._leak.received.add(at_ns, event.samples)
                self._hear_cleaned(at_ns, now_s)
            case Audio():
                if pcm := self._pcm(event):
                    self._submit(self.stream.receive(at_ns, pcm), now_s)
                if self._is_growing and self._leak.search():
                    self._hear_again(at_ns, now_s)
            case Cancel() if self._is_growing:
                self._hear_cleaned(None, now_s)
                self.heard.cancel(at_ns)
                self._leak.cancel(at_ns)
                self._skimmed_ns = min(self._skimmed_ns, at_ns)
            case Tick():
                self._hear_cleaned(at_ns, now_s)
                if self._leak.held_from_ns is None:
                    self._submit(self.stream.wait_until(at_ns), now_s)
            case Text() | Revision():
                self.captions.add(at_ns / 1e9, event.text, event.erased if isinstance(event, Revision) else 0)
                if event.text.strip():
                    self.last_text_s = at_ns / 1e9
            case Format():
                self._begin_at(event.sample_rate)
                self.rate_origin = "stated"
            case Note(kind="lost") if event.detail.isdecimal():
                end = self.stream.queue.end_samples
                self._lost.append((end, end + int(event.detail[:9])))

    def stop(self, now_s: float) -> None:
        self._hear_cleaned(None, now_s)
        self._submit(self.stream.finish(), now_s)

    def collect(self, *, patient: bool = False) -> None:
        """Take the final words that are ready. If `patient`, wait while many windows are queued."""
        if self._final:
            for buffer_span, recognised in self._final.collect(patient=patient):
                self.heard.add_final(buffer_span, recognised)
            while len(self._submitted_s) > self._final.waiting:
                self._submitted_s.popleft()

    def settled(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for the final words, and say whether all are in."""
        if self._final:
            self._final.wait(timeout_s)
            self.collect()
        return not (self._final and self._final.waiting)

    def close(self) -> None:
        if self._final:
            self._final.close()

    def packets(self) -> Packets:
        return describe_packets(self.stream, self._settings.playout, self._lost)

    def track(self) -> Track:
        heard, language = self.heard, self._settings.language
        return Track(
            language=language,
            speech=heard.speech(),
            text=join_units(heard.texts, language),
            words=heard.words,
            said=heard.said,
            arrivals_s=heard.anchor_arrivals_s,
            doubtful=heard.doubtful,
            other_languages=dict(sorted(heard.other_languages.items())),
            log_probability=fmean(heard.log_probabilities or [0]),
        )

    def _begin_at(self, rate: int) -> None:
        self._listen_at(rate)
        self._leak = LiveLeak(self._reader, self.stream.queue)
        self._resumed_ns = -(2**63)

    def _hear_again(self, now_ns: int, now_s: float) -> None:
        """The latest audio, without the leak that was just found."""
        before, from_ns = self.heard, self._leak.go_back()
        self._resumed_ns = from_ns - self._settings.jitter_buffer_ns
        if self._final:
            self._final.forget()
        self._submitted_s.clear()
        self._listen_at(self.stream.queue.rate)
        self.heard.carry_on(before, from_ns / 1e9)
        self._hear_cleaned(now_ns, now_s)

    def _hear_cleaned(self, now_ns: int | None, now_s: float) -> None:
        for arrived_ns, pcm in self._leak.cleaned(now_ns) if self.leak else ():
            self._submit(self.stream.receive(max(arrived_ns, self._resumed_ns), pcm), now_s)

    def _listen_at(self, rate: int) -> None:
        settings = self._settings
        self.stream = SpeechStream(rate, settings.jitter_buffer_ns, windower_for(settings, is_awaited=self._is_awaited))
        self.heard = HeardSpeech(self.stream, settings)

    def _skim(self, arrived_ns: int, audio: Audio, until_s: float) -> None:
        queue, start_ns = self.stream.queue, max(arrived_ns, self._skimmed_ns)
        end_ns = start_ns + audio.samples * 10**9 // queue.rate
        if queue.played or end_ns / 1e9 > until_s:
            self.stream.receive(start_ns, self._pcm(audio))
        else:
            self._skimmed_ns, start_s = end_ns, start_ns / 1e9
            sounds = loud_spans(from_pcm(self._pcm(audio)), queue.rate)
            self.skimmed_sounds += [(start_s + a / queue.rate, start_s + b / queue.rate) for a, b in sounds]

    def _submit(self, windows: list[Window], now_s: float) -> None:
        if self._final:
            for window in windows:
                self._final.submit(window)
                self._submitted_s.append(now_s)


def captions_track(captions: TextStream, settings: Settings) -> Track:
    return Track(
        language=settings.language,
        text=" ".join(captions.text.split()),
        words=captions.words,
        said=captions.said,
        arrivals_s=anchored(captions.words, settings.anchor),
    )


def _rate_origin(header: Header) -> RateOrigin:
    """Unless the system states one. A header that does not say is judged by the adapter's options."""
    options = header.system.options
    if header.output.assumed or (header.output.assumed is None and header.system.adapter is None):
        return "assumed"
    if "output_rate" not in options:
        return "stated"
    by_default = options["output_rate"] is None and options.get("rate", ASR_RATE) == ASR_RATE
    return "assumed" if header.output.assumed is None and by_default else "given"
