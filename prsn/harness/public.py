"""The public trust networks."""

from dataclasses import replace
from functools import cache
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
from scipy.io import loadmat

from prsn.errors import require_known
from prsn.io.downloads import fetch
from prsn.network.ratings import Ratings
from prsn.simulate.communities import village

CORE = {"ciao": 10, "epinions": 10, "filmtrust": 5}
DATASETS = ["village", *CORE]
RATING_COLUMNS, TRUST_COLUMNS = ["user", "item", "stars"], ["user", "neighbor"]


@cache
def load_ratings(name: str) -> Ratings:
    """Load cleaned ratings with their trust graph, downloading them on first use.

    Args:
        name: village, filmtrust, ciao or epinions.

    >>> prsn.load_ratings("village").n_items
    200
    """
    require_known("dataset", name, DATASETS)
    data = village() if name == "village" else Ratings.clean(*raw_tables(name), CORE[name])
    if name != "epinions":
        return data
    # The authors' unstable sort decides which ratings validate. Long doubles get numpy's plain
    # quicksort on every machine, where integers may get a vectorised one.
    rows = np.argsort(data.users.astype(np.longdouble))
    return replace(data, users=data.users[rows], items=data.items[rows], stars=data.stars[rows])


def raw_tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A public dataset before cleaning: (user, item, stars) and (user, neighbor).

    FilmTrust (Guo, Zhang and Yorke-Smith, 2013) is rated from 0.5 to 4. Ciao and Epinions
    (Tang, Gao and Liu, 2012) are rated from 1 to 5, with a few zeros.
    """
    require_known("public dataset", name, CORE)
    if name == "filmtrust":
        return (
            pd.read_csv(fetch("filmtrust/ratings.txt"), sep=" ", names=RATING_COLUMNS),
            pd.read_csv(fetch("filmtrust/trust.txt"), sep=" ", names=TRUST_COLUMNS, usecols=[0, 1]),
        )
    with ZipFile(fetch(f"{name}/{name}.zip")) as archive:
        ratings, trust = (
            loadmat(BytesIO(archive.read(f"{name}/{table}.mat")))[table].astype("int64")
            for table in ("rating", "trustnetwork")
        )
    return (
        pd.DataFrame(ratings[:, [0, 1, 3]], columns=RATING_COLUMNS),
        pd.DataFrame(trust, columns=TRUST_COLUMNS),
    )
