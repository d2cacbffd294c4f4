"""Top-k lists and their nDCG, recall and precision, a block of users at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from prsn.arrays import BLOCK_ENTRIES, Floats, Ints, blocks
from prsn.dccf.leaders import leaders
from prsn.dccf.task import Lists
from prsn.errors import InputError

Scorer = Callable[[Ints], Tensor]  # (users,) -> new scores, (users, items)
GROUP = 64  # items
METRICS = ["ndcg", "recall", "precision"]


@dataclass(frozen=True, eq=False)
class SparseScorer:
    """Scores left @ right + bonus, none negative. A list of all items can skip the zeros."""

    left: csr_array
    right: csr_array
    bonus: Floats

    def __call__(self, users: Ints) -> Tensor:
        return torch.from_numpy((self.left[users] @ self.right).toarray() + self.bonus)


@torch.no_grad()
def top_items(
    scorer: Scorer, users: Ints, pool: csr_array, *, full: bool, k: int, seed: int
) -> Iterator[tuple[Ints, Tensor, Tensor]]:
    """Yield users, their best `k` candidates and the scores; −∞ marks a list that ran out.

    `pool` and `full` are as in `Lists`. Ties fall at random. The users may come in another order.
    """
    n_items, generator = pool.shape[1], torch.Generator().manual_seed(seed)
    if full and isinstance(scorer, SparseScorer):
        left, bonus = scorer.left[users], scorer.bonus
        found, values = leaders(left, scorer.right, pool[users], k, seed, bonus=bonus)
        settled = values[:, -1] > bonus.max()  # no item with a bonus alone could enter the list
        yield users[settled], torch.from_numpy(found[settled]), torch.from_numpy(values[settled])
        users = users[~settled]
    # At least 64 users at once, or a large catalogue would be read from memory for too few.
    for block in blocks(len(users), min(n_items, BLOCK_ENTRIES // 64)):
        scores, listed = scorer(users[block]), pool[users[block]]
        if not scores.sum().isfinite():
            raise InputError("The model's scores are not finite. Lower the rate.")
        if full:
            scores[listed.nonzero()] = -torch.inf
        else:
            scores[torch.as_tensor(listed.toarray() == 0, device=scores.device)] = -torch.inf
        items = _contenders(scores, k, generator)
        items = items[:, torch.randperm(items.shape[1], generator=generator)]
        best = scores.gather(1, items).topk(min(k, n_items))
        yield users[block], items.gather(1, best.indices).cpu(), best.values.cpu()


def _contenders(scores: Tensor, k: int, generator: torch.Generator) -> Tensor:
    """Each user's best k items lie among these: the k groups with the best maxima."""
    (n, n_items), device = scores.shape, scores.device
    items, groups = torch.arange(n_items, device=device), n_items // GROUP
    if groups < 8 * k:
        return items.expand(n, -1)
    order, end = torch.randperm(groups, generator=generator).to(device), groups * GROUP
    maxima = scores[:, :end].unflatten(1, (GROUP, groups)).amax(1)
    members = order[maxima[:, order].topk(k).indices, None] + items[:end:groups]
    return torch.cat([members.flatten(1), items[end:].expand(n, -1)], 1)


def evaluate_lists(scorer: Scorer, lists: Lists, *, k: int = 5, seed: int = 0) -> dict[str, float]:
    """Mean metrics over the users who have a relevant item. With r_j = 1 for a hit at rank j:

    precision = Σ r_j / k, recall = Σ r_j / |T_u|, and nDCG = Σ r_j / log₂(j + 1), divided by
    its value for a perfect list.
    """
    sizes, discounts = np.diff(lists.relevant.indptr), 1 / np.log2(np.arange(k) + 2)
    judged, rows = np.flatnonzero(sizes), []
    for users, items, _ in top_items(scorer, judged, lists.pool, full=lists.full, k=k, seed=seed):
        (row, item), n_items = lists.relevant[users].nonzero(), lists.relevant.shape[1]
        starts = np.arange(len(users)) * n_items
        hits = np.isin(starts[:, None] + items.numpy(), starts[row] + item)
        perfect = discounts.cumsum()[np.minimum(k, sizes[users]) - 1]
        gain, found = hits @ discounts[: hits.shape[1]], hits.sum(1)
        rows.append(np.column_stack([gain / perfect, found / sizes[users], found / k]))
    return dict(zip(METRICS, np.concatenate(rows).mean(0).tolist(), strict=True))
