"""The listening process: RECORDING DEVICE live|finished. It prints one line, `ready` or an error."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from live_monitor.listen.mix import stereo_blocks
from live_monitor.system.children import exit_with_parent
from live_monitor_adapters import AdapterError, sound
from live_monitor_replay import End, Event, Reader

BUFFER_S = 0.3


def growing(reader: Reader) -> Iterator[Event]:
    while True:
        for event in reader.events(growing=True):
            yield event
            if isinstance(event, End):
                return
        time.sleep(0.02)


def main(recording: str, device_name: str, state: str) -> None:
    exit_with_parent()
    try:
        device = sound.find_device(device_name, "output")
        stream = sound.open_stream(device, "output", channels=2, latency=BUFFER_S)
    except AdapterError as error:
        print(error, flush=True)
        return
    print("ready", flush=True)
    with Reader(Path(recording)) as reader:
        blocks = stereo_blocks(reader, growing(reader) if state == "live" else reader.events(), device.rate)
        for index, block in enumerate(blocks):
            if index == 0 and state == "live":
                time.sleep(BUFFER_S)  # the recording grows in steps, so stay a little behind it
            stream.write(block)
    stream.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
