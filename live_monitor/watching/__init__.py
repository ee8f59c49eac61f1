"""Measure a system without end, and say when something is wrong with it."""
