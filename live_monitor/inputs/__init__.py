"""All that users bring: media, references, test sets, recordings and other tools' logs."""
