"""Real calls with no analysis, for tests that look only at what was sent and what came back."""

import time

import numpy as np

from live_monitor.running.planning import plan
from live_monitor.running.probe.process import StartBarrier
from live_monitor_replay import Audio, Reader, Sent


def record(system, source, folder, tail_s=1.0, **arguments):
    """Make one call, end it `tail_s` after its source has been sent, and give the recording's events."""
    planned, events = plan(system, source, arguments), []
    [item] = planned.items
    with StartBarrier(1).call(planned.create(item, folder)) as call, Reader(folder) as reader:
        while call.running:
            events += reader.events(growing=True)
            if events and events[-1].at_ns - events[0].at_ns > 1e9 * (item.duration_s + tail_s):
                call.report("quiet")
            time.sleep(0.05)
    with Reader(folder) as reader:
        return list(reader.events())


def echo_delays_s(events):
    """For a system that answers each frame with one chunk."""
    sent, heard = ([each for each in events if isinstance(each, kind)] for kind in (Sent, Audio))
    return np.array([(back.at_ns - out.due_ns) / 1e9 for out, back in zip(sent, heard, strict=False)])
