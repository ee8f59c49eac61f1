"""Carry out a plan: its folder, its calls, and the order in which they are made."""
