"""What differs between Linux, macOS and Windows: child processes, clocks and timers."""
