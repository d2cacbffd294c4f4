"""Time the package: python -m benchmarks [SUITE...]

Each suite replaces its table in benchmarks/results, which the book's performance page shows.
Run it on an idle Linux machine.
"""

import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from prsn.errors import require_known
from prsn.harness.tables import markdown
from prsn.io.files import write_text

SUITES = ["steering", "training", "dccf", "budget", "functions", "commands", "files"]
SUITES += ["reading", "ranking", "chapters"]
GAP = "\N{NO-BREAK SPACE}"
TITLES = {
    "seconds": "Time",
    "peer_seconds": "Peer's time",
    "first_seconds": "First run",
    "later_seconds": "Later runs",
    "peak_mb": "Peak memory",
}


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g}{GAP}ms" if seconds < 0.9995 else f"{seconds:.3g}{GAP}s"


def readable(table: pd.DataFrame) -> pd.DataFrame:
    if "peer" in table:
        ratio = table["peer_seconds"] / table["seconds"]
        table["ratio"] = ratio.map("{:.1f}×".format, na_action="ignore")
    for column in table.filter(like="seconds"):
        table[column] = table[column].map(duration, na_action="ignore")
    if "peak_mb" in table:
        table["peak_mb"] = (table["peak_mb"] / 1000).map(
            f"{{:.1f}}{GAP}GB".format, na_action="ignore"
        )
    if "dataset" in table:
        cells = table.assign(cell=table["seconds"] + ", " + table["peak_mb"])
        wide = cells.pivot(index="work", columns="dataset", values="cell")
        table = wide.loc[table["work"].unique(), table["dataset"].unique()].reset_index()
    return table.fillna("").rename(
        columns=lambda name: TITLES.get(name, name[0].upper() + name[1:])
    )


if __name__ == "__main__":
    for suite in sys.argv[1:] or SUITES:
        require_known("suite", suite, SUITES)
        table = readable(import_module(f"benchmarks.{suite}").measure())
        write_text(markdown(table), Path(__file__).with_name("results") / f"{suite}.md")
        print(table.to_string(index=False), end="\n\n", flush=True)
