"""Score recordings on the workers of a Dask cluster. Run as a module, this is a worker of the `local` one."""

import asyncio
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from live_monitor.analysis.snapshot import Observer
from live_monitor.errors import InputError, LiveMonitorError
from live_monitor.host import children, resources
from live_monitor.inputs.item import Input
from live_monitor.scoring.scorer import instrument_identity, measure_input
from live_monitor.scoring.verdict import Measured, judged
from live_monitor.settings import Settings

LOCAL = "local"
CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 120


def score_on_cluster(
    address: str, inputs: Sequence[Input], settings: Sequence[Settings], shared: bool, observer: Observer | None
) -> list[Measured]:
    """If a worker dies, another takes its items. `shared` says that the recordings are the user's own folders."""
    if find_spec("distributed") is None:
        raise LiveMonitorError("--cluster needs Dask. Install the cluster extra: in a clone, pip install '.[cluster]'.")
    if address != LOCAL and not shared and any(isinstance(item.output, Path) for item in inputs):
        raise InputError("--cluster ADDRESS scores a run on shared storage. For other inputs, use --cluster local.")
    import distributed

    with _client(address) as client:
        tasks = [(_located(item), own, instrument_identity()) for item, own in zip(inputs, settings, strict=True)]
        places = {future: index for index, future in enumerate(client.map(_score, list(map(_Task, tasks)), pure=False))}
        scored: dict[int, Measured] = {}
        finished = distributed.as_completed(places, loop=client.loop)
        try:
            while not finished.is_empty():
                if not finished.has_ready():
                    client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
                    time.sleep(0.1)
                    continue
                index = places[future := next(finished)]
                output = inputs[index].output
                scored[index] = future.result().with_draft(recording=output if isinstance(output, Path) else None)
                if observer:
                    observer.item_closed(judged(scored[index]).item)
        except (TimeoutError, OSError, distributed.KilledWorker, distributed.CancelledError) as error:
            raise LiveMonitorError(
                f"the cluster failed after {len(scored)} of {len(inputs)} items ({error}). "
                "What was scored is cached: check its workers, and score again."
            ) from error
    return [scored[index] for index in range(len(inputs))]


def _located(item: Input) -> Input:
    return replace(item, output=item.output.absolute()) if isinstance(item.output, Path) else item


class _Task:
    """Opaque to Dask, which would look inside a tuple or a dataclass for work of its own."""

    def __init__(self, parts: tuple[Input, Settings, str]) -> None:
        self.item, self.settings, self.identity = parts


def _score(task: _Task) -> Measured:
    """A model stays loaded in the worker's process, for all its threads and tasks."""
    if task.identity != instrument_identity():
        raise LiveMonitorError(
            f"a worker has other versions of live-monitor and its libraries ({instrument_identity()}, "
            f"not {task.identity}), which could change the scores. Install the same everywhere."
        )
    if isinstance(folder := task.item.output, Path) and not folder.is_dir():
        raise InputError(f"a worker cannot see {folder}. Put the run where every worker has it under that path.")
    from distributed import get_worker

    return measure_input(task.item, task.settings, workers=min(resources.MOST_WORKERS, get_worker().state.nthreads))


@contextmanager
def _client(address: str) -> Iterator[Any]:
    import distributed

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if address == LOCAL:
            # Workers of our own, since Dask's would import the caller's script again.
            options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
            cluster = distributed.LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options)
            address = stack.enter_context(cluster).scheduler_address
            for _ in range(resources.workers(spare_cores=0)):
                stack.enter_context(children.child(children.module_command(__name__, address)))
        try:
            client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address}. Give its address, such as tcp://host:8786, or local."
            ) from error
        yield stack.enter_context(client)


async def _work(scheduler: str) -> None:
    import distributed

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    async with distributed.Worker(scheduler, nthreads=1, **options) as worker:
        await worker.finished()


if __name__ == "__main__":
    children.exit_with_parent()
    asyncio.run(_work(sys.argv[1]))
