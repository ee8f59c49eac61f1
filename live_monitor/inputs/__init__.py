"""All that `score` reads, in one form: runs, stereo files, logs and folders of finished translations."""
