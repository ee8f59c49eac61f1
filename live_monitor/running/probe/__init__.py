"""The probe: a process of its own that paces the source, stamps what comes back and records both."""
