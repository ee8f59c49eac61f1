import os

# As the command does. Spare threads would spin after each small product, and count as processor time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
