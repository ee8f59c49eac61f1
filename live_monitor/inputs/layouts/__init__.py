"""One reader for each way that test sets are laid out."""
