"""Keep the process's memory level for as long as a talk or a watch lasts."""

import ctypes
import gc
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Each call has new threads. glibc would give them ever more heaps, and each would keep the most it ever held."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release(*, collect: bool) -> None:
    """Give freed memory back to the system. To `collect` first takes a while, so it is for between calls."""
    if collect:
        gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
