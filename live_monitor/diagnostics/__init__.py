"""Check this machine: its installation, and how finely it can measure."""
