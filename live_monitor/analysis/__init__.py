"""From timed words to evidence: links, sentences and the live snapshot."""
