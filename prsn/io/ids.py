"""Users' own ids, and the positions 0, 1, 2, ... that stand for them everywhere else."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from prsn.errors import InputError
from prsn.io.table import Table


class Ids:
    """The distinct ids of some columns, sorted so that the order of rows never matters.

    Args:
        kind: What messages call one of them, such as ``"user"``.
        columns: Ids as text.
    """

    def __init__(self, kind: str, *columns: Iterable[str]) -> None:
        distinct = set().union(*(pd.Series(column).unique().tolist() for column in columns))
        self.kind = kind
        self.names = pd.Index(sorted(distinct), dtype=object)
        self._by_look = {_look(name): name for name in self.names}
        if len(self._by_look) < len(distinct):
            self._refuse_lookalikes(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def find(self, names: Iterable[str]) -> np.ndarray:
        """The position of each id, or -1 where it is unknown."""
        codes, distinct = pd.factorize(pd.Series(names))
        distinct = distinct.astype(object)
        found = self.names.get_indexer(distinct)
        self._refuse_lookalikes(distinct[found < 0])
        return found[codes]

    def positions(self, names: Iterable[str], where: str) -> np.ndarray:
        """The position of each id. An unknown one is an error that says it is not in `where`."""
        wanted = pd.Series(names, dtype=object)
        found = self.find(wanted)
        unknown = wanted[found < 0].unique()
        if len(unknown):
            more = f" (nor are {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
            raise InputError(f"The {self.kind} {unknown[0]!r} is not in {where}{more}.")
        return found

    def _refuse_lookalikes(self, names: Iterable[str]) -> None:
        for name in names:
            if (twin := self._by_look.get(_look(name), name)) != name:
                raise InputError(
                    f"The {self.kind} ids {name!a} and {twin!a} differ only in white space, in how "
                    "an accent is stored, or by the .0 that some exports add to whole numbers. "
                    "Spell them alike, or tell them apart."
                )


def _look(name: str) -> str:
    look = " ".join(unicodedata.normalize("NFC", name).split())
    return look[:-2] if look.endswith(".0") and look[:-2].isdigit() else look


def read_ties(links: Table, known: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The two ends of each edge. A cell that lists several of the `known` users is refused."""
    ends, users = (links.ids("user"), links.ids("neighbor")), pd.Index(known.unique())
    for end in ends:
        strangers = pd.Series(pd.Index(end.unique()).difference(users, sort=False), dtype=object)
        parts = strangers.str.findall(r"""[^\s,;|\[\]{}()'"]+""").explode()
        listed = parts.isin(users).groupby(level=0).agg(["sum", "size"])
        many = strangers[(listed["size"] > 1) & (2 * listed["sum"] > listed["size"])]
        links.refuse(
            str(end.name), end.isin(many), "that lists several users. Put one tie in each row"
        )
    return ends
