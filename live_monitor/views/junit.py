"""A result as JUnit XML, for a release pipeline: a test for each budget, and one for each item."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from live_monitor.errors import InputError
from live_monitor.result import Item, Result
from live_monitor.views.terminal.summary import verdict
from live_monitor.views.text import printable

log = logging.getLogger(__name__)


class Case(NamedTuple):
    name: str
    failure: str | None = None
    doubt: str | None = None
    """Why it is neither a pass nor a failure."""
    warnings: Sequence[str] = ()


def check(path: Path | None) -> None:
    """Before anything is played."""
    if path is None:
        return
    nearest = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if path.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}. Give --junit a file in a writable folder.")
    if path.suffix.lower() != ".xml":  # a pipeline's last report is replaced, but nothing else can be
        raise InputError(f"--junit cannot be {path}. Give a name that ends in .xml.")


def write(path: Path, results: Mapping[str, Result]) -> None:
    """With several systems, each suite is named after its own, and so it is with several outputs."""
    suites: dict[str, list[Case]] = {}
    for name, result in results.items():
        system = f"{printable(name)}." if len(results) > 1 else ""
        for output, own in (result.several or {"": result}).items():
            prefix = system + (output and f"{printable(output)}.")
            budgets = [Case(str(each), None if each.met else verdict(each, own.summary)) for each in own.budgets]
            items = [_case(item, tolerated=own.tolerates_failures) for item in own.items]
            suites |= {f"{prefix}budgets": budgets, f"{prefix}items": items}
        if result.unplayed:
            rest = Case("the rest", f"{result.unplayed} more items were not played")
            suites.setdefault(f"{system}items", []).append(rest)
    write_suites(path, suites, "; ".join(dict.fromkeys(result.signature for result in results.values())))


def write_suites(path: Path, suites: Mapping[str, Sequence[Case]], signature: str) -> None:
    root = ElementTree.Element("testsuites", name="live-monitor")
    for name, cases in suites.items():
        failures = sum(case.failure is not None for case in cases)
        suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(cases)), failures=str(failures))
        suite.set("skipped", str(sum(case.doubt is not None for case in cases)))
        ElementTree.SubElement(
            ElementTree.SubElement(suite, "properties"), "property", name="signature", value=printable(signature)
        )
        for title, failure, doubt, warnings in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=f"live-monitor.{name}", name=printable(title))
            if failure is not None:
                ElementTree.SubElement(case, "failure", message=printable(failure))
            if doubt is not None:
                ElementTree.SubElement(case, "skipped", message=printable(doubt))
            if warnings:
                ElementTree.SubElement(case, "system-err").text = "\n".join(map(printable, warnings))
    ElementTree.indent(root)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    except OSError as error:  # the result is still printed, and can be scored again
        log.error("Could not write %s: %s", path, error.strerror)


def _case(item: Item, *, tolerated: bool) -> Case:
    reason = f"{item.verdict.cause or item.ended_by}: {item.verdict.reason}"
    if not (item.complete or tolerated):
        return Case(item.id, reason, warnings=item.warnings)
    return Case(item.id, doubt=None if item.complete and item.verdict.state == "ok" else reason, warnings=item.warnings)
