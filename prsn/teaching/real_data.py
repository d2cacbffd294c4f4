"""Two public datasets in which the outcomes are real."""

import pandas as pd
from scipy.io import loadmat

from prsn.io.downloads import fetch


def timed_ciao() -> pd.DataFrame:
    """Ciao's ratings as (user, item, stars, time), with the day of each in Unix seconds."""
    table = loadmat(fetch("ciao-timed/ciao_rating_with_timestamp.mat"))["rating"].astype("int64")
    return pd.DataFrame(table[:, [0, 1, 3, 5]], columns=["user", "item", "stars", "time"])


def insurance_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The households of Cai, de Janvry and Sadoulet (2015), and the friends that they named."""
    survey, named = (
        pd.read_stata(fetch(f"weather-insurance/0422{name}.dta"), convert_categoricals=False)
        for name in ("survey", "allinforawnet")
    )
    return survey, named[(named["network_missname"] != 1) | named["network_id"].notna()].copy()
