"""From received audio to timed words: playout, VAD, windows and ASR."""
