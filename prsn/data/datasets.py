"""The public networks, and the paper's table of their statistics."""

from functools import cache
from io import BytesIO
from zipfile import ZipFile

import pandas as pd
from scipy.io import loadmat

from prsn.data.fetch import fetch
from prsn.data.ratings import Ratings
from prsn.data.village import village
from prsn.errors import require_known

CORE = {"ciao": 10, "epinions": 10, "filmtrust": 5}
DATASETS = ["village", *CORE]
RATING_COLUMNS, TRUST_COLUMNS = ["user", "item", "stars"], ["user", "neighbor"]


@cache
def load_ratings(name: str) -> Ratings:
    """Load `village`, `filmtrust`, `ciao` or `epinions`, downloading it on first use."""
    require_known("dataset", name, DATASETS)
    return village() if name == "village" else Ratings.clean(*raw_tables(name), CORE[name])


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


def timed_ciao() -> pd.DataFrame:
    """Ciao's ratings as (user, item, stars, time), with the day of each in Unix seconds."""
    table = loadmat(fetch("ciao-timed/ciao_rating_with_timestamp.mat"))["rating"].astype("int64")
    return pd.DataFrame(table[:, [0, 1, 3, 5]], columns=[*RATING_COLUMNS, "time"])


def insurance_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The households of Cai, de Janvry and Sadoulet (2015), and the friends that they named."""
    survey, named = (
        pd.read_stata(fetch(f"weather-insurance/0422{name}.dta"), convert_categoricals=False)
        for name in ("survey", "allinforawnet")
    )
    return survey, named[(named["network_missname"] != 1) | named["network_id"].notna()].copy()


def trust_statistics(name: str) -> dict[str, float]:
    """A row of the paper's dataset table."""
    data = load_ratings(name)
    return {
        "users": data.n_users,
        "items": data.n_items,
        "ratings": len(data),
        "edges": len(data.graph),
        "density_percent": round(100 * len(data.graph) / data.n_users**2, 3),
        "influential": data.influential(),
    }
