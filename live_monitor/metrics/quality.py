"""BLEU and chrF through sacreBLEU, from 0 to 100, over a corpus of one or more texts."""

from collections.abc import Sequence

from live_monitor.languages import UNSPACED


def tokeniser_name(language: str) -> str:
    """sacreBLEU's tokeniser for a language. Its default would see a Chinese sentence as one word."""
    return "zh" if language in ("zh", "yue") else "char" if language in UNSPACED else "13a"


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str = "en") -> float | None:
    """Corpus BLEU. None if no reference has four tokens, since even a perfect output would then score 0."""
    from sacrebleu.metrics.bleu import BLEU

    metric = BLEU(tokenize=tokeniser_name(language), force=True)
    if not any(len(metric.tokenizer(reference).split()) >= metric.max_ngram_order for reference in references):
        return None
    return float(metric.corpus_score(hypotheses, [references]).score)


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float | None:
    """Corpus chrF. None if the references are empty."""
    from sacrebleu.metrics.chrf import CHRF

    if not any(reference.strip() for reference in references):
        return None
    return float(CHRF().corpus_score(hypotheses, [references]).score)
