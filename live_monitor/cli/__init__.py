"""The command line. Only this package prints errors or exits."""
