"""The datasets of the DCCF experiments, each as a task and its test lists."""

import csv

import numpy as np
import pandas as pd

from prsn.arrays import Ints, stream
from prsn.dccf.task import (
    Lists,
    RankingTask,
    as_matrix,
    distinct,
    hold_out,
    positions,
    real_plus_n,
    split,
)
from prsn.dccf.text import embed
from prsn.dccf.worlds import ConfoundedWorld
from prsn.io.downloads import fetch

SPLITS = {
    "sd1": ["truth"],
    "sd2": ["truth"],
    "coat": ["randomised"],
    "amazon-scientific": ["rand", "skew"],
}
DIRECT = {"sd1": 0, "sd2": 0.5}  # δ, the part of an item's effect that bypasses its features


def synthetic(world: ConfoundedWorld, seed: int) -> tuple[RankingTask, Lists]:
    """60 rounds to train on. Held-out outcomes are drawn from the truth for unlogged pairs.

    Each user has up to 3 liked items for validation and 5 for the test, each with 100 others.
    """
    rng = stream(seed, "split")
    log = world.log(60, rng)
    rows = np.column_stack([np.indices(log.items.shape)[0].ravel(), log.items.ravel()])
    logged = as_matrix(rows, world.shape)
    would_like = np.array(
        [rng.random(world.shape[1]) < world.truth(u) for u in range(len(log.items))]
    )
    fresh = np.argwhere(would_like & ~logged.toarray())
    place, barred = (
        positions(fresh[:, 0], rng.random(len(fresh))),
        logged + as_matrix(fresh, world.shape),
    )
    validation, test = (
        real_plus_n(fresh[(low <= place) & (place < high)], barred, 100, rng)
        for low, high in [(0, 3), (3, 8)]
    )
    liked = distinct(rows[log.liked.ravel()])
    return RankingTask(world.features, liked, distinct(rows), validation, in_time_order=True), test


def coat(seed: int) -> tuple[RankingTask, Lists]:
    """Coat (Schnabel et al., 2016). A rating of 4 or 5 is a like; jacket types are the groups.

    Training and validation use self-selected ratings. The test ranks the coats that each user
    was assigned at random, less those they had also chosen to rate.
    """
    chosen, assigned, features = (
        np.loadtxt(fetch(f"coat/{name}.ascii")) for name in ["train", "test", "item_features"]
    )
    names = pd.Series(fetch("coat/item_features_map.txt").read_text().split()).str
    rng, liked, shape = stream(seed, "split"), np.argwhere(chosen >= 4), chosen.shape
    held = hold_out(liked[:, 0], 0.2, np.ones(len(liked)), rng, fewest=2)
    validation = real_plus_n(liked[held], as_matrix(liked, shape), None, rng)
    clicked = np.argwhere((chosen > 0) & ~validation.relevant.toarray())
    inherent = features[:, ~names.startswith("onfrontpage")]
    task = RankingTask(
        inherent, liked[~held], clicked, validation, features[:, names.startswith("jacket")]
    )
    assigned[chosen > 0] = 0
    return task, Lists(*(as_matrix(np.argwhere(assigned >= low), shape) for low in (4, 1)))


def amazon(how: str, seed: int, negatives: int | None = 1000) -> tuple[RankingTask, Lists]:
    """A subset of Amazon's Industrial & Scientific reviews, with embedded item text."""
    (pairs, texts), rng = amazon_tables(), stream(seed, "split")
    seen = as_matrix(pairs, (pairs[:, 0].max() + 1, len(texts)))
    liked, *held = split(pairs, how, rng)
    validation, test = (real_plus_n(part, seen, negatives, rng) for part in held)
    return RankingTask(embed(texts), liked, liked, validation, in_time_order=True), test


def amazon_tables() -> tuple[Ints, list[str]]:
    """Distinct pairs, each user's in time order, and the text of each item."""
    histories, texts, index = (
        pd.read_csv(
            fetch(f"amazon-scientific/Scientific.{name}"),
            sep="\t",
            header=header,
            quoting=csv.QUOTE_NONE,
            dtype=str,
        ).to_numpy()
        for name, header in [("test.inter", 0), ("text", 0), ("item2index", None)]
    )
    pairs = [
        (user, int(item))
        for user, (_, earlier, last) in enumerate(histories)
        for item in [*earlier.split(), last]
    ]
    text, code = dict(texts), {int(position): code for code, position in index}
    return distinct(np.array(pairs)), [text[code[item]].strip() for item in range(len(code))]


def ranking_statistics(name: str) -> dict[str, float]:
    """Users, items, and the distinct pairs that users chose, whether they liked them or not."""
    if name == "coat":
        pairs: Ints = np.argwhere(np.loadtxt(fetch("coat/train.ascii")))
    elif name == "amazon-scientific":
        pairs = amazon_tables()[0]
    else:
        pairs = synthetic(ConfoundedWorld(0, direct=DIRECT[name]), 0)[0].clicked
    users, items = pairs.max(axis=0) + 1
    return {"users": users, "items": items, "ratings": len(pairs)}
