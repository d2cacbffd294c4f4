"""The size of any dataset of either paper."""

from pathlib import Path

import pandas as pd

from prsn.dccf.datasets import SPLITS, ranking_statistics
from prsn.errors import require_known
from prsn.harness.datasets import NAMES, Dataset, open_dataset


def statistics(*names: Dataset | str | Path) -> pd.DataFrame:
    """One row for each dataset, which is fetched if need be.

    Args:
        *names: Names, folders or `Dataset` objects. SD1 and SD2 are drawn with seed 0.

    Returns:
        Counts of `users`, `items` and `ratings` or interactions. A trust network adds its `edges`,
        those as a `density_percent` of users², and the `influential` triples.
    """
    rows = {}
    for name in names:
        if isinstance(name, str) and not Path(name).is_dir():
            require_known("dataset", name, [*NAMES, *SPLITS])
        if name in SPLITS:
            rows[str(name)] = ranking_statistics(str(name))
        else:
            data = open_dataset(name)
            rows[data.name] = data.statistics()
    return pd.DataFrame.from_dict(rows, orient="index")
