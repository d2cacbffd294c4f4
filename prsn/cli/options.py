"""The options that several commands share."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prsn.errors import InputError, require_known

if TYPE_CHECKING:
    from prsn.io.layout import Layout

Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="Rename a column: user=member, or for one file edges.user=follower. Repeatable.",
    ),
]
ONE_FILE = "For one file, start with its role, as in edges=VALUE."
Separator = Annotated[list[str] | None, Option(help=f"Such as '|', '::', tab or space. {ONE_FILE}")]
Encoding = Annotated[list[str] | None, Option(help=f"Such as cp1252 or utf-16. {ONE_FILE}")]
Header = Annotated[
    list[str] | None, Option(help=f"Names for a file without a header: user,item. {ONE_FILE}")
]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]


def names(text: str | None) -> list[str]:
    """The entries of a list with commas."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def layout(
    known: Collection[str], columns: list[str] | None, **options: list[str] | None
) -> "Layout":
    """`known` lists the columns that the command reads. `options` are other fields of `Layout`."""
    from prsn.io.layout import Layout

    files: dict[str, dict[str, Any]] = defaultdict(lambda: {"columns": {}})
    for ours, sign, theirs in (pair.partition("=") for pair in columns or []):
        role, _, ours = ours.rpartition(".")
        require_known("column", ours, known)
        if not sign:
            raise InputError(f"Write --column {ours}=NAME, with the name that your files use.")
        files[role]["columns"][ours] = theirs
    for option, values in options.items():
        for value in values or []:
            role, value = value.split("=", 1) if re.match(r"\w+=.", value, re.S) else ("", value)
            files[role][option] = value.split(",") if option == "header" else value
    shared = files.pop("", {})
    return Layout(**shared, files={role: Layout(**fields) for role, fields in files.items()})
