"""From per-group results to summaries and curves, and reading them back."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from prsn.arrays import Floats, Ints
from prsn.errors import InputError
from prsn.harness.record import SHIPPED, finished
from prsn.io.files import atomic, write_frame

CONDITION = ["penalty_scale", "world_seed", "beta", "threshold", "group_size"]
MAIN = dict(penalty_scale=1, world_seed=0, beta=10, threshold=1, group_size=50, adjuster="none")
KEYS = ["dataset", "seed", *CONDITION, "adjuster", "method"]
# Limits on a group's damage, shared by all methods and seeds so that curves can be compared.
LIMITS = np.array(
    [0, *(float(f"{m}e{power}") for power in range(-2, 3) for m in (1, 1.5, 2, 3, 5, 7)), 1000]
)


class Results(NamedTuple):
    """`summary` has a row per seed, condition and method; `curves` one per damage limit too."""

    summary: pd.DataFrame
    curves: pd.DataFrame

    def where(self, **values: object) -> "Results":
        """Select rows by column values or lists of them.

        Columns that you do not name stay at the paper's main setting: the tuned simulator,
        beta 10, threshold 1, groups of 50 and no adjuster. Pass None to keep all of a column.
        """
        wanted = {key: value for key, value in (MAIN | values).items() if value is not None}

        def select(table: pd.DataFrame) -> pd.DataFrame:
            for key, value in wanted.items():
                table = table[table[key].isin(value if isinstance(value, list) else [value])]
            return table

        return Results(*map(select, self))


def load_results(folder: Path | str | None = None) -> Results:
    """The `summary` and `curves` of a steering run, with the columns that :doc:`formats` describes.

    Args:
        folder: What `run` wrote. By default, the full-scale results that ship with the package.

    >>> prsn.load_results().where(dataset="ciao", method="nirec").summary.seed.tolist()
    [0, 1, 2, 3, 4]
    """
    folders = [Path(folder)] if folder else sorted((SHIPPED / "prsn").iterdir())
    runs = [read_tables(each) for each in folders]
    if len(runs[0]) < 2:
        raise InputError(f"{folder} has no curves, so read its summary.csv directly.")
    return Results(*(pd.concat(tables, ignore_index=True) for tables in zip(*runs, strict=True)))


def read_tables(folder: Path | str) -> list[pd.DataFrame]:
    """A run's summary, and its curves if it has any. Names stay text."""
    names = dict.fromkeys(["dataset", "world", "adjuster", "method"], str)
    summary, curves = finished(folder), Path(folder) / "curves.parquet"
    tables = [pd.read_csv(summary, converters=names)]
    tables += [pd.read_parquet(curves)] if curves.exists() else []
    for table in tables:  # the first recipe had no seed
        if "penalty_scale" in table and "world_seed" not in table:
            table.insert(table.columns.get_loc("penalty_scale") + 1, "world_seed", 0)
    return tables


def summarize(groups: pd.DataFrame) -> pd.DataFrame:
    """Mean IoIP and DtNE at gamma = 0, and the number of groups, for each method."""
    measures = [name for name in ("ioip", "dtne", "validation_auc") if name in groups]
    grouped = groups[groups["gamma"] == 0].groupby(_keys(groups), observed=True, sort=False)
    return grouped[measures].mean().assign(groups=grouped.size()).reset_index()


def within(damage: Floats, limits: ArrayLike) -> Ints:
    """For each limit, the plan of a sweep with the largest damage within it, or else the least.

    The choice never looks at what a plan gains.
    """
    order = np.argsort(damage, kind="stable")
    return order[(np.searchsorted(damage[order], limits, "right") - 1).clip(0)]


def curves(groups: pd.DataFrame, limits: ArrayLike = LIMITS) -> pd.DataFrame:
    """Each method's mean IoIP and DtNE when every group takes its plan `within` each limit."""
    keys, limits, frames = _keys(groups), np.asarray(limits), []
    for values, rows in groups.groupby(keys, observed=True, sort=False):
        by_group, n_groups = np.argsort(rows["group"], kind="stable"), rows["group"].nunique()
        sweeps = rows[["dtne", "ioip"]].to_numpy()[by_group].reshape(n_groups, -1, 2)
        dtne, ioip = np.mean([sweep[within(sweep[:, 0], limits)] for sweep in sweeps], axis=0).T
        labels = dict(zip(keys, values, strict=True))
        frames.append(pd.DataFrame(labels | {"limit": limits, "ioip": ioip, "dtne": dtne}))
    return pd.concat(frames, ignore_index=True)


def write_results(cells: Sequence[Path], out: Path) -> pd.DataFrame:
    """Join the cells, one at a time, into groups.parquet, curves.parquet and summary.csv."""
    types = {"dataset": pa.string(), "seed": pa.int64()}
    types |= dict.fromkeys(CONDITION, pa.float64())
    types |= dict.fromkeys(["world_seed", "group_size"], pa.int64())
    types |= dict.fromkeys(["adjuster", "method"], pa.string())
    types |= dict.fromkeys(["group", "item"], pa.int32())
    schema = pa.schema(types | dict.fromkeys(["gamma", "ioip", "dtne"], pa.float64()))
    summaries, lines = [], []
    with (
        atomic(out / "groups.parquet") as scratch,
        pq.ParquetWriter(scratch, schema, compression="zstd") as writer,
    ):
        for cell in cells:
            table = pq.read_table(cell)
            writer.write_table(table.select(schema.names).cast(schema))
            groups = table.to_pandas(strings_to_categorical=True, ignore_metadata=True)
            summaries.append(summarize(groups))
            lines.append(curves(groups))
    write_frame(pd.concat(lines).round({"ioip": 5, "dtne": 3}), out / "curves.parquet")
    write_frame(pd.concat(summaries), out / "summary.csv")
    return load_results(out).summary


def _keys(frame: pd.DataFrame) -> list[str]:
    return [key for key in KEYS if key in frame]
