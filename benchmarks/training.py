"""Training steps on Sim Ciao: LightGCN against torch-geometric, and every model on each device."""

from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.timing import side_by_side
from prsn.estimators.bayes import Bayes
from prsn.harness.methods import MODELS, estimator_class
from prsn.harness.study import Study
from prsn.network.log import TRAIN

STEPS, SWEEPS = 20, 20


def measure() -> pd.DataFrame:
    study, rows = Study("ciao-release"), []
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        works = {name: ours(study, name, device) for name in MODELS}
        *seconds, peer = side_by_side(*works.values(), theirs(study, device))
        for name, taken in zip(works, seconds, strict=True):
            row = {
                "work": f"{estimator_class(name).__name__} step, {device}",
                "seconds": taken / STEPS,
            }
            if name == "lightgcn":
                row |= {"peer": "torch-geometric", "peer_seconds": peer / STEPS}
            rows.append(row)
        fit = partial(Bayes(SWEEPS).fit, study.log, study.graph, device=device)
        rows.append({"work": f"Bayes sweep, {device}", "seconds": side_by_side(fit)[0] / SWEEPS})
    return pd.DataFrame(rows)


def ours(study: Study, name: str, device: str) -> Callable[[], None]:
    model = estimator_class(name)()
    model.build(study.log, study.graph, torch.Generator().manual_seed(0))
    model.to(device)
    return partial(steps, model.optimizer(), lambda: model.loss(TRAIN))


def theirs(study: Study, device: str) -> Callable[[], None]:
    """The same graph, layers, rows, loss and optimiser through torch-geometric's model."""
    # Its import calls torch.jit.script, which the latest torch lacks and LightGCN does not use.
    with patch.object(torch.jit, "script", lambda each: each, create=True):
        from torch_geometric.nn.models import LightGCN as PeerLightGCN

    log, train = study.log, study.log.rows(TRAIN)
    pairs = torch.tensor(np.array([log.users, log.n_users + log.items]), device=device)
    links, labelled = torch.cat([pairs, pairs.flip(0)], dim=1), pairs[:, train]
    clicks = torch.tensor(log.clicks[train], dtype=torch.float32, device=device)
    model = PeerLightGCN(log.n_users + log.n_items, 20, num_layers=2).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1, weight_decay=1e-5, fused=True)
    return partial(
        steps, optimizer, lambda: binary_cross_entropy_with_logits(model(links, labelled), clicks)
    )


def steps(optimizer: torch.optim.Optimizer, loss: Callable[[], torch.Tensor]) -> None:
    for _ in range(STEPS):
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
    value.item()  # waits for the device
