"""Read all that `score` takes as `Input`s: runs, stereo files, SimulEval's logs and finished translations."""
