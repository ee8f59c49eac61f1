"""What a command costs."""

import subprocess
import sys

# A small parent starts the command, since a child inherits its parent's peak.
PARENT = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3))
sys.exit(status)
"""


def cost(*command):
    """CPU seconds and peak MB."""
    done = subprocess.run([sys.executable, "-c", PARENT, *map(str, command)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return tuple(map(float, done.stdout.split()))
