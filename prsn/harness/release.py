"""The files that the PRSN authors released: Sim Ciao at beta = 10."""

from typing import Any

import numpy as np

from prsn.arrays import Floats
from prsn.io.downloads import fetch
from prsn.network.log import TEST, TRAIN, VALIDATION, Log


def released_embeddings(kind: str) -> tuple[Floats, Floats]:
    """The ``"true"`` or final ``"lightgcn"`` embeddings: (users, 20) and (items, 20)."""
    return _text(f"{kind}_users"), _text(f"{kind}_items")


def released_log() -> Log:
    users, items, labels = _text("log").astype(np.int64).T
    split = np.full(len(users), TRAIN)
    split[_text("val_rows").astype(int)] = VALIDATION
    split[_text("test_rows").astype(int)] = TEST
    return Log(int(users.max()) + 1, int(items.max()) + 1, users, items, labels == 1, split)


def released_weights(model: str) -> dict[str, Any]:
    """The tensors of ``"mf"``, ``"diffnet"`` or ``"nirec"``, under this package's names."""
    import torch

    # The checksum pins the file's bytes, and this mode builds nothing but tensors.
    stored = torch.load(fetch(f"nirec-release/{model}.pt"), weights_only=True, map_location="cpu")
    weights = {"users": stored["user_embedding.weight"], "items": stored["item_embedding.weight"]}
    if model == "nirec":
        weights["w"] = stored["linear_att_out.weight"][0]
        weights["W"] = stored["linear_trans_neigh.weight"]
    return weights


def _text(name: str) -> Floats:
    return np.loadtxt(fetch(f"nirec-release/{name}.txt"))
