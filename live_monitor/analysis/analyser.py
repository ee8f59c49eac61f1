"""Analyse one recording event by event, as it grows or once it is finished. Only the events' own times are used."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from live_monitor.analysis.call_log import CallLog
from live_monitor.analysis.ending import Ending
from live_monitor.analysis.live import LiveView
from live_monitor.analysis.observations import Interval, Observations, Sound
from live_monitor.analysis.output import Output, captions_track
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.sound import as_leak
from live_monitor.analysis.source import Source
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.unmasked import Echoes, with_masks
from live_monitor.models.recognisers import announce_download
from live_monitor.settings import Settings
from live_monitor_replay import Audio, Event, Reader, Sent

SKIM_MARGIN_S = 1
UPDATE_INTERVAL_S = 0.1


class Analyser:
    """Run through `source.prepare`, then `follow` with the recording's events, then `finish`.

    `workers` is how many windows of speech are recognised at once. With none, only the VAD runs, which is enough for
    `ending`. With `skim`, it runs only on what plays near the source's end or after it, and `source_speech` takes the
    place of preparing. `played` and `has_spoken` are for the `Output`.
    """

    def __init__(
        self,
        reader: Reader,
        settings: Settings,
        annotations: Annotations,
        workers: int,
        *,
        skim: bool = False,
        source_speech: Sequence[Interval] = (),
        played: Callable[[Audio], bytes] | None = None,
        has_spoken: bool = False,
    ) -> None:
        self._reader, self._settings = reader, settings
        if workers:
            announce_download(settings)
        self._echoes = Echoes(reader.header.system)
        header = with_masks(reader.header)
        self.call = CallLog(header)
        self.source = Source(reader, settings, annotations, workers, source_speech)
        skim_until_s = self.source.duration_s - SKIM_MARGIN_S if skim else None
        self.output = Output(
            reader, header, settings, workers, skim_until_s=skim_until_s, played=played, has_spoken=has_spoken
        )
        self.ending = Ending(self.call, self.source, self.output, settings)
        self.view = LiveView(self.call, self.source, self.output, self.ending, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self.output, self.view, self.source):
            each.close()

    def follow(
        self,
        batches: Iterable[Iterable[Event]],
        observer: Observer | None = None,
        shown: Callable[[], bool] = lambda: True,
        *,
        patient: bool = False,
    ) -> None:
        """Take in each batch of events, then update the observer if this call is `shown`.

        If `patient`, reading waits for ASR, so that a long recording is never all in memory.
        """
        for batch in batches:
            for event in map(self._echoes.event, batch):
                at_ns = self.call.add(event)
                if isinstance(event, Sent):
                    self.source.add(event, event.at_ns - at_ns)
                else:
                    self.output.add(event, at_ns, self.call.now_s)
                self.output.collect(patient=patient)
                self.source.collect(patient=patient)
            if observer and shown():
                observer.update(self.view.snapshot())

    def finish(self, observer: Observer | None = None) -> Observations:
        """There are no more events. Wait for the last final words."""
        self.call.stop()
        self.source.stop()
        self.output.stop(self.call.now_s)
        settled = False
        while not settled:
            settled = self.output.settled(UPDATE_INTERVAL_S) and self.source.settled(UPDATE_INTERVAL_S)
            if observer:
                observer.update(self.view.snapshot())
        return self._observations()

    def _observations(self) -> Observations:
        call, source, output, header = self.call, self.source, self.output, self.call.header
        assert call.end is not None
        has_audio = bool(output.stream.queue.played)
        track, text_differs = source.track(call.end)
        return Observations(
            id=header.id,
            source_id=header.source_id or header.id,
            source_name=header.source.name,
            folder=self._reader.folder,
            settings=self._settings,
            pacing=header.pacing,
            annotations=source.completed(),
            source_language=source.sentence_language,
            sentences_by_asr=not source.given.sentences,
            segmenter=source.segmenter,
            source=track,
            source_kind=source.kind,
            source_duration_s=source.duration_s,
            source_sent_s=source.sent_s,
            last_word_s=source.last_word_s,
            link_failure=source.link_failure,
            words_are_given=bool(source.given.source_words or (source.given.source_text and not text_differs)),
            text_differs=text_differs,
            ended_by=call.end.ended_by,
            end_reason=call.end.reason or None,
            cause=call.end.blamed(header),
            ended_s=call.now_s,
            expect=output.expect,
            rate=output.stream.queue.rate if has_audio else None,
            rate_origin=output.rate_origin if has_audio else None,
            packets=output.packets(),
            sound=Sound(leak=as_leak(output.leak)),
            heard=output.track(),
            captions=captions_track(output.captions, self._settings),
            erasure=output.captions.erasure,
            cumulative_text=output.captions.looks_cumulative,
            renewals_s=call.renewals_s,
            session=header.system.options.get("session"),
            instrument=call.instrument(),
            network=call.network,
            streams=call.air.streams(call.now_s) if header.source.is_stream else None,
            round_trip_s=None if call.end.round_trip_ns is None else call.end.round_trip_ns / 1e9,
            start=call.start,
            notes=call.notes,
            stage_events=call.stage_events,
            unknown_lines=self._reader.unknown_lines,
            last_error=call.last_error,
            farewell_s=call.farewell_s,
        )
