"""DCCF and its baselines for your own ids: fit, score, save and load."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from prsn.dccf.choice import Contest
from prsn.dccf.inputs import read_interactions
from prsn.dccf.methods import USES_FEATURES, make
from prsn.dccf.ranker import Settings
from prsn.dccf.task import Lists, RankingTask, as_matrix
from prsn.dccf.text import TEXT_MODEL
from prsn.errors import InputError, require_seed
from prsn.io.ids import Ids
from prsn.io.reading import Source
from prsn.io.saving import load_arrays, save_arrays


class Recommender:
    """What every recommender can do. `settings` are by default sized to the data."""

    method: ClassVar[str]  #: its name in tables, and for `rank`

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings

    def fit(
        self,
        interactions: Source,
        items: Source | None = None,
        *,
        text_model: str = TEXT_MODEL,
        seed: int = 0,
        device: str = "auto",
        **reading: Any,
    ) -> Self:
        """Learn from the tables that `rank` takes.

        Args:
            interactions: Columns user and item.
            items: Column item, and its features. A method that uses none can do without.
            text_model: The sentence model that embeds text.
            seed: Fixes the held-out likes, the start and the batches.
            device: ``"auto"`` takes CUDA if there is one.
            **reading: The keywords with which `rank` reads tables, such as `text` and `layout`.
        """
        require_seed(seed)
        if items is None and self.method in USES_FEATURES:
            raise InputError(f"{type(self).__name__} needs a table of items with their features.")
        data = read_interactions(interactions, items, **reading)
        features = data.features(self.method in USES_FEATURES, text_model, device=device)
        contest = Contest(data, features, seed=seed, device=device, progress=False)
        self.users, self.items = data.users, data.items
        self.ranker = contest.settle(self.method, self.settings).ranker
        self._scorer = self.ranker.scorer()
        return self

    def score(self, users: Sequence[Any], items: Sequence[Any] | None = None) -> pd.DataFrame:
        """Scores, with a row for each of the `users` and a column for each of `items` (or all)."""
        rows = self.users.positions(map(str, users), "the interactions")
        scores = self._scorer(rows).numpy(force=True) if len(rows) else None
        table = pd.DataFrame(scores, self.users.names[rows], self.items.names)
        return (
            table
            if items is None
            else table.iloc[:, self.items.positions(map(str, items), "the items")]
        )

    def save(self, path: Path | str) -> None:
        """Write the weights to `path`, with the ids, features and pairs that scoring rests on."""
        ranker, task = self.ranker, self.ranker.task
        arrays = {name: each.numpy(force=True) for name, each in ranker.tensors().items()}
        arrays |= {"features": task.features, "liked": task.liked, "clicked": task.clicked}
        ids = {"users": list(self.users.names), "items": list(self.items.names)}
        settings = ids | {"seed": ranker.seed, "settings": asdict(ranker.settings)}
        save_arrays(path, f"Recommender {self.method}", arrays, settings)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """The recommender saved at `path`, ready to score on a CPU."""
        arrays, stored = load_arrays(path, f"Recommender {cls.method}")
        model = cls(settings := Settings(**stored["settings"]))
        model.users, model.items = Ids("user", stored["users"]), Ids("item", stored["items"])
        nothing = as_matrix(np.empty((0, 2), int), (len(model.users), len(model.items)))
        pairs = arrays["liked"], arrays["clicked"]
        task = RankingTask(arrays["features"], *pairs, Lists(nothing, nothing))
        model.ranker = make(cls.method, task, settings, stored["seed"]).eval()
        for name, tensor in model.ranker.tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        model._scorer = model.ranker.scorer()
        return model


class DCCF(Recommender):
    """The front-door model, with the paper's Unbias exposure model.

    Args:
        settings: A `prsn.dccf.Settings`. By default they are sized to the data.
    """

    method = "dccf"


class Popularity(Recommender):
    method = "popularity"


class ItemKNN(Recommender):
    method = "item-knn"


class EASE(Recommender):
    method = "ease"


class ALS(Recommender):
    method = "als"


class FeaturesOnly(Recommender):
    method = "features-only"


class BPR(Recommender):
    method = "mf"


class BiasedMF(Recommender):
    method = "biased-mf"


class DMF(Recommender):
    method = "dmf"


class ScoreIPW(Recommender):
    method = "ipw-mf"


class LossIPW(Recommender):
    method = "ipw-mf-loss"


class DCF(Recommender):
    method = "dcf"


class DecRS(Recommender):
    method = "decrs"


class HCR(Recommender):
    method = "hcr"
