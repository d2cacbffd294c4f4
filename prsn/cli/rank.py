"""`prsn rank`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from prsn.cli.options import Columns, Device, Encoding, Separator, layout, names


def rank(
    interactions: Annotated[Path, Argument(help="Columns user and item; optionally clicked.")],
    items: Annotated[Path, Argument(help="Column item, and columns of text or numbers.")],
    out: Annotated[Path, Option(help="Folder for recommendations.csv and report.json.")],
    k: Annotated[int, Option("--k", "-k", help="Length of each list.")] = 10,
    method: Annotated[str, Option(help="dccf, or a baseline such as mf or dccf-nd.")] = "dccf",
    users: Annotated[Path | None, Option(help="List only the users in this file.")] = None,
    text: Annotated[str, Option(help="Item columns to embed, such as title,description.")] = "",
    numeric: Annotated[str, Option(help="Numeric item columns. Neither option: use all.")] = "",
    min_rating: Annotated[float | None, Option(help="Lowest rating that is a like.")] = None,
    skip_unknown: Annotated[bool, Option(help="Drop rows whose item is not in ITEMS.")] = False,
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    text_model: Annotated[str, Option(help="Name or folder. Default: the paper's model.")] = "",
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Fit DCCF to your own interactions and items, and write each user's top-k list."""
    from prsn.dccf import lists as ranking

    lists = ranking.rank(
        interactions,
        items,
        out,
        k=k,
        method=method,
        users=users,
        text=names(text),
        numeric=names(numeric),
        min_rating=min_rating,
        skip_unknown=skip_unknown,
        layout=layout(["user", "item", "clicked", "rating"], columns, separator, encoding),
        text_model=text_model or ranking.TEXT_MODEL,
        seed=seed,
        device=device,
        progress=sys.stderr.isatty(),
    )
    report = lists.attrs["report"]
    for name, value in report.items():
        if value and name not in ["format", "seed", "settings", "validation"]:
            echo(f"{name.replace('_', ' ')}: {value}")
    if (check := report["validation"])["pairs"]:
        echo(
            f"nDCG@5 on {check['pairs']:,} validation pairs: {check['ndcg']:.3f} "
            f"(popularity: {check['popularity_ndcg']:.3f})"
        )
    else:
        echo("Too few likes per user to validate on: the quality of these lists is unmeasured.")
    echo(f"Wrote lists for {lists['user'].nunique():,} users to {out / 'recommendations.csv'}")
