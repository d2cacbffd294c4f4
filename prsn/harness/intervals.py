"""Intervals over seeds, and the verdicts of the ledger of claims."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

LEVEL = 0.95


def interval(per_seed: ArrayLike) -> tuple[float, float, float]:
    """The mean and its 95% Student interval, mean ± t s / √n. One seed gives no interval."""
    values = np.asarray(per_seed, dtype=float)
    mean, n = float(values.mean()), len(values)
    half = float(_half_width(values.std(ddof=1), n)) if n > 1 else np.nan
    return mean, mean - half, mean + half


def over_seeds(frame: pd.DataFrame, keys: list[str], column: str) -> pd.DataFrame:
    """Columns mean, low, high and seeds for each value of `keys`; `frame` has a row per seed."""
    stats = frame.groupby(keys, observed=True, sort=False)[column].agg(["mean", "std", "count"])
    half = _half_width(stats["std"], stats["count"])
    return stats[["mean"]].assign(
        low=stats["mean"] - half, high=stats["mean"] + half, seeds=stats["count"]
    )


def judge(claim: str, scope: str, per_seed: ArrayLike) -> dict[str, Any]:
    """One row of the ledger, from an effect that the claim says is positive.

    The claim *holds* if the interval lies above zero, *fails* if it lies at or below zero, and
    is otherwise *unclear*. Pass paired differences when two methods are compared.
    """
    effect, low, high = interval(per_seed)
    verdict = "holds" if low > 0 else "fails" if high <= 0 else "unclear"
    return dict(claim=claim, scope=scope, effect=effect, low=low, high=high, verdict=verdict)


def _half_width(deviation: Any, n: Any) -> Any:
    return stdtrit(n - 1, (1 + LEVEL) / 2) * deviation / np.sqrt(n)
