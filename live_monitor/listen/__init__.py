"""Play a recording aloud, source in the left ear and translation in the right, from a process of its own."""
