"""Systems to measure: an echo with a known delay, and a small real interpreter."""
