"""Refuse a budget that the options leave no way to measure, before anything is played."""

from collections.abc import Iterator, Sequence

from live_monitor.analysis.sentences.segmenters import choose
from live_monitor.catalogue import IN_WORDS, OVER_THE_CORPUS
from live_monitor.errors import InputError
from live_monitor.inputs.item import Input
from live_monitor.metrics.word_drift import LEAST_DRIFT_SPAN_S
from live_monitor.result import Budget
from live_monitor.scoring import by_sentence, by_word
from live_monitor.settings import Settings
from live_monitor_adapters import Adapter

_OF_BOTH = ("lag_caption_to_audio_s", "caption_agreement")
_OF_TEXT = ("text_laal_s", "text_first_laal_s", "text_bleu", "text_chrf", "erasure", "lag_to_caption_s", *_OF_BOTH)
_OF_SPEECH = (
    *("asr_bleu", "asr_chrf", "start_offset_s", "end_offset_s", "audio_end_offset_s", "atd_s", "length_ratio"),
    *("backlog_max_s", "gap_count", "gap_total_s", "stall_count", "stall_total_s", *_OF_BOTH),
)


def check_budgets(budgets: Sequence[Budget], settings: Settings, adapter: Adapter, items: Sequence[Input]) -> None:
    for names, reason in _unmeasured(settings, adapter, items) if budgets else ():
        for budget in budgets:
            if budget.metric in names:
                raise InputError(f"--budget {str(budget)!r} could never be met: {budget.metric} {reason}")


def _unmeasured(settings: Settings, adapter: Adapter, items: Sequence[Input]) -> Iterator[tuple[Sequence[str], str]]:
    if not any(choose(settings, item.annotations, item.duration_s).name for item in items):
        yield (
            by_sentence.NAMES,
            "is taken over the sentences of a talk. Give --segments with --ref-file, or --segmenter segale. "
            "For short clips, use word_lag_p90_s or p90(laal_s).",
        )
    yield IN_WORDS, "is for SimulEval's logs. A live call is measured in seconds, as in laal_s."
    if not settings.word_lag:
        yield by_word.NAMES, "needs word lag. Leave out --no-word-lag."
    if max(item.duration_s for item in items) < LEAST_DRIFT_SPAN_S:
        yield ["word_lag_drift_s_per_min"], f"needs a source of at least {LEAST_DRIFT_SPAN_S:g} s."
    if all(item.annotations.reference is None for item in items):
        yield OVER_THE_CORPUS, "needs a reference. Give --ref or --ref-file."
    if settings.expect == "text":
        yield _OF_SPEECH, "is a figure of speech output, and --expect is text."
    if not adapter.sends_text:
        yield _OF_TEXT, f"needs the system's text, which the {adapter.name} adapter is not set to read."
    if "ws" in adapter.schemes or adapter.name in ("deepl", "simuleval", "device"):
        yield ["packet_loss"], "can be seen only over WebRTC. Use stall_count."
