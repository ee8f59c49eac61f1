"""Reports of made-up runs, and ways to read them."""

import json
import re

from live_monitor.evidence import Word
from live_monitor.result import Verdict
from live_monitor.views.report import render
from testkit.recordings import write_recording
from testkit.results import clip

PHONE = {"width": 390, "height": 844}
FAILED = Verdict(state="failed", cause="error", reason="The call failed at 3.0 s: the socket closed.")
DOUBTFUL = Verdict(state="doubtful", cause="stopped_early", reason="The system seems to have stopped early.")


def page_of(*results, audio_mb=15):
    return render(results, ["alpha", "beta", "gamma"][: len(results)], audio_mb)


def items_in(report):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', report, re.S)[1])["items"]


def changed(scored, **fields):
    return scored.model_copy(update={"item": scored.item.model_copy(update=fields)})


def recorded(folder, source, script, lag_s=2.0, header=None, **others):
    """An item whose words are where the script put them."""
    recording = write_recording(folder, source, script, **header or {})
    scored = clip(folder.name, lag_s, script.text, duration_s=source.duration_s, recording=recording, **others)
    words = [Word(text=text, start_s=start, end_s=end, arrived_s=start) for text, start, end in script.words]
    return changed(scored, words=words)


def column(page, label):
    return page.locator(f"#item-rows td[data-label='{label}']").all_inner_texts()
