"""Say how far a long step has got. A short one says nothing."""

import logging
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

_FIRST_NOTICE_S, _NOTICE_INTERVAL_S = 2, 10


class Notices:
    def __init__(self, doing: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._doing, self._clock = doing, clock
        self._due_s = clock() + _FIRST_NOTICE_S

    def reached(self, share: float) -> None:
        if (now_s := self._clock()) >= self._due_s:
            self._due_s = now_s + _NOTICE_INTERVAL_S
            log.info("%s%s", self._doing, f": {share:.0%}" if 0 < share < 1 else "")
