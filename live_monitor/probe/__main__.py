"""The probe's process. Its stdin carries a job, then the word that ends the call.

If stdin closes first, the parent has died, and the call ends as interrupted.
"""

import asyncio
import contextlib
import gc
import signal
import sys
import threading
from typing import BinaryIO

from live_monitor.probe.call import Call
from live_monitor.probe.job import Job
from live_monitor_adapters import choose
from live_monitor_replay import Reader, Writer


async def run(call: Call, orders: BinaryIO) -> None:
    loop = asyncio.get_running_loop()

    def obey() -> None:
        order = orders.readline().strip()
        with contextlib.suppress(RuntimeError):  # the call ended by itself, and the loop is closed
            loop.call_soon_threadsafe(call.end, "quiet" if order == b"quiet" else "interrupted")

    threading.Thread(target=obey, name="orders", daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(call.end, "interrupted"))
    await call.run()


def main() -> None:
    # Unbuffered, since Python cannot exit while a thread is blocked inside a buffered stdin.
    orders = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
    job = Job.model_validate_json(orders.readline())
    with Reader(job.recording) as reader:
        header, source_pcm = reader.header, reader.source_pcm()
    writer = Writer(job.recording)
    call = Call(choose(job.url, job.adapter, job.options), header, source_pcm, writer)

    gc.freeze()  # collections need not walk the imported modules
    sys.setswitchinterval(0.0005)  # the writer thread may hold the interpreter this long
    try:
        asyncio.run(run(call, orders))
    finally:
        writer.close()
    if writer.failure:
        sys.exit(writer.failure)


if __name__ == "__main__":
    main()
