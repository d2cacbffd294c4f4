"""`prsn rank`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from prsn.cli.options import Columns, Device, Encoding, Header, Separator, layout, names


def rank(
    interactions: Annotated[Path, Argument(help="Columns user and item; optionally clicked.")],
    out: Annotated[Path, Option(help="Folder for recommendations.csv and report.json.")],
    items: Annotated[Path | None, Argument(help="Column item, and the items' features.")] = None,
    k: Annotated[int, Option("--k", "-k", help="Length of each list.")] = 10,
    method: Annotated[str, Option(help="auto, or one such as dccf, ease or mf.")] = "auto",
    choose_on: Annotated[
        Path | None, Option(help="A later or randomised test to choose on.")
    ] = None,
    users: Annotated[Path | None, Option(help="List only the users in this file.")] = None,
    text: Annotated[str, Option(help="Item columns to embed, such as title,description.")] = "",
    numeric: Annotated[str, Option(help="Item columns of numbers or vectors.")] = "",
    category: Annotated[str, Option(help="Item columns of codes. By default, all are used.")] = "",
    min_rating: Annotated[float | None, Option(help="Lowest rating that is a like.")] = None,
    skip_unknown: Annotated[bool, Option(help="Drop rows whose item is not in ITEMS.")] = False,
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    header: Header = None,
    text_model: Annotated[str, Option(help="Name or folder. Default: the paper's model.")] = "",
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Choose a recommender for your own interactions, and write each user's top-k list."""
    from prsn.dccf import lists as ranking

    lists = ranking.rank(
        interactions,
        items,
        out,
        k=k,
        method=method,
        choose_on=choose_on,
        users=users,
        text=names(text),
        numeric=names(numeric),
        category=names(category),
        min_rating=min_rating,
        skip_unknown=skip_unknown,
        layout=layout(
            ["user", "item", "clicked", "rating"],
            columns,
            separator=separator,
            encoding=encoding,
            header=header,
        ),
        text_model=text_model or ranking.TEXT_MODEL,
        seed=seed,
        device=device,
        progress=sys.stderr.isatty(),
    )
    report = lists.attrs["report"]
    for name, value in report.items():
        if value and name not in [
            "format",
            "seed",
            "settings",
            "validation",
            "comparison",
            "notes",
        ]:
            echo(f"{name.replace('_', ' ')}: {value}")
    for note in report["notes"]:
        echo(note)
    if (check := report["validation"])["pairs"]:
        echo(f"{check['measure']} on {check['pairs']:,} validation pairs:")
        named = {report["method"]: check["ndcg"], "popularity": check.get("popularity_ndcg")}
        for row in report["comparison"] or [dict(method=m, ndcg=n) for m, n in named.items()]:
            folds = f"  over {row['folds']} of the folds" if "folds" in row else ""
            echo(f"  {row['method']:<14}{row['ndcg']:.3f}{folds}")
    else:
        echo("Too few likes per user to validate on: the quality of these lists is unmeasured.")
    echo(f"Wrote lists for {lists['user'].nunique():,} users to {out / 'recommendations.csv'}")
