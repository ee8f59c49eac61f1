"""`simuleval --standalone`, mended. Run this file with the Python that has SimulEval, and with SimulEval's own options.

In SimulEval 1.1.4 a segment's tgt_lang defaults to a type, which JSON cannot hold. Its service therefore
fails on the first thing that an ordinary agent writes. This file imports nothing from live-monitor.
"""

import json
import sys
from typing import Any

from simuleval import cli
from simuleval.data.segments import Segment


def _plain(value: Any) -> Any:
    """Arrays and tensors become lists. The stray type becomes null."""
    return value.tolist() if hasattr(value, "tolist") else None


if __name__ == "__main__":
    Segment.json = lambda segment: json.dumps(vars(segment), default=_plain)
    sys.argv.append("--standalone")
    cli.main()
