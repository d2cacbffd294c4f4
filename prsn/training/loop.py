"""The one training loop: gradient steps, validation, early stopping."""

import math
from collections.abc import Callable, Iterable

import pandas as pd
import torch
from torch import Tensor, nn
from tqdm import tqdm

from prsn.errors import InputError
from prsn.training.devices import device_name


def pick_device(name: str = "auto") -> torch.device:
    """``"auto"`` is CUDA when present, else the CPU."""
    return torch.device(device_name(name))


def train(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    losses: Callable[[], Iterable[Tensor]],
    validate: Callable[[], float],
    *,
    epochs: int,
    patience: int,
    tolerance: float = 0.0,
    clip: float | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Train `model`, and leave it in evaluation mode with its best weights.

    An epoch takes one step for each loss that ``losses()`` yields, then calls ``validate()``,
    for which lower is better. Training stops after `patience` epochs that gain no more than
    `tolerance` in all. Values leave the device only between epochs. `clip` bounds each entry of
    the gradient.

    Returns one row per epoch: epoch, loss (the mean over its steps) and validation.
    """
    history = []
    best, best_state, mark, marked = math.inf, model.state_dict(), math.inf, 0
    name = type(model).__name__
    for epoch in tqdm(range(epochs), desc=name, disable=not progress, leave=False):
        model.train()
        seen = []
        for loss in losses():
            optimizer.zero_grad()
            loss.backward()
            if clip is not None:
                nn.utils.clip_grad_value_(model.parameters(), clip)
            optimizer.step()
            seen.append(loss.detach())
        model.eval()
        with torch.no_grad():
            mean_loss, validation = torch.stack(seen).mean().item(), float(validate())
        if not math.isfinite(mean_loss + validation):
            raise InputError(f"{name}'s loss is not finite in epoch {epoch}. Lower the rate.")
        history.append((epoch, mean_loss, validation))
        if validation < best:
            best = validation
            best_state = {key: value.clone() for key, value in model.state_dict().items()}
        if validation < mark - tolerance:
            mark, marked = validation, epoch
        elif epoch - marked >= patience:
            break
    model.load_state_dict(best_state)
    return pd.DataFrame(history, columns=["epoch", "loss", "validation"])
