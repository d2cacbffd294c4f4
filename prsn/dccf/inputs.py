"""A user's interactions as pairs of positions, counting all that is merged or dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from prsn.arrays import Bools, Floats, Ints, stream
from prsn.dccf.features import Kinds, column_kinds, item_features, one_row_each
from prsn.dccf.task import Lists, RankingTask, as_matrix, as_pairs, positions, real_plus_n
from prsn.errors import InputError
from prsn.io.ids import Ids
from prsn.io.layout import Layout
from prsn.io.reading import Source, read_table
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
    catalogue: Table  #: a row for each item
    kinds: Kinds  #: its columns that are features

    def features(self, needed: bool, text_model: str, **options: Any) -> Floats:
        """The items' features, which are zeros if there are none and none are `needed`."""
        if needed or any(self.kinds.values()):
            return item_features(self.catalogue, self.kinds, text_model, **options)
        return np.zeros((len(self.items), 1), np.float32)

    def held_out(self, test: Table, min_rating: float | None) -> Lists:
        """A user's own test. If it holds dislikes too, each user ranks only their rows of it."""
        pairs = np.column_stack(
            [self.users.find(test.ids("user")), self.items.find(test.ids("item"))]
        )
        known, likes = (pairs >= 0).all(axis=1), _likes(test, min_rating)
        relevant, rows = (
            as_matrix(pairs[known & each], self.seen.shape) > self.seen for each in (likes, True)
        )
        if not relevant.nnz:
            raise InputError(f"{test.name} has no new like of a known item by a known user.")
        self.counts["test_rows_unknown_or_repeated"] = len(test) - rows.nnz
        return Lists(relevant, self.seen, full=True) if likes.all() else Lists(relevant, rows)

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
    category: Sequence[str] = (),
) -> Interactions:
    """Every row is a like, unless `clicked` is 0 or `rating` is below `min_rating`."""
    log = read_likes(interactions, "interactions", min_rating, layout)
    kinds = {"text": list(text), "numeric": list(numeric), "category": list(category)}
    named = list(dict.fromkeys([*text, *numeric, *category]))
    listed = log.ids("item").drop_duplicates().to_frame() if items is None else items
    rows = read_table(listed, "items", ["item", *named], layout=layout, others=not named)
    catalogue = one_row_each(rows, named)
    who, names = log.ids("user"), catalogue.cells["item"]
    users, ids = Ids("user", who), Ids("item", names)
    pairs = np.column_stack([users.find(who), ids.find(log.ids("item"))])
    known, shape = pairs[:, 1] >= 0, (len(users), len(ids))
    if not skip_unknown:
        log.refuse("item", ~known, f"it is not in {catalogue.name}. Add it, or pass --skip-unknown")
    totals = names.str.fullmatch(r"(grand |sub)?totals?:?|sum", case=False)
    unused = np.bincount(pairs[known, 1], minlength=len(ids)) == 0
    catalogue.refuse(
        "item", totals.to_numpy(bool) & unused, "nobody has it, so it looks like a row of totals"
    )
    likes = known & _likes(log, min_rating)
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
        users, ids, seen, liked, counts, catalogue, kinds if named else column_kinds(catalogue)
    )


def read_likes(source: Source, role: str, min_rating: float | None, layout: Layout | None) -> Table:
    needed = ["user", "item"] + ["rating"] * (min_rating is not None)
    return read_table(source, role, needed, ["clicked"], layout=layout)


def make_task(liked: csr_array, seen: csr_array, features: Floats, seed: int) -> RankingTask:
    """Validate on one like each from users with three or more: a tenth of all likes at most."""
    rng, pairs = stream(seed, "split"), as_pairs(liked)
    users = pairs[:, 0]
    one_each = (positions(users, rng.random(len(users))) == 0) & (np.bincount(users)[users] >= 3)
    held = rng.permutation(pairs[one_each])[: min(MAX_HELD_OUT, len(pairs) // 10)]
    validation = real_plus_n(held, seen, 1000, rng)
    pairs, tried = (as_pairs(part > validation.relevant) for part in (liked, seen))
    return RankingTask(features, pairs, tried, validation)


def _likes(log: Table, min_rating: float | None) -> Bools:
    likes = log.flags("clicked") if "clicked" in log else np.ones(len(log), bool)
    return likes if min_rating is None else likes & (log.numbers("rating") >= min_rating)
