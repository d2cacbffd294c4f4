"""Reading a CSV file of ten million rows, beside pyarrow alone."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.timing import side_by_side
from prsn.io.reading import read_table

ROWS = 10_000_000


def measure() -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), []
    sizes = {"user": 1_000_000, "item": 100_000, "clicked": 2, "time": 10**9}
    numbers = pa.table({name: rng.integers(size, size=ROWS) for name, size in sizes.items()})
    quoted = numbers.cast(pa.schema(dict.fromkeys(sizes, pa.string())))
    with tempfile.TemporaryDirectory() as folder:
        for name, table in {"plain": numbers, "quoted": quoted}.items():
            csv.write_csv(table, path := Path(folder, "log.csv"))
            ours, theirs = side_by_side(
                lambda path=path: read_table(path, "log", list(sizes)),
                lambda path=path: csv.read_csv(path),
            )
            rows.append((f"{ROWS:,} rows of CSV, {name}", ours, "pyarrow", theirs))
    return pd.DataFrame(rows, columns=["work", "seconds", "peer", "peer_seconds"])
