"""From evidence to figures, findings and verdicts."""
