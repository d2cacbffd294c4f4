"""Every notebook on one core, from a new kernel and an empty numba cache, as in a Colab session."""

import os
import tempfile
import time
from unittest.mock import patch

import nbformat
import pandas as pd

from tools.notebooks import NOTEBOOKS, execute


def measure() -> pd.DataFrame:
    seconds, cores = {}, os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
            started = time.perf_counter()
            execute(nbformat.read(path, 4))
            seconds[path.stem] = time.perf_counter() - started
    os.sched_setaffinity(0, cores)
    times = pd.Series(seconds)
    rows = {
        f"The quickest, {times.idxmin()}": times.min(),
        f"The median of {len(times)}": times.median(),
        f"The slowest, {times.idxmax()}": times.max(),
    }
    return pd.DataFrame(rows.items(), columns=["notebook", "seconds"])
