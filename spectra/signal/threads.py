"""How many threads work on spectra at once."""

import os

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# More would wait for each other, and each may hold a whole run.
THREADS = min(4, _CORES)
