"""Fuzzing of the parsers that we wrote. Each must give a value or its own one-line error, and be quick about it.

    pytest tests/fuzz/fuzz_*.py

The names of the files keep them out of a plain `pytest`. FUZZ_EXAMPLES is the number of inputs for each parser.
"""
