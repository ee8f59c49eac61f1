"""The page's plain words for verdicts."""

from live_monitor.result import Item

_CAUSES = {
    "error": "call broke off",
    "deadline": "never fell quiet",
    "no_speech": "no output",
    "untranslated": "not translated",
    "sample_rate": "wrong sample rate",
    "unresponsive": "may have hung",
    "reported_error": "reported an error",
    "damaged": "damaged recording",
    "cumulative_text": "repeated text",
}


def cause_of(item: Item) -> str:
    """Why an item failed or is doubtful, in a word or two."""
    cause = item.verdict.cause or ""
    return _CAUSES.get(cause, cause.replace("_", " "))
