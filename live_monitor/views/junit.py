"""A result as JUnit XML, for a release pipeline: a test for each budget, and one for each item."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from live_monitor.errors import InputError
from live_monitor.result import Item, Result
from live_monitor.views.summary import verdict
from live_monitor.views.text import printable

log = logging.getLogger(__name__)

Case = tuple[str, str | None]
"""A test's name, and why it failed."""


def check(path: Path | None) -> None:
    """Before anything is played."""
    if path is None:
        return
    nearest = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if path.is_dir() or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}. Give --junit a file in a writable folder.")
    if path.suffix.lower() != ".xml":  # a pipeline's last report is replaced, but nothing else can be
        raise InputError(f"--junit cannot be {path}. Give a name that ends in .xml.")


def write(path: Path, result: Result) -> None:
    budgets = [(str(each), None if each.met else verdict(each, result.summary)) for each in result.budgets]
    items = [(item.id, _failure(item)) for item in result.items]
    unplayed = [("the rest", f"{result.unplayed} more items were not played")] if result.unplayed else []
    write_suites(path, {"budgets": budgets, "items": items + unplayed}, result.signature)


def write_suites(path: Path, suites: dict[str, Sequence[Case]], signature: str) -> None:
    root = ElementTree.Element("testsuites", name="live-monitor")
    for name, cases in suites.items():
        failures = sum(failure is not None for _, failure in cases)
        suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(cases)), failures=str(failures))
        ElementTree.SubElement(
            ElementTree.SubElement(suite, "properties"), "property", name="signature", value=printable(signature)
        )
        for title, failure in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=f"live-monitor.{name}", name=printable(title))
            if failure is not None:
                ElementTree.SubElement(case, "failure", message=printable(failure))
    ElementTree.indent(root)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    except OSError as error:  # the result is still printed, and can be scored again
        log.error("Could not write %s: %s", path, error.strerror)


def _failure(item: Item) -> str | None:
    if item.complete:
        return None
    return " ".join([f"ended by {item.ended_by}{'' if item.has_output else ', with no speech'}.", *item.warnings[:1]])
