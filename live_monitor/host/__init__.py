"""What differs between Linux, macOS and Windows: child processes, timers, priority and memory."""
