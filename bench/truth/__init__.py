"""Speech with known word times, made by synthesisers that report them."""
