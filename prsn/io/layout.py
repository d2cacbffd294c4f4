"""How a user's files are written, and finding our columns among theirs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prsn.errors import InputError, require_known

ROLES = "log edges targets costs protect outcomes interactions items users test ratings trust"
_EVENT = "(event|impression|exposure|view|click|log|shown|created|unixreview)"
# An optional column is never left out in silence when the header has one of these.
NEAR_NAMES = {
    "time": rf".*time.?stamp.*|ts|day|date(.?time)?|time.?(ms|s|utc)|{_EVENT}.?(time|date|ts|at)",
    "shown": r"(is.?|was.?)?(shown|exposed|treated|treatment)(.?(today|now|flag))?",
    "clicked": r"(is.?|was.?|has.?)?(label|click(s|ed)?|liked?|converted|relevant)(.?flag)?",
    "propensity": r".*propensit.*|p.?score",
    "cluster": r"cluster.?(id|name|no)",
}


@dataclass(frozen=True)
class Layout:
    """How a user's files are written.

    Attributes:
        columns: Our name for a column mapped to theirs, such as ``{"user": "member_id"}``, or to
            ``""`` for an optional column that they do not have. Any one file may keep our name
            for ``user`` and ``item``.
        separator: By default, whichever of comma, semicolon and tab the header uses.
            ``"space"`` stands for any run of white space.
        encoding: Of text files. A byte-order mark is dropped.
        header: The names of the columns, for a text file that has no header.
        files: What differs for one file, by its role: ``{"edges": Layout(separator=";")}``.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None
    encoding: str = "utf-8"
    header: Sequence[str] = ()
    files: Mapping[str, "Layout"] = field(default_factory=dict)

    def of(self, role: str) -> "Layout":
        for each in self.files:
            require_known("file", each, ROLES.split())
        own, plain = self.files.get(role, Layout()), Layout()
        changed: dict[str, Any] = {k: v for k, v in vars(own).items() if v != vars(plain)[k]}
        changed["columns"] = {**self.columns, **own.columns}
        return replace(self, **changed)


@dataclass(frozen=True)
class Wanted:
    """The columns that are asked of the table called `name`. See `read_table`."""

    name: str
    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str]
    others: bool
    elsewhere: Sequence[str]

    def spellings(self, ours: str) -> list[str]:
        theirs = fold(self.renamed.get(ours, ours)).lstrip("# ")
        fallback = ours in ("user", "item") or (theirs and ours in self.elsewhere)
        return [*filter(None, [theirs]), *[ours] * bool(fallback)]

    def matches(self, header: Iterable[object]) -> int:
        """How many of the required columns a line names."""
        folded = {fold(each).lstrip("# ") for each in header}  # a header may be a comment
        return sum(bool(folded & set(self.spellings(ours))) for ours in self.required)

    def choose(self, header: Sequence[object]) -> dict[str, int]:
        """Our name for each column to keep, mapped to its position in the header."""
        folded = [fold(each).lstrip("# ") or fold(each) for each in header]
        chosen: dict[str, int] = {}
        for ours in (*self.required, *self.optional):
            found = next((column for column in self.spellings(ours) if column in folded), None)
            theirs = self.renamed.get(ours, ours)
            if found is None:
                if ours in self.required or (
                    theirs not in ("", ours) and ours not in self.elsewhere
                ):
                    raise InputError(
                        f"{self.name} has no column {theirs or ours!r}: its header reads "
                        f"{str([*map(str, header)])[:200]}. Name yours with --column {ours}=NAME. "
                        "If a text file has no header, list its columns with --header. If its "
                        "fields run together, give --separator, such as '::' or space."
                    )
            elif folded.count(found) > 1 or folded.index(found) in chosen.values():
                raise InputError(f"{self.name}: the column name {found!r} is used twice.")
            else:
                chosen[ours] = folded.index(found)
        for j, column in enumerate(str(each).strip() for each in header):
            if j in chosen.values():
                continue
            for ours in set(self.optional) - {*chosen, *self.renamed}:
                if re.fullmatch(NEAR_NAMES.get(ours, ours), folded[j]):
                    raise InputError(
                        f"{self.name} has a column {column!r}, but none called {ours!r}. To use "
                        f"it, pass --column {ours}={column}. To go without, pass --column {ours}="
                    )
            if self.others and column:
                if column in chosen:
                    raise InputError(f"{self.name}: the column name {column!r} is used twice.")
                chosen[column] = j
        return chosen

    def find_header(self, lines: Sequence[Sequence[object]]) -> int:
        """The first of these lines that names our columns, or else the nearest to doing so."""
        filled = [sum(bool(fold(cell)) for cell in line) for line in lines]
        if not any(filled):
            raise InputError(f"{self.name} is empty.")
        at = max(range(len(lines)), key=lambda n: (self.matches(lines[n]), filled[n] > 0))
        for n in range(at if self.matches(lines[at]) == len(self.required) else 0):
            if filled[n] == filled[at] > 1 and not fold(lines[n][0]).startswith("#"):
                raise InputError(
                    f"{self.name}, line {n + 1} looks like a row, but the header is below it, on "
                    f"line {at + 1}. Move it, remove it, or start it with #."
                )
        return at


def fold(name: object) -> str:
    return str(name).strip("\ufeff \t\r\n\xa0").casefold()
