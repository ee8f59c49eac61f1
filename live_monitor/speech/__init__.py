"""From received audio to timed words: playout, the speech gate and recognition."""
