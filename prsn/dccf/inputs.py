"""A user's interactions as pairs of positions, counting all that is merged or dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Floats, Ints, stream
from prsn.dccf import features
from prsn.dccf.task import RankingTask, as_matrix, as_pairs, positions, real_plus_n
from prsn.errors import InputError
from prsn.io.ids import Ids
from prsn.io.reading import Layout, Source, read_table
from prsn.io.table import Table

MAX_HELD_OUT = 2000


@dataclass(frozen=True, eq=False)
class Interactions:
    """Who has `seen` and `liked` which items, the ids behind their numbers, and `counts`."""

    users: Ids
    items: Ids
    seen: csr_array
    liked: csr_array
    counts: dict[str, int]
    catalogue: Table | None  #: a row for each item, if the user described them
    text: list[str]  #: with `numeric`, the catalogue's columns that are features
    numeric: list[str]

    def listed(self, wanted: Table | None) -> Ints:
        """Who gets a list: those `wanted`, or all who like something, if an item is left."""
        users = np.flatnonzero(np.diff(self.liked.indptr))
        if wanted is not None:
            found = self.users.find(wanted.ids("user"))
            wanted.refuse("user", ~np.isin(found, users), "they like nothing in the interactions")
            users = np.unique(found)
        users = users[np.diff(self.seen.indptr)[users] < len(self.items)]
        if not len(users):
            raise InputError("No user to list has an item left to be recommended.")
        return users


def read_interactions(
    interactions: Source,
    items: Source | None,
    text: Sequence[str] = (),
    numeric: Sequence[str] = (),
    min_rating: float | None = None,
    skip_unknown: bool = False,
    layout: Layout | None = None,
) -> Interactions:
    """Every row is a like, unless `clicked` is 0 or `rating` is below `min_rating`."""
    needed = ["user", "item"] + ["rating"] * (min_rating is not None)
    log = read_table(interactions, "the interactions", needed, ["clicked"], layout=layout)
    named = list(dict.fromkeys([*text, *numeric]))
    listed = log.ids("item").drop_duplicates().to_frame() if items is None else items
    rows = read_table(listed, "the items", ["item", *named], layout=layout, others=not named)
    catalogue = features.one_row_each(rows)
    kinds = (list(text), list(numeric)) if named else features.column_kinds(catalogue)
    who, names = log.ids("user"), catalogue.cells["item"]
    users, ids = Ids("user", who), Ids("item", names)
    pairs = np.column_stack([users.find(who), ids.find(log.ids("item"))])
    known, shape = pairs[:, 1] >= 0, (len(users), len(ids))
    if not skip_unknown:
        log.refuse("item", ~known, f"it is not in {catalogue.name}. Add it, or pass --skip-unknown")
    totals = names.str.fullmatch(r"(grand |sub)?totals?:?|sum", case=False)
    unused = ~np.isin(np.arange(len(ids)), pairs[:, 1])
    catalogue.refuse("item", totals & unused, "nobody has it, so it looks like a row of totals")
    likes = known & log.flags("clicked") if "clicked" in log else known.copy()
    if min_rating is not None:
        likes &= log.numbers("rating") >= min_rating
    if not likes.any():
        raise InputError(f"{log.name} has no liked item that {catalogue.name} describes.")
    seen, liked = as_matrix(pairs[known], shape), as_matrix(pairs[likes], shape)
    counts = {
        "users": len(users),
        "items": len(ids),
        "liked_pairs": liked.nnz,
        "pairs_not_liked": seen.nnz - liked.nnz,
        "repeated_rows": known.sum() - seen.nnz + len(rows) - len(catalogue),
        "rows_with_unknown_item": np.sum(~known),
        "users_with_no_like": np.sum(np.diff(liked.indptr) == 0),
        "users_with_every_item": np.sum(np.diff(seen.indptr) == len(ids)),
    }
    counts = {name: int(n) for name, n in counts.items()}
    return Interactions(
        users, ids, seen, liked, counts, None if items is None else catalogue, *kinds
    )


def make_task(data: Interactions, seed: int, text_model: str, **options: Any) -> RankingTask:
    """Validate on one like each from users with three or more: a tenth of all likes at most."""
    vectors: Floats = np.zeros((len(data.items), 1), np.float32)
    if data.catalogue is not None:
        columns = features.numeric_features(data.catalogue, data.numeric)
        columns += features.text_features(data.catalogue, data.text, text_model, **options)
        vectors = features.require_variety(columns, data.catalogue)
    rng, liked = stream(seed, "split"), as_pairs(data.liked)
    users = liked[:, 0]
    one_each = (positions(users, rng.random(len(users))) == 0) & (np.bincount(users)[users] >= 3)
    held = rng.permutation(liked[one_each])[: min(MAX_HELD_OUT, len(liked) // 10)]
    validation = real_plus_n(held, data.seen, 1000, rng)
    liked, seen = (as_pairs(part > validation.relevant) for part in (data.liked, data.seen))
    return RankingTask(vectors, liked, seen, validation)
