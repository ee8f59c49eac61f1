"""Results with several outputs, built in memory."""

from pathlib import Path

from live_monitor.inputs.item import Input
from live_monitor.metrics import budgets as limits
from live_monitor.result import Verdict
from live_monitor.scoring.results import result_of
from live_monitor.settings import Settings
from testkit.results import clip, timed
from testkit.trials import accounted

SAID = {
    "de": "wir beginnen heute mit dem ersten punkt",
    "fr": "nous commençons par le premier point",
    "ja": "最初の議題から始めます",
}
DEAD = Verdict(state="failed", cause="no_speech", reason="No speech was heard.")


def booth(name, lag_s, *, count=6, dead=(), missed=0, **others):
    """An item for each of `count` sources. Those at the places in `dead` said nothing, as all do with no `lag_s`."""
    language = name[:2]
    said, scored = SAID.get(language, "one two three four five"), []
    for at in range(count):
        fields = {"source_id": f"talk{at}", "output_name": name, "language": language, "signature": {"lang": language}}
        fields |= {"reference": said} | others
        if lag_s is None or at in dead:
            each = clip(f"talk{at}-{name}", said="", **fields, verdict=DEAD)
        else:
            lags_s = [None] * missed + [lag_s + at / 100] * (20 - missed)
            each = accounted(f"talk{at}-{name}", lags_s, said=said, **fields)
            each = each.with_item(words=timed("word " * 20, lag_s, 8))
        scored.append(each.with_item(language=language))
    return scored


def event(*booths, budgets=(), folder="event"):
    scored = [each for own in booths for each in own]
    inputs = [Input(each.item.id, each.item.source_id, "", 8) for each in scored]
    return result_of(scored, inputs, Settings(), limits.parse(budgets), Path(folder))
