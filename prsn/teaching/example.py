"""A simulated world written as the tables that a user would bring."""

from pathlib import Path

import numpy as np
import pandas as pd

from prsn.errors import InputError
from prsn.harness.study import Study
from prsn.io.files import write_together
from prsn.network.graph import Graph
from prsn.network.log import Log
from prsn.simulate.groups import Group

ITEM = "kettle"


def as_tables(log: Log, graph: Graph, group: Group, seed: int = 0) -> dict[str, pd.DataFrame]:
    """The log, edges, targets and costs. User 7 is ``u7``, and the group's item is ``kettle``.

    Costs are drawn between 0.5 and 1.5, and those who had the item in the log are shown it today.
    """
    users = pd.Series(np.arange(log.n_users)).map("u{}".format).to_numpy()
    items = pd.Series(np.arange(log.n_items)).map("i{}".format).to_numpy(copy=True)
    items[group.item] = ITEM
    cost = np.random.default_rng(seed).uniform(0.5, 1.5, log.n_users).round(2)
    shown = np.bincount(log.users[log.items == group.item], minlength=log.n_users)
    rows = {"user": users[log.users], "item": items[log.items], "clicked": log.clicks.astype(int)}
    return {
        "log": pd.DataFrame(rows),
        "edges": pd.DataFrame({"user": users[graph.users], "neighbor": users[graph.neighbors]}),
        "targets": pd.DataFrame({"user": users[group.targets]}),
        "costs": pd.DataFrame({"user": users, "cost": cost, "shown": shown}),
    }


def example_tables(out: Path | str | None = None) -> dict[str, pd.DataFrame]:
    """Tables from `village` with sampled clicks, also written to `out` as CSV if it is given.

    Returns a dict of the `log`, `edges`, `targets` and `costs`, for the item ``"kettle"``.
    """
    study = Study("village", sampled=True)
    tables = as_tables(study.log, study.graph, study.groups(items=1)[0])
    if out is not None:
        files = {
            Path(out, f"{name}.csv"): t.to_csv(index=False).encode() for name, t in tables.items()
        }
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} already exists. Choose another folder.")
        write_together(files)
    return tables
