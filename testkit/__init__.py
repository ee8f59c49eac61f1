"""What the tests and the benchmarks share: speech with known word times, mock systems, and ways to run the command."""

from pathlib import Path

ROOT = Path(__file__).parent.parent
