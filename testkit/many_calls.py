"""Make many calls at once, from a process other than the one that holds the mock systems.

Analysis runs at low priority. On a busy machine, one of its threads can be kept waiting while it holds the
interpreter's lock, and every mock in that interpreter would then speak late.
"""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import live_monitor
from live_monitor.analysis.asr_passes import load_recogniser
from live_monitor.host import resources
from live_monitor.metrics.text_quality import normaliser
from live_monitor.models.whisper_files import spellings_file
from live_monitor.settings import Settings


def measure_all(calls, stagger_s):
    """`calls` gives the arguments of `measure` by name, and the results come back by name."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure_all, calls, stagger_s).result()


def _measure_all(calls, stagger_s):
    async def call(index, name):
        await asyncio.sleep(index * stagger_s)  # starting a probe takes half a core for a moment
        return name, await live_monitor.measure(**calls[name], live_asr="none")

    async def call_all():
        return dict(await asyncio.gather(*(call(*each) for each in enumerate(calls))))

    # Otherwise the first calls would wait for these, and then start together.
    load_recogniser("small", Settings(), resources.workers(spare_cores=0))
    normaliser("en", spellings_file("tiny"))
    return asyncio.run(call_all())
