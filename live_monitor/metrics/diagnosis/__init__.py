"""Why the listener is behind, and what would help. docs/diagnosis.md says what each part means."""

from live_monitor.metrics.diagnosis.parts import diagnose, pooled
from live_monitor.metrics.diagnosis.timeline import Timeline

__all__ = ["Timeline", "diagnose", "pooled"]
