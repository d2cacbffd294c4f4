"""Array types, random streams, and blocks that keep users-by-items work in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]

BLOCK_ENTRIES = 2**21
# Each use of a seed has a stream of its own. Stored results depend on these numbers.
STREAMS = {
    **{"exposures": 1, "clicks": 2, "groups": 3, "random rewards": 4, "sampler": 5},
    **{"random adjuster": 5, "world": 6, "experiment": 7, "halves": 8, "rounds": 9},
    **{"ranker": 1, "random exposure": 2, "confounded world": 3, "split": 4, "front door": 5},
}


def stream(seed: int, purpose: str, *more: int) -> np.random.Generator:
    return np.random.default_rng([seed, STREAMS[purpose], *more])


def blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut the rows of a matrix into slices of about `BLOCK_ENTRIES` entries."""
    step = max(1, BLOCK_ENTRIES // max(1, n_columns))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def row_dots(left: Floats, right: Floats) -> Floats:
    """The dot product of each pair of rows: (n, d), (n, d) -> (n,)."""
    return np.einsum("nd,nd->n", left, right)


def number(keys: np.ndarray) -> Ints:
    """Each key's place among the distinct keys, from 0: np.unique's inverse in half the memory."""
    order = np.argsort(keys)
    ordered, places = keys[order], np.zeros(len(keys), np.int32)
    places[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int32)
    return places


def mid_ranks(values: Any, groups: Ints | None = None) -> Floats:
    """(rank − ½) / size within each group, where equal values share their mean rank."""
    places = number(values)
    if groups is None:
        ties = np.bincount(places)
        return ((np.cumsum(ties) - ties / 2) / len(places))[places]
    places = number(groups.astype(np.int64) * len(places) + places)
    ties, sizes = np.bincount(places), np.bincount(groups)
    before = (np.cumsum(ties) - ties / 2)[places] - (np.cumsum(sizes) - sizes)[groups]
    return before / sizes[groups]
