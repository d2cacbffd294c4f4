"""Ratings with a trust network, and the worlds, logs and groups that are made from them."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import Floats
from prsn.errors import InputError, require_known
from prsn.harness.methods import MODELS
from prsn.harness.public import DATASETS, load_ratings
from prsn.harness.record import SHIPPED, digest
from prsn.harness.release import released_embeddings, released_log
from prsn.io.downloads import cache_folder
from prsn.io.ids import Ids, read_ties
from prsn.io.layout import Layout
from prsn.io.reading import Source, read_table
from prsn.io.saving import load_arrays, save_arrays
from prsn.network.log import Log
from prsn.network.ratings import Ratings
from prsn.simulate import embeddings
from prsn.simulate.exposure import RELEASED_SHARES, Shares, draw_log, solve_shares
from prsn.simulate.groups import Group, draw_groups, released_groups
from prsn.simulate.world import World

RELEASE = "ciao-release"
NAMES = [*DATASETS, RELEASE]
TUNING_SEED = 1000  # draws a split and a log that no reported result uses
PENALTIES = [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2]  # weight decays for the first fit
FILMTRUST_ROWS = 31_668
FEWEST = 30  # users, and items: a cost needs a top 20 and items beyond it


class Dataset:
    """Ratings and a trust network, from which a simulated world is made.

    Args:
        ratings: A file or DataFrame with columns user, item and rating.
        trust: Columns user and neighbor. The user is influenced by the neighbour.
        name: What result tables call it.
        core: Users and items with fewer ratings are dropped, again and again. By default, the
            largest number up to 5 that keeps half of the ratings.
        layout: Other column names, a separator or an encoding.
    """

    def __init__(
        self,
        ratings: Source,
        trust: Source,
        name: str = "own",
        *,
        core: int | None = None,
        layout: Layout | None = None,
    ) -> None:
        self.name = f"own-{name}" if name in NAMES else name
        self.ratings = _read(ratings, trust, core, layout)
        self._worlds: dict[tuple[float, int], tuple[World, Shares]] = {}

    @cached_property
    def digest(self) -> str:
        """A checksum of the cleaned data."""
        return _checksum(self.ratings)

    @cached_property
    def penalties(self) -> dict[float, float]:
        """The error on held-out ratings for each of the simulator's penalties."""
        return {p: _kept(_error, self.ratings, p)[0].item() for p in PENALTIES}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The best penalty, and FilmTrust's settings with a decay that falls as 1 / rows."""
        borrowed, scale = tuned("filmtrust"), FILMTRUST_ROWS / len(self.ratings)
        decays = {name: float(f"{borrowed[name]['decay'] * scale:.2g}") for name in MODELS}
        models = {name: borrowed[name] | {"decay": decay} for name, decay in decays.items()}
        return {"penalty": min(self.penalties, key=self.penalties.__getitem__), **models}

    def simulator(self, penalty: float, seed: int = 0) -> tuple[World, Shares]:
        """The paper's world, and the mix of exposure sources for its log."""
        if (penalty, seed) not in self._worlds:
            data = self.ratings
            users, items = _kept(embeddings.true_embeddings, data, float(penalty), seed)
            world, known = World(data.graph, users, items), RELEASED_SHARES.get(self.name)
            self._worlds[penalty, seed] = (
                world,
                known or solve_shares(world, len(data), data.influential()),
            )
        return self._worlds[penalty, seed]

    def log(self, world: World, shares: Shares, seed: int, sampled: bool) -> Log:
        return draw_log(world, len(self.ratings), shares, seed=seed, sampled=sampled)

    def groups(self, world: World, size: int, threshold: float, seed: int) -> Iterator[Group]:
        return draw_groups(world, size, threshold, seed=seed)

    def list_embeddings(self) -> tuple[Floats, Floats] | None:
        """The vectors behind users' lists, if they are given and need no training."""
        return None

    def statistics(self) -> dict[str, float]:
        """A row of the paper's dataset table."""
        data = self.ratings
        return {
            "users": data.n_users,
            "items": data.n_items,
            "ratings": len(data),
            "edges": len(data.graph),
            "density_percent": round(100 * len(data.graph) / data.n_users**2, 3),
            "influential": data.influential(),
        }


class Public(Dataset):
    """A dataset that is known by its name, and has tuned settings."""

    def __init__(self, name: str) -> None:
        self.name, self.digest, self.settings = name, "", tuned(name)
        self._worlds = {}
        self.ratings = load_ratings(name.removesuffix("-release"))

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)  # a worker keeps its own copy


class Release(Public):
    """Ciao with the authors' world, log, groups and lists."""

    def simulator(self, penalty: float, seed: int = 0) -> tuple[World, Shares]:
        return World(self.ratings.graph, *released_embeddings("true")), RELEASED_SHARES["ciao"]

    def log(self, world: World, shares: Shares, seed: int, sampled: bool) -> Log:
        return released_log()

    def groups(self, world: World, size: int, threshold: float, seed: int) -> Iterator[Group]:
        return released_groups(world, size, threshold)

    def list_embeddings(self) -> tuple[Floats, Floats]:
        return released_embeddings("lightgcn")


def open_dataset(dataset: Dataset | str | Path) -> Dataset:
    """One of `NAMES`, or a folder with one file called ratings and one called trust."""
    if isinstance(dataset, Dataset):
        return dataset
    if dataset in NAMES or not Path(dataset).is_dir():
        require_known("dataset", str(dataset), [*NAMES, "a folder with ratings and trust"])
        return _named(str(dataset))
    folder, files = Path(dataset), []
    for stem in ("ratings", "trust"):
        found = [path for path in folder.iterdir() if path.name.lower().split(".")[0] == stem]
        if len(found) != 1:
            raise InputError(f"{folder} needs one file such as {stem}.csv, and has {len(found)}.")
        files += found
    return Dataset(files[0], files[1], folder.resolve().name)


def tuned(dataset: str) -> dict[str, Any]:
    """What `prsn tune` chose: the simulator's penalty, and each model's settings."""
    require_known("dataset", dataset, NAMES)
    return json.loads((SHIPPED / "tuning" / "chosen.json").read_text())[dataset]


@cache
def _named(name: str) -> Dataset:
    return (Release if name == RELEASE else Public)(name)


def _checksum(data: Ratings) -> str:
    total = hashlib.sha256()
    for column in data.users, data.items, data.stars, data.graph.users, data.graph.neighbors:
        total.update(column.astype("<f8").tobytes())
    return total.hexdigest()[:16]


def _error(data: Ratings, penalty: float) -> list[Floats]:
    return [np.array([embeddings.complete(data, penalty).error])]


def _kept(compute: Callable[..., Any], data: Ratings, *settings: Any) -> list[Floats]:
    """``compute(data, *settings)``, kept on disk under the data and the recipe's source."""
    key = digest([compute.__name__, _checksum(data), inspect.getsource(embeddings), settings])
    path = cache_folder() / "worlds" / f"{key}.safetensors"
    with suppress(InputError):  # absent or damaged
        return [array for _, array in sorted(load_arrays(path, "world")[0].items())]
    arrays = [np.ascontiguousarray(array) for array in compute(data, *settings)]
    with suppress(OSError, InputError):  # a cache that cannot be written only costs time
        save_arrays(path, "world", {str(k): array for k, array in enumerate(arrays)}, {})
    return arrays


def _read(ratings: Source, trust: Source, core: int | None, layout: Layout | None) -> Ratings:
    """Repeated ratings are averaged, and a scale beyond 0 to 5 is mapped to 1 to 5."""
    rows = read_table(ratings, "ratings", ["user", "item", "rating"], layout=layout)
    links = read_table(trust, "trust", ["user", "neighbor"], layout=layout)
    who, what, stars = rows.ids("user"), rows.ids("item"), rows.numbers("rating")
    if len(np.unique(stars)) < 2:
        raise InputError(f"{rows.name} needs ratings that differ, or it shows no tastes.")
    if stars.min() < 0 or stars.max() > 5:
        stars = 1 + 4 * (stars - stars.min()) / np.ptp(stars)
    users, items = Ids("user", who), Ids("item", what)
    table = pd.DataFrame({"user": users.find(who), "item": items.find(what), "stars": stars})
    table = table.groupby(["user", "item"], as_index=False).mean()
    ties = pd.DataFrame({end.name: users.find(end) for end in read_ties(links, who)})
    cleaned = (Ratings.clean(table, ties, each) for each in ([core] if core else [5, 4, 3, 2, 1]))
    data = next(each for each in cleaned if core or 2 * len(each) >= len(table))
    if min(data.n_users, data.n_items) < FEWEST:
        raise InputError(
            f"{rows.name} has {data.n_users} users and {data.n_items} items after cleaning. "
            f"A world needs {FEWEST} of each."
        )
    if not len(data.graph):
        raise InputError(f"No edge of {links.name} joins two users who are kept from {rows.name}.")
    return data
