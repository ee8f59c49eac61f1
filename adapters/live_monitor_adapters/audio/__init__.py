"""The formats in which audio is sent and received."""
