"""Give back the memory of a call that has ended."""

import ctypes
import gc
import sys


def release() -> None:
    """Each call has new threads, and glibc keeps what a thread freed in that thread's own arena."""
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
