"""The manual's lists of metrics, causes and protocols are those of the code."""

import re
from typing import get_args

from live_monitor.catalogue import KINDS
from live_monitor.result import Fault
from live_monitor.settings import PRESETS, analysis_settings
from testkit.manual import DOCS, names, table


def test_every_metric_is_defined():
    pages = (DOCS / f"{page}.md" for page in ("metrics", "delivery", "quality", "conversations"))
    defined = {name for page in pages for name in re.findall(r"`(\w+)`", page.read_text(encoding="utf-8"))}
    assert {name for name, kind in KINDS.items() if not kind.baseline} <= defined


def test_the_tables_of_metrics_define_no_others():
    rows = re.findall(r"^\| (`.*?) \|", (DOCS / "metrics.md").read_text(encoding="utf-8"), re.M)
    assert rows and {name for row in rows for name in re.findall(r"`(\w+)`", row)} <= set(KINDS)


def test_the_causes_are_those_of_a_verdict():
    assert names("verdicts.md", "`cause`") == set(get_args(Fault))


def test_each_protocol_sets_what_its_row_says():
    def row(protocol):
        settings = analysis_settings({"protocol": protocol})
        chosen = protocol, settings.asr, settings.align, settings.anchor, settings.segmenter
        return [*(f"`{each}`" for each in chosen), ", ".join(f"`{each}`" for each in settings.metrics)]

    assert table("quality.md", "`--protocol`") == list(map(row, PRESETS))
