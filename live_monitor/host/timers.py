"""A clock finer than a millisecond that all processes share, and an event loop whose timers keep to it."""

import asyncio
import ctypes
import select
import selectors
import sys
import time

# From Windows' processthreadsapi.h and macOS's sys/qos.h.
_PROCESS_POWER_THROTTLING = 4
_THROTTLE_SPEED, _IGNORE_TIMER_RESOLUTION = 0x1, 0x4
_QOS_CLASS_USER_INTERACTIVE = 0x21


class Clock:
    """The monotonic clock. Tests put a fake in its place."""

    def now_ns(self) -> int:
        return time.monotonic_ns()

    def asleep_ns(self) -> int:
        """It grows by the time that the machine spends asleep, which `now_ns` leaves out."""
        if sys.platform == "win32":
            return 0  # the performance counter runs on, so a sleep shows as a late timer
        elif sys.platform == "linux":
            return time.clock_gettime_ns(time.CLOCK_BOOTTIME) - self.now_ns()
        else:
            return time.clock_gettime_ns(time.CLOCK_MONOTONIC) - self.now_ns()

    async def sleep_until(self, due_ns: int) -> None:
        """Never returns early, and always lets other tasks run, even when `due_ns` has passed."""
        await asyncio.sleep((due_ns - self.now_ns()) / 1e9)
        while (wait_ns := due_ns - self.now_ns()) > 0:
            await asyncio.sleep(wait_ns / 1e9)


if sys.platform == "linux":

    class _Selector(selectors.EpollSelector):
        """Sleeps in select() on the epoll alone. Given every socket, select() would look at each on every call."""

        def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
            ready, _, _ = select.select([self.fileno()], [], [], timeout)
            return super().select(0) if ready else []

else:
    _Selector = selectors.SelectSelector


def punctual_loop() -> asyncio.AbstractEventLoop:
    """A loop on select(), which takes its timeout in microseconds. With epoll alone, every timer is up to 1 ms late.

    It changes the clock and the timers of the whole process, so it is for processes of our own.
    """
    loop = asyncio.SelectorEventLoop(_Selector())
    _use_finest_clock(loop)
    _ask_for_punctual_timers()
    return loop


def _use_finest_clock(loop: asyncio.AbstractEventLoop) -> None:
    """On Windows before Python 3.13, `time.monotonic` moves in steps of 15.6 ms.

    Later Pythons read the performance counter, and so do we. It goes into the `time` module itself, because asyncio
    and other people's adapters read the clock there, and every stamp of a recording must come from one clock.
    """
    counter, monotonic = time.get_clock_info("perf_counter"), time.get_clock_info("monotonic")
    if counter.resolution < monotonic.resolution:
        time.monotonic, time.monotonic_ns = time.perf_counter, time.perf_counter_ns
        # asyncio fires a timer this much early. The name is private, in two Pythons that no longer change.
        loop._clock_resolution = counter.resolution  # type: ignore[attr-defined]


def _ask_for_punctual_timers() -> None:
    """To save power, Windows wakes a process only every 15.6 ms, and macOS puts timers off to wake several at once."""
    if sys.platform == "win32":
        ctypes.WinDLL("winmm").timeBeginPeriod(1)
        # Windows 11 ignores that while the terminal is hidden, unless these two kinds of throttling are off.
        version, controlled, enabled = 1, _THROTTLE_SPEED | _IGNORE_TIMER_RESOLUTION, 0
        state = (ctypes.c_ulong * 3)(version, controlled, enabled)
        this_process = ctypes.c_void_p(-1)
        ctypes.WinDLL("kernel32").SetProcessInformation(
            this_process, _PROCESS_POWER_THROTTLING, state, ctypes.sizeof(state)
        )
    elif sys.platform == "darwin":
        ctypes.CDLL(None).pthread_set_qos_class_self_np(_QOS_CLASS_USER_INTERACTIVE, 0)
