"""The options that several commands share."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

from typer import Option

from prsn.errors import InputError, require_known

if TYPE_CHECKING:
    from prsn.io.reading import Layout

Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="OURS=YOURS", help="Rename a column, as in user=member. Repeatable."
    ),
]
Separator = Annotated[str | None, Option(help="By default the header's comma, semicolon or tab.")]
Encoding = Annotated[str, Option(help="Of text files, such as cp1252 or utf-16.")]
Device = Annotated[str, Option(help="auto, cpu or cuda.")]


def names(text: str | None) -> list[str]:
    """The entries of a list with commas."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def layout(
    known: Collection[str], columns: list[str] | None, separator: str | None, encoding: str
) -> "Layout":
    """`known` lists the columns that the command reads."""
    from prsn.io.reading import Layout

    renamed = {}
    for ours, _, theirs in (pair.partition("=") for pair in columns or []):
        require_known("column", ours, known)
        if not theirs:
            raise InputError(f"Write --column {ours}=NAME, with the name that your files use.")
        renamed[ours] = theirs
    return Layout(renamed, separator, encoding)
