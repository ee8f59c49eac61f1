"""Fetch, convert and load models."""
