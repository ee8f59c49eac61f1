"""Play one item: wait for its turn, make its recording, have the probe make the call, and follow it to its end."""

import contextlib
import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

import live_monitor_replay as recordings
from live_monitor import quality
from live_monitor.analysis.analyser import UPDATE_INTERVAL_S, Analyser
from live_monitor.analysis.asr_passes import load_aligner, load_recogniser
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.observations import Interval
from live_monitor.analysis.sentences.segale import load_embedder
from live_monitor.analysis.sentences.segmenters import choose
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.source import transcribes_source
from live_monitor.errors import ModelError, Stopped
from live_monitor.host import resources
from live_monitor.host.files import sync_folder
from live_monitor.host.playback import listening
from live_monitor.host.progress import Notices
from live_monitor.inputs.item import Input, of_recording
from live_monitor.metrics.text_quality import normaliser
from live_monitor.models import recognisers
from live_monitor.running.planning import Plan
from live_monitor.running.probe.process import Job, Probe, RunningCall
from live_monitor.scoring.scorer import measure_input
from live_monitor.scoring.verdict import Measured
from live_monitor.settings import NO_LIVE_ASR
from live_monitor.speech.stream import find_speech
from live_monitor.wording import in_words
from live_monitor_replay import Audio, Event, Format, Sent, Tick

log = logging.getLogger(__name__)

FIRST_WAIT_S, LONGEST_WAIT_S = 1, 32
# With no call going on, the waits add up to just over a minute, which is how most limits are counted.
MOST_REFUSALS = 6
LONGEST_RETRY_AFTER_S = 900
_POLL_S = 0.05


def refusal_in(recording: Path) -> recordings.End | None:
    """The end of a call that the service turned away before it had said anything."""
    with recordings.Reader(recording) as reader:
        for event in reader.events():
            if isinstance(event, recordings.Audio | recordings.Text | recordings.Revision):
                return None
            if isinstance(event, recordings.End) and event.refusal:
                return event
    return None


class Admission:
    """When the next call of a run may begin: its pace, waiting out a rate limit, and giving up at a rejected key.

    It is thread-safe. Unless it is `patient`, only a refusal that says how long to wait is tried again.
    """

    def __init__(
        self, calls_per_min: float | None, *, patient: bool, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.closed = False
        """No more calls will be made."""
        self._interval_s = 60 / calls_per_min if calls_per_min else 0
        self._patient, self._clock = patient, clock
        self._lock = threading.Lock()
        self._going_on = self._refusals = self._refusals_while_idle = 0
        self._last_s = self._not_before_s = self._backing_off_until_s = -inf

    def wait_turn(self, stopping: Callable[[], bool]) -> None:
        """Raises Stopped if the run ends first."""
        while not self.take_turn():
            if self.closed or stopping():
                raise Stopped
            time.sleep(_POLL_S)

    def take_turn(self) -> bool:
        with self._lock:
            # After a refusal, calls go one by one, so that they do not all meet the same limit.
            interval_s = max(self._interval_s, FIRST_WAIT_S if self._backing_off_until_s > -inf else 0)
            due_s = max(self._last_s + interval_s, self._not_before_s, self._backing_off_until_s)
            if self.closed or (now_s := self._clock()) < due_s:
                return False
            self._last_s, self._going_on = now_s, self._going_on + 1
            return True

    def ended(self, refusal: recordings.End | None) -> bool:
        """A call that took its turn is over. Returns whether to make it again."""
        with self._lock:
            self._going_on, now_s = self._going_on - 1, self._clock()
            if refusal is None:  # its place is free now
                self._refusals = self._refusals_while_idle = 0
                self._backing_off_until_s = min(self._backing_off_until_s, now_s)
                return False
            if refusal.refusal == "key":
                return self._give_up("the service does not accept the key")
            if (refusal.retry_after_s or 0) > LONGEST_RETRY_AFTER_S:
                return self._give_up(f"the service asks for a wait of {refusal.retry_after_s:.0f} s")
            if self.closed or not (self._patient or refusal.retry_after_s is not None):
                return False
            self._not_before_s = max(self._not_before_s, now_s + (refusal.retry_after_s or 0))
            if now_s < self._backing_off_until_s:  # it was dialled before the last refusal was known
                return True
            self._refusals_while_idle += not self._going_on
            if self._refusals_while_idle > MOST_REFUSALS:
                return self._give_up("the service's rate limit has not lifted")
            doubled_s = min(FIRST_WAIT_S * 2 ** min(self._refusals, 10), LONGEST_WAIT_S)
            wait_s = doubled_s if refusal.retry_after_s is None else refusal.retry_after_s
            self._refusals, self._backing_off_until_s = self._refusals + 1, now_s + wait_s
            log.info("The service has hit a rate limit. Trying again in %.3g s, or when a call ends", wait_s)
            return True

    def _give_up(self, why: str) -> bool:
        if self._patient and not self.closed:
            log.error("No more calls will be made, since %s. --resume plays the rest.", why)
        self.closed = True
        return False


# One core is left to the probe, and one to the provisional pass.
_SPARE_CORES = 2
_CROWDED_INTERVAL_S, _LISTENING_INTERVAL_S = 0.5, 0.25


def load_models(plan: Plan, *, watching: bool = False) -> None:
    """Before the clock starts, so that nothing is downloaded during a call or found missing after it."""
    settings = plan.settings
    if settings.expect != "text" and (weak := recognisers.weakness(settings.asr, settings.language)):
        log.warning(in_words(weak))
    recognisers.announce_download(settings)
    quality.check(settings, [item.annotations for item in plan.items])
    if settings.align == "ctc":
        load_aligner(settings)
    workers = _workers(plan, watching) or resources.workers(spare_cores=0)
    load_recogniser(settings.asr, settings, workers)
    if settings.live_asr != NO_LIVE_ASR:
        load_recogniser(recognisers.for_provisional_words(settings), settings)
    for item in plan.items:
        choice = choose(settings, item.annotations, item.duration_s)
        if choice.name == "segale":
            load_embedder(settings.embedding_model)
        if transcribes_source(settings, item.annotations, choice):
            load_recogniser(settings.asr, plan.settings_of(item), workers, of_source=True)
    if settings.word_lag:
        with contextlib.suppress(ModelError):  # each item then says why it has no word lag
            encoder_for(settings)
            _load_for_sources(plan, workers)
    normaliser(settings.language, recognisers.spellings_for(settings))


def _load_for_sources(plan: Plan, workers: int) -> None:
    """A source in an unknown language fetches its model when it is first heard, which is before its call.

    One that is live, or that plays beside other calls, is heard during a call. It is prepared for as English.
    """
    is_heard_in_a_call = plan.microphone is not None or plan.parallel > 1
    for item in {each.annotations.source_lang: each for each in plan.items if not plan.is_of_text}.values():
        if (own := plan.settings_of(item)).source_languages:
            load_recogniser(own.asr, own, workers, of_source=True)
        elif is_heard_in_a_call:
            load_recogniser(own.asr, replace(own, source_lang="en"), workers, of_source=True)


class _TurnedAway(Exception):
    pass


@dataclass(frozen=True)
class Caller:
    """Makes the calls of one plan, from any number of threads. Setting `stop` ends those that are going on."""

    plan: Plan
    probe: Probe
    stop: threading.Event
    watching: bool = False
    """The calls have no last one, so being stopped is their normal end."""
    is_over: Callable[[], bool] = lambda: False
    """Asked ten times a second. True ends the call as `stop` does."""
    hung_up: Callable[[], None] = lambda: None
    """Called as soon as a call is over: before its last words are recognised, and while the probe's process lasts."""
    until_s: float | None = None
    """By `time.perf_counter`. The probe itself ends a call then, however far behind its analysis is."""
    admission: Admission | None = None
    has_spoken: threading.Event = field(default_factory=threading.Event)
    """Set once any call has spoken."""
    write_failed: threading.Event = field(default_factory=threading.Event)
    """Set once the probe could not write a call's recording."""
    _source_speech: dict[str, list[Interval]] = field(default_factory=dict)
    _turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(resources.workers(spare_cores=1)))

    @contextlib.contextmanager
    def dial(self, item: Input, folder: Path) -> Iterator[RunningCall]:
        """Begin a call of a watch that `play` will catch up with. The probe needs no analysis to record it."""

        def end_if_stopped() -> None:
            while not call.finished.wait(_POLL_S):
                if self.stop.is_set():
                    call.end("user")

        with self.probe.call(self._job(item, folder)) as call:
            threading.Thread(target=end_if_stopped, name="dialled", daemon=True).start()
            yield call

    def play(
        self,
        item: Input,
        folder: Path,
        observer: Observer | None,
        shown: Callable[[], bool] = lambda: True,
        dialled: RunningCall | None = None,
    ) -> Measured | None:
        """What was measured, or None if no ASR may run until timing ends. `observer` is updated while it is `shown`.

        A call that a rate limit turns away is made again, and leaves no recording.
        """
        while True:
            with contextlib.suppress(_TurnedAway):
                return self._attempt(item, folder, observer, shown, dialled)
            shutil.rmtree(folder)

    def _job(self, item: Input, folder: Path) -> Job:
        return self.plan.create(item, folder).model_copy(update={"until_s": self.until_s})

    def _attempt(
        self, item: Input, folder: Path, observer: Observer | None, shown: Callable[[], bool], begun: RunningCall | None
    ) -> Measured | None:
        plan, settings, workers = self.plan, self.plan.settings_of(item), _workers(self.plan, self.watching)
        calling = contextlib.nullcontext(begun) if begun else self.probe.call(self._job(item, folder))
        recorded = of_recording(folder)
        skim = observer is None and not workers
        with (
            recordings.Reader(folder, settings.output_rate) as reader,
            Analyser(
                reader,
                settings,
                recorded.annotations,
                workers,
                skim=skim,
                source_speech=self._speech_in(item, reader) if skim else (),
                has_spoken=self.has_spoken.is_set(),
            ) as analyser,
        ):
            if not skim:
                resources.in_background(lambda: self._prepare(analyser))
            if self.admission:
                self.admission.wait_turn(self._stopping)
            with listening(folder, plan.listen, live=True, output_rate=settings.output_rate) as hear_out:
                # Started from this thread, so that the probe keeps the caller's priority.
                with calling as call:
                    batches = self._batches(call, reader, analyser)
                    if skim:
                        resources.in_background(lambda: self._skim(analyser, batches, reader.header.output.sample_rate))
                    else:
                        resources.in_background(lambda: analyser.follow(batches, observer, shown))
                    self.hung_up()
                if self.admission and self.admission.ended(refusal_in(folder)):
                    raise _TurnedAway
                sync_folder(folder)
                if call.write_failed:
                    self.write_failed.set()
                if call.failure:
                    log.error("The recording of %s was cut short: %s", item.id, call.failure)
                observed = analyser.finish(observer if shown() else None) if workers else None
                if not self._stopping():
                    hear_out(analyser.output.heard.backlog_s(analyser.call.now_s))
        if observed is None:
            return None
        measured = resources.in_background(
            lambda: measure_input(recorded, settings, workers=workers, followed=observed)
        )
        if measured.spoke:
            self.has_spoken.set()
        return measured

    def _stopping(self) -> bool:
        return self.stop.is_set() or self.is_over()

    def _speech_in(self, item: Input, reader: recordings.Reader) -> list[Interval]:
        """Found once for each source, as the calls of a load test have no time for it."""
        if not reader.header.pacing.waits_for_answers or reader.header.source.samples is None:
            return []
        with self._turns:
            if item.source_id not in self._source_speech:
                speech = find_speech(reader.source_pcm(), reader.header.source.sample_rate)
                self._source_speech[item.source_id] = speech
        return self._source_speech[item.source_id]

    def _prepare(self, analyser: Analyser) -> None:
        """Raises Stopped if the user stops the run while the source is being transcribed."""
        notices = Notices("Transcribing the source before the clock starts")
        for share in analyser.source.prepare(hurried=self.plan.parallel > 1):
            if analyser.source.transcript and self._stopping():
                raise Stopped
            if analyser.source.transcript:
                notices.reached(share)

    def _skim(self, analyser: Analyser, batches: Iterable[Iterable[recordings.Event]], rate: int) -> None:
        """Calls take turns. All at once, they would fight over the interpreter, and take the probe's core too."""
        thinner = Thinner(rate)
        for batch in batches:
            with self._turns:
                analyser.follow([thinner.thinned(batch)])

    def _batches(
        self, call: RunningCall, reader: recordings.Reader, analyser: Analyser
    ) -> Iterator[Iterable[recordings.Event]]:
        """The recording's new events, a few times a second. Between batches, the probe is told if the call is over."""
        endless = self.watching or self.plan.microphone is not None
        interval_s = _LISTENING_INTERVAL_S if self.plan.tuning else UPDATE_INTERVAL_S
        while call.running:
            yield reader.events(growing=True)
            if self._stopping():
                call.end("user" if endless else "interrupted")
            else:
                call.report(analyser.ending.activity())
            time.sleep(_CROWDED_INTERVAL_S if self.plan.is_crowded else interval_s)
        yield reader.events()


def _workers(plan: Plan, watching: bool) -> int:
    """How many windows are recognised at once during a call. A watched microphone has no afterwards to do it in."""
    is_endless = plan.tuning is not None or (watching and plan.microphone is not None)
    afterwards = plan.settings.live_asr == NO_LIVE_ASR and not is_endless
    return 0 if afterwards else resources.workers(_SPARE_CORES)


LONGEST_CHUNK_S = 1
# A chunk that came this late still counts as following on. It is far less than a pause that the VAD would see.
JITTER_NS = 20_000_000


class Thinner:
    """Fewer events that say the same about when a call falls quiet. The figures are never worked out from these.

    Analysis costs about as much for a short chunk as for a long one, and only the latest send and tick matter.
    """

    def __init__(self, rate: int) -> None:
        self._rate = rate

    def thinned(self, batch: Iterable[Event]) -> list[Event]:
        """Chunks that play one after the other become one. Of the sends and the ticks, the last are kept."""
        kept: list[Event] = []
        latest: dict[str, Event] = {}
        for event in batch:
            if isinstance(event, (Sent, Tick)):
                latest[event.type] = event
            elif isinstance(event, Audio) and kept and isinstance(kept[-1], Audio) and self._follows(event, kept[-1]):
                kept[-1] = Audio(kept[-1].at_ns, kept[-1].offset_samples, kept[-1].samples + event.samples)
            else:
                self._rate = event.sample_rate if isinstance(event, Format) else self._rate
                kept.append(event)
        return [*kept, *latest.values()]

    def _follows(self, chunk: Audio, before: Audio) -> bool:
        played_ns = before.at_ns + before.samples * 10**9 // self._rate
        return chunk.at_ns <= played_ns + JITTER_NS and before.samples < LONGEST_CHUNK_S * self._rate
