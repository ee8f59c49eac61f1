"""The most that one message from a system may hold."""

from live_monitor_adapters.base import AdapterError

# Over a quarter of an hour of speech at 24 kHz, in base64.
MAX_MESSAGE_BYTES = 64 * 2**20


def too_large() -> AdapterError:
    return AdapterError(
        f"the system sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MiB. Have it send smaller chunks."
    )
