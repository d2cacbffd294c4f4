"""Timing: fairly for both sides of a comparison, or of a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median

TIMED_OUT = 124
LARGE = "Ten times Epinions"
DATASETS = ["FilmTrust", "Ciao", "Epinions", LARGE]


def side_by_side(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """The median seconds of each piece of work, after a warm-up, taking turns in every round."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, seconds, strict=True):
            started = time.perf_counter()
            work()
            taken.append(time.perf_counter() - started)
    return [median(taken[1:]) for taken in seconds]


def process(
    arguments: Sequence[str], folder: str, cache: str, limit: float = 0
) -> tuple[float, float]:
    """Seconds and peak megabytes of a new Python, in `folder` and with numba's cache in `cache`.

    It is stopped after `limit` seconds, unless that is 0.
    """
    started = time.perf_counter()
    child = subprocess.Popen(
        ["timeout", str(limit), sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": cache, "MPLBACKEND": "agg"},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, TIMED_OUT):
        raise RuntimeError(f"python {' '.join(arguments)} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1e3
