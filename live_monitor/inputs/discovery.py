"""Tell what a path holds, and give its items with the annotations that apply."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.inputs import annotations, simuleval_log, simulstream_log, testsets
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.item import Input, of_recording
from live_monitor.inputs.simuleval_log import import_log
from live_monitor.inputs.stereo import import_stereo
from live_monitor.inputs.translations import import_translations
from live_monitor.settings import References, Settings
from live_monitor_replay import find_recordings


@contextmanager
def inputs_at(
    path: Path, given: References, settings: Settings, test_set: Path | None, elapsed: bool
) -> Iterator[list[Input]]:
    """Other people's audio is put into recordings that last until the block ends."""
    of_simulstream = test_set is None and simulstream_log.is_log(path)
    is_log = of_simulstream or (test_set is None and simuleval_log.is_log(path))
    if elapsed and not is_log:
        raise InputError(f"--elapsed is for SimulEval's and simulstream's logs, and {path} is none. Leave it out.")
    if settings.output_rate and (is_log or test_set is not None or path.is_file()):
        raise InputError(
            f"--output-rate is for a run's recordings, and the audio of {path} states its own. Leave it out."
        )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if test_set is not None:
            entries = testsets.read(test_set, given, settings.lang, settings.source_lang)
            yield list(import_translations(path, entries, scratch))
        elif of_simulstream:
            yield _annotated(list(simulstream_log.import_log(path, elapsed=elapsed)), given)
        elif is_log:
            yield _annotated(list(import_log(path, scratch, elapsed=elapsed, language=settings.language)), given)
        elif not path.is_file():
            yield _annotated(sorted(map(of_recording, find_recordings(path)), key=lambda item: item.index), given)
        elif not path.stat().st_size:
            raise InputError(f"{path} is empty. Check that it was written to the end.")
        elif path.suffix in (".json", ".jsonl", ".pcm"):
            raise InputError(f"{path} is neither a recording, a log nor a stereo file. Give the folder of a run.")
        else:
            yield _annotated([import_stereo(path, scratch / "stereo")], given)


def _annotated(inputs: list[Input], given: References) -> list[Input]:
    if given == References():
        return inputs
    # The repeats of a source share its line of each file.
    talks = {item.source_id: (item.name, item.duration_s) for item in inputs}
    if len(talks) > 1 and (given.ref_file or given.source_text) and not given.segments and not _in_set_order(inputs):
        raise InputError(
            "some first recordings are gone, as after --keep, so it is not known which line is for which source. "
            "Score each recording alone, with its own text."
        )
    extras = dict(zip(talks, annotations.read(given, list(talks.values())), strict=True))
    return [replace(item, annotations=_layered(item, extras[item.source_id])) for item in inputs]


def _in_set_order(inputs: list[Input]) -> bool:
    """Whether the sources first appear as they do in their test set. A run counts from 0, and a watch from 1."""
    firsts = {item.source_id: item for item in reversed(inputs)}.values()
    return all(item.id == item.source_id for item in firsts) or all(item.index <= len(firsts) for item in firsts)


def _layered(item: Input, extra: Annotations) -> Annotations:
    own = item.annotations
    if own.sentences and not extra.sentences and (extra.reference or extra.source_text):
        raise InputError(f"{item.id} was recorded with segments. Give --segments too, with a line of text for each.")
    spans = {(each.start_s, each.end_s) for each in own.sentences}
    same = tuple(each for each in extra.sentences if (each.start_s, each.end_s) in spans)
    if same and len(same) == len(own.sentences) and not (extra.reference or extra.source_text):
        extra = replace(extra, sentences=same)  # the others were only notes, such as "(Applause)"
    if extra.sentences and len(extra.sentences) == len(own.sentences):  # new times or texts for the same sentences
        sentences = tuple(
            replace(new, reference=new.reference or old.reference, source_text=new.source_text or old.source_text)
            for old, new in zip(own.sentences, extra.sentences, strict=True)
        )
        extra = replace(extra, sentences=sentences)
    return testsets.layered(own, extra)
