"""Results in words, tables and pictures, and in other formats."""
