"""The listening-test command."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from live_monitor.cli import options as o
from live_monitor.errors import InputError
from live_monitor.languages import counted
from live_monitor.views.text import printable


@o.reading_runs
def listening_test(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Whatever `score` reads, if it has speech.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FOLDER", help="A new folder. Raters get all of it.")
    ],
    items: Annotated[int, typer.Option(min=1, metavar="N", help="How many items to draw at random.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Decides the draw and the orders.")] = 0,
    **given: Any,
) -> None:
    """Write a blind listening test, as a page that works offline. `compare --ratings` reads what raters save."""
    from rich.console import Console

    from live_monitor import api
    from live_monitor.comparison.naming import checked_names
    from live_monitor.opinion import making
    from live_monitor.views.export.writing import Files, check_folder, write
    from live_monitor.views.terminal.console import print_warning

    runs = o.each_run(runs, given)
    names, arguments = checked_names(runs, None), o.arguments(given)
    making.check_size(len(runs), items)
    check_folder(output)
    if output.is_dir() and any(output.iterdir()):
        raise InputError(f"{output} is not empty, and raters would get all that is in it. Give -o a new folder.")
    notices = Console(stderr=True)
    with notices.status("Making the test"), ExitStack() as stack:
        results = [stack.enter_context(api.opened(run, **arguments)) for run in runs]
        renditions = {source: clip for run in runs for source, clip in making.renditions_at(run, arguments).items()}
        test = making.make(results, names, renditions, items, seed)
    files: Files = {f"{name}.wav": partial(bytes, wav) for name, wav in test.audio.items()}
    write(files, output / "audio")
    [page] = write({"index.html": test.page}, output)

    for warning in test.warnings:
        print_warning(warning, notices)
    print(
        f"Wrote {printable(str(page))}: {counted(len(test.design.trials), 'item')} and {counted(test.clips, 'clip')}, "
        f"about {counted(test.minutes, 'minute')} for a rater.\n"
        "Send raters the whole folder, and keep the runs. Then give the files that raters save to `compare --ratings`."
    )
