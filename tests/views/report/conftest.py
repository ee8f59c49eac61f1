import contextlib
import itertools

import pytest

from live_monitor.views.report import write_output
from testkit.browsers import browsers, opened


@pytest.fixture(scope="module")
def browser():
    with browsers() as browser:
        yield browser


@pytest.fixture
def browse(browser, tmp_path):
    """Opens a report. The test fails if the page asks for anything, or logs anything."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def browse(report, fragment="", name="chromium", **options):
            path = tmp_path / f"page-{next(numbers)}.html"
            write_output(path, report)
            return stack.enter_context(opened(browser(name), path, fragment, **options))

        yield browse
