"""What users bring: source audio and references."""
