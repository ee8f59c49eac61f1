"""Combine the figures of several items. A run's summary, a watch's window and a comparison all do it through here."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from live_monitor.catalogue import KINDS, Metrics, is_latency, kind_of, pooled_over
from live_monitor.evidence import Diagnosis, Segment, Stage, Stretch, Turn, Word, WordLink
from live_monitor.findings import doubtful
from live_monitor.languages import counted
from live_monitor.metrics import diagnosis
from live_monitor.metrics.text_quality import bleu, chrf
from live_monitor.result import Fault, Item, Result, Scored, Summary, Verdict
from live_monitor.wording import in_words

Figures = dict[str, float | str]
"""Each metric's value, or the reason that it has none."""
Points = list[tuple[float, float]]
"""Pairs of a time in the source, in seconds, and a value."""

POOLED_LAGS = pooled_over("groups")
BY_TURN = pooled_over("turns")
_BY_LINK = (*pooled_over("links"), "word_lag_drift_s_per_min")
# The few items that a broken system gets right must not speak for the run.
LEAST_WITH_WORD_LAG = 0.25
# So few doubtful items cannot decide a figure, and a large test set always has some.
TOLERATED_SHARE = 0.05
# With less delivered, no figure speaks for the system. The meaning of fewer words cannot be compared.
LEAST_DELIVERED, FEWEST_WORDS = 0.5, 8
_MOST_REASONS = 3
NEVER_S = 1e8
"""The wait after a turn that got no translation. It ranks behind every other, so that silence never looks quick."""


def summarise(scored: Sequence[Scored], folder: Path) -> Result:
    given = scored
    if all(each.item.verdict.cause == "interrupted" for each in scored):  # what was heard until Ctrl-C is all there is
        scored = [each.with_item(verdict=Verdict()) for each in given]
    items = [each.item for each in scored]
    figures: Figures = {}
    counts = {}
    for name in dict.fromkeys(name for item in items for name in item.metrics.names):
        having = [item for item in items if _counts(name, item)]
        figures[name] = (
            figure_of(name, [point for item in having for point in points_of(name, item)])
            if having
            else _reasons(name, items)
        )
        counts[name] = len(having)

    if 0 < (having_lag := counts.get("word_lag_s", 0)) < LEAST_WITH_WORD_LAG * counts["linked_share"]:
        few = f"only {having_lag} of {counts['linked_share']} items have a word lag: {_reasons('word_lag_s', items)}"
        figures |= dict.fromkeys(_BY_LINK, few)
        counts |= dict.fromkeys(_BY_LINK, 0)

    for kind in ("asr", "text"):
        if counts[f"{kind}_chrf"] and (len(items) > 1 or items[0].verdict.state == "failed"):
            quality, count = _corpus(kind, scored)
            figures |= quality
            counts |= {name: 0 if isinstance(value, str) else count for name, value in quality.items()}

    metrics, not_measured = split(figures)
    lagging = [] if metrics.word_lag_s is None else [item for item in items if _counts("word_lag_s", item)]
    found = diagnosis_of(lagging)
    summary = Summary(
        diagnosis=found,
        stages=_stages(lagging, found.mean_lag_s) if found else [],
        items=len(items),
        scored=sum(item.has_output and item.verdict.state != "failed" for item in items),
        counts=counts,
        not_measured=not_measured,
        failed_by_cause=by_cause([each.item for each in given], "failed"),
        doubtful_by_cause=by_cause(items, "doubtful"),
        doubt=doubt_of(items),
        failure_rate=round(failure_rate([each.item for each in given]), 6),
        directions=_by_direction(given, folder),
        **dict(metrics),
    )
    signature = joined_signature(scored, dict.fromkeys(name for each in scored for name in each.signature))
    items = [each.item for each in given]
    return Result(signature=signature, summary=summary, items=items, folder=folder, scored=list(given))


def diagnosis_of(items: Iterable[Item]) -> Diagnosis | None:
    return diagnosis.pooled([item.diagnosis for item in items if item.diagnosis])


def _stages(items: Sequence[Item], mean_lag_s: float) -> list[Stage]:
    """Each is placed by how long before the listener its words passed it, since some items may lack it."""
    found = []
    for name, stage in {stage.name: stage for item in items for stage in item.stages}.items():
        leads = [
            (item.diagnosis.mean_lag_s - each.after_s, each.links)
            for item in items
            for each in item.stages
            if item.diagnosis and each.name == name and each.after_s is not None
        ]
        if leads:
            leads_s, links = zip(*leads, strict=True)
            stage = Stage(name=name, after_s=round(mean_lag_s - fmean(leads_s, links), 6), links=sum(links))
        found.append(stage)
    return sorted(found, key=lambda each: (each.after_s is None, each.after_s))


def _by_direction(scored: Sequence[Scored], folder: Path) -> dict[str, Summary]:
    both = [each.directions for each in scored if each.item.directions]
    names = dict.fromkeys(name for each in both for name in each)
    return {name: summarise([each[name] for each in both if name in each], folder).summary for name in names}


def joined_signature(scored: Sequence[Scored], names: Iterable[str]) -> str:
    """These fields of the signature, as one line. Recordings made with different settings list every value."""
    fields = {name: dict.fromkeys(each.signature.get(name, "none") for each in scored) for name in names}
    return "|".join(f"{name}:{','.join(values)}" for name, values in fields.items())


def failure_rate(items: Sequence[Item]) -> float:
    return fmean(not item.complete for item in items)


def own_figures(name: str, items: Iterable[Item]) -> list[float]:
    """Each item's. One that failed has no latency, and has a quality of nothing."""
    if name in BY_TURN:
        return [combined(name, points) for item in items if (points := points_of(name, item))]
    nothing = kind_of(name).unit == "points"
    return [
        0 if nothing and item.verdict.state == "failed" else getattr(item.metrics, name)
        for item in items
        if _counts(name, item) or (nothing and item.verdict.state == "failed" and item.reference is not None)
    ]


def by_cause(items: Iterable[Item], state: str) -> dict[Fault, int]:
    """The commonest first."""
    verdicts = (item.verdict for item in items)
    return dict(Counter(each.cause for each in verdicts if each.cause and each.state == state).most_common())


def doubt_of(items: Sequence[Item]) -> str | None:
    """Why the figures of these items give no verdict, if they do not."""
    for name in dict.fromkeys(name for item in items for name in item.directions):
        if doubt := doubt_of([item.directions[name] for item in items if name in item.directions]):
            return f"{name}: {doubt}"
    causes, total = by_cause(items, "doubtful"), sum(item.verdict.state != "failed" for item in items)
    if (count := sum(causes.values())) <= TOLERATED_SHARE * total:
        return _little_delivered([item for item in items if item.verdict.state != "failed"])
    reason = next(item.verdict.reason or "" for item in items if item.verdict.cause == next(iter(causes)))
    return reason if total == 1 else f"{count} of {total} items are doubtful. {reason}"


def _little_delivered(items: Sequence[Item]) -> str | None:
    """Clips that are each too short to judge can still show it together."""
    known = [item for item in items if item.metrics.delivered_share is not None]
    words, missed = (
        sum(len(item.source_words) for item in known),
        sum(each.count for item in known for each in item.missed),
    )
    if len({item.source_id for item in known}) < 2 or words < FEWEST_WORDS or 1 - missed / words >= LEAST_DELIVERED:
        return None
    return in_words(doubtful("incomplete", share=1 - missed / words))


def _counts(name: str, item: Item) -> bool:
    if name in BY_TURN:
        return bool(item.turns) and item.verdict.cause != "interrupted"
    return getattr(item.metrics, name, None) is not None and not (item.verdict.state == "failed" and is_latency(name))


def points_of(name: str, item: Item) -> Points:
    """What an item adds to a metric: its own figure, or for a pooled metric a value for each of its parts."""
    if not _counts(name, item):
        return []
    if not (pooled := kind_of(name).pooled):
        return [(0, getattr(item.metrics, name))]
    if pooled.over in ("sentences", "groups"):
        return sentence_points(name, item.segments)
    if pooled.over == "turns":
        return turn_points(name, item.turns, has_failed=item.verdict.state == "failed")
    if pooled.over == "numbers":
        return [(each.start_s, each.kept) for each in item.numbers]
    if pooled.field == "delivered":
        return [(at_s, not is_missed) for at_s, is_missed in _among(item.source_words, item.missed)]
    if pooled.field == "added":
        return _among(item.output_words, item.added)
    return word_points(name, item.source_words, item.links)


def _among(words: Sequence[Word], stretches: Sequence[Stretch]) -> Points:
    inside = {at for each in stretches for at in range(*each.words)}
    return [(word.start_s, at in inside) for at, word in enumerate(words)]


def word_points(name: str, source_words: Sequence[Word], links: Sequence[WordLink]) -> Points:
    pooled = KINDS[name].pooled
    assert pooled is not None
    if pooled.over == "source words":
        linked = {link.source for link in links}
        return [(word.start_s, at in linked) for at, word in enumerate(source_words)]
    values = ((link, getattr(link, pooled.field)) for link in links)
    return [(source_words[link.source].start_s, value) for link, value in values if value is not None]


def sentence_points(name: str, sentences: Sequence[Segment]) -> Points:
    pooled = KINDS[name].pooled
    assert pooled is not None
    parts = one_per_group(sentences) if pooled.over == "groups" else sentences
    return [(each.middle_s, value) for each in parts if (value := getattr(each, pooled.field)) is not None]


def turn_points(name: str, turns: Sequence[Turn], *, has_failed: bool = False) -> Points:
    """A failed item is an empty translation."""
    pooled = KINDS[name].pooled
    assert pooled is not None
    return [
        (each.start_s, getattr(each, pooled.field) if each.answer and not has_failed else NEVER_S) for each in turns
    ]


def is_never(name: str, value: float) -> bool:
    """Whether a figure of turns falls on or beside one that got no translation."""
    return name in BY_TURN and value > NEVER_S / 100


def figure_of(name: str, points: Points) -> float | str:
    """As `combined`, or the reason that there is no such figure."""
    if is_never(name, value := combined(name, points)):
        return f"{sum(each == NEVER_S for _, each in points)} of {counted(len(points), 'turn')} got no translation"
    return value


def combined(name: str, points: Points) -> float:
    """The mean, or the quantile that the catalogue names."""
    values, quantile = [value for _, value in points], kind_of(name).quantile
    return fmean(values) if quantile is None else float(np.quantile(values, quantile))


def pooled_lags(sentences: Sequence[Segment]) -> dict[str, float]:
    """The lags of a talk, or of a watch's latest sentences. Those with no value are left out."""
    return {name: combined(name, points) for name in POOLED_LAGS if (points := sentence_points(name, sentences))}


def one_per_group(sentences: Sequence[Segment]) -> list[Segment]:
    return [each for index, each in enumerate(sentences) if not index or each.group != sentences[index - 1].group]


def split(figures: Figures) -> tuple[Metrics, dict[str, str]]:
    """The numbers, rounded to six places, and the reasons for those that are missing."""
    reasons = {name: value for name, value in figures.items() if isinstance(value, str)}
    numbers = {name: round(value, 6) for name, value in figures.items() if not isinstance(value, str)}
    return Metrics(**{name: numbers.get(name) for name in figures}), reasons


def corpus_quality(kind: str, pairs: list[tuple[str, str]], language: str) -> Figures:
    """BLEU and chrF of hypotheses and their references. `kind` is `asr` or `text`."""
    hypotheses, references = zip(*pairs, strict=True)
    by_words, by_letters = bleu(hypotheses, references, language), chrf(hypotheses, references)
    return {
        f"{kind}_bleu": "BLEU needs a reference of at least four tokens; see chrF" if by_words is None else by_words,
        f"{kind}_chrf": "the reference is empty once normalised" if by_letters is None else by_letters,
    }


def failed_for(cause: Fault | None) -> str:
    """As the reason for a figure that is missing."""
    return f"the item failed ({cause})"


def _reasons(name: str, items: Sequence[Item]) -> str:
    found = (
        item.not_measured.get(name)
        or (failed_for(item.verdict.cause) if item.verdict.state == "failed" and name in item.metrics.names else "")
        for item in items
    )
    reasons = list(dict.fromkeys(filter(None, found)))
    return "; ".join([*reasons[:_MOST_REASONS], *["and others"][: len(reasons) > _MOST_REASONS]])


def _corpus(kind: str, scored: Sequence[Scored]) -> tuple[Figures, int]:
    """Over every item with a reference, silent ones too, so that saying nothing is never rewarded."""
    language = scored[0].language
    if any(each.language != language for each in scored):
        return dict.fromkeys([f"{kind}_bleu", f"{kind}_chrf"], "the items have different target languages"), 0
    having = [each.counted_pairs[kind] for each in scored if kind in each.pairs]
    return corpus_quality(kind, [pair for pairs in having for pair in pairs], language), len(having)
