"""The unknowns of the model in `prsn.estimators.likelihood`, and their log posterior's gradient.

Every unknown has a normal prior. Those of users and items have variance 1, and a mean that is a
regression on what the exposure log shows about them. A voice is log-normal with a learned spread.

Who was shown what is further evidence. Rows that no exposed neighbour explains are mixed with
decoys: the same items, with the users shuffled. Only their match tells the two apart::

    log odds that a pair is a real row = pull_0 − log DECOYS + Σ_k pull_k x_uk y_ik

Where exposure ignores taste, the pulls settle near zero.
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from math import log as ln
from typing import Any, ClassVar, NamedTuple

import numpy as np

from prsn.arrays import Floats
from prsn.estimators.blocks import Block, Blocks
from prsn.estimators.controls import exposure_counts, regression_basis
from prsn.estimators.kernels import WIDTH, Array
from prsn.estimators.likelihood import Terms, backward, forward, pull_scores, scores, surprise
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log

# The unknowns that all users share, with their prior standard deviations. Each has prior mean 0.
SHARED = dict(
    base=5.0, lift=1.0, strength=1.0, power=0.5, asymmetry=0.5, spread=0.5, homophily=0.25
)
# What can be left out of the model, and the shared unknowns that are then held at zero.
PARTS = {
    "neighbors": ["lift", "strength", "power", "spread"],
    "voices": ["spread"],
    "bend": ["asymmetry"],
    "exposure": [],
    "selection": [],
    "controls": ["homophily"],
}
DECOYS = 2  # for each real row
# A block suits the cache, unless its users would then lie too far apart in memory.
CPU_BLOCK, ROWS_PER_USER, GPU_BLOCK = 2**14, 0.25, 2**23  # rows
LANES = 2  # threads. The number is fixed, since it sets the order of sums and so the draws.
# s is centred on evenly spaced rows. If each stood for many, moving it would shift the whole log.
CENTRE_ROWS, CENTRE_STRIDE = 4096, 32


class Draw(NamedTuple):
    """One setting of every unknown."""

    shared: Floats  #: in the order of `SHARED`
    users: Floats  #: each user's bias and tastes, shape (1 + rank, users)
    items: Floats  #: each item's bias and traits, shape (1 + rank, items)
    voices: Floats  #: shape (users,)
    centre: Floats  #: the mean that is taken from s
    now: Floats  #: each item's offset under a plan, shape (items,)
    logits: Floats  #: for the log's rows in the posterior's `order`


class Posterior:
    """The posterior given a log's training clicks, over one flat vector of standardised unknowns.

    That vector is a NumPy array on the CPU, and a tensor on any other `device`. After a call of
    `gradient`, `draw` is the model that it evaluated.
    """

    priors: ClassVar[dict[str, float]] = SHARED  #: a subclass may add unknowns at the end

    def __init__(
        self, log: Log, graph: Graph, rank: int, without: Collection[str] = (), device: str = "cpu"
    ) -> None:
        self.device, self.xp = device, import_module("numpy" if device == "cpu" else "torch")
        size = max(CPU_BLOCK, int(ROWS_PER_USER * log.n_users)) if device == "cpu" else GPU_BLOCK
        rows = Blocks(log, graph, size, "controls" not in without)
        self.order, self.log_degree, self.timed = rows.order, rows.log_degree, rows.timed
        self.blocks = [Block(*map(self.put, each)) for each in rows.blocks]
        self.planned, self.shear = (self.put(np.float32(a)) for a in (rows.planned, rows.shear))
        alone, trained = rows.dose == 0, log.split == TRAIN
        self.n_trained, self.n_clicked = trained.sum(), log.clicks[trained].sum()
        self.user_basis, self.item_basis = (
            self.put(regression_basis(counts[:, :0] if "exposure" in without else counts))
            for counts in exposure_counts(log, graph, alone)
        )
        probes = self.order[:: np.clip(len(log) // CENTRE_ROWS, 1, CENTRE_STRIDE)]
        self.probes = [self.put(np.uint32(each[probes])) for each in (log.users, log.items)]
        chosen = self.order[alone[self.order] & bool(rank) & ("selection" not in without)]
        self.decoys = [tuple(map(self.put, each)) for each in _mixed(log, chosen, size)]

        left_out = without if trained[~alone].any() else [*without, "neighbors"]
        held = {name for part in left_out for name in PARTS[part]}
        self.prior_scale = self.put(
            np.array([v * (k not in held) for k, v in self.priors.items()], "f4")
        )
        self.rank, width = rank, -(-(rank + 2) // WIDTH) * WIDTH
        self.used = self.put(np.array([k <= rank or k == width - 1 for k in range(width)], "f4"))
        self.nothing = self.put(np.zeros(max(len(each.users) for each in rows.blocks), np.float32))
        sizes = [len(self.priors), len(rows.blocks[0].controls), width]
        sizes += [(width - 1) * bool(self.decoys), len(rows.shear) + self.timed]
        self.shapes: list[tuple[int, ...]] = [(n,) for n in (*sizes, log.n_items * self.timed)]
        self.shapes += [(log.n_users, width), (log.n_items, width - 1)]
        self.cuts = np.cumsum([0, *map(np.prod, self.shapes)]).tolist()
        self._chances: list[Array] = [0.0] * len(self.blocks)
        self._logits = self._chances.copy()
        self._pool = ThreadPoolExecutor(LANES - 1)

    def put(self, array: Any) -> Array:
        if self.xp is np:
            return array
        array = array.astype({"u": np.int32}.get(array.dtype.kind, np.float32))
        return self.xp.from_numpy(array).to(self.device)

    def get(self, array: Array) -> Any:
        return array if self.xp is np else array.cpu().numpy()

    def sigmoid(self, logits: Array) -> Array:
        return 0.5 + 0.5 * self.xp.tanh(0.5 * logits)

    def split(self, position: Array) -> list[Array]:
        """Views: shared, controls, scales, pulls, offsets (and the drifts' scale), drifts, users
        (bias, tastes, loudness) and items (traits, bias)."""
        spans = zip(self.cuts, self.cuts[1:], self.shapes, strict=False)
        return [position[first:last].reshape(shape) for first, last, shape in spans]

    def start(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A position with random tastes, small scales and no spillover, and its stiffness."""
        position = rng.standard_normal(self.cuts[-1], np.float32)
        shared, weights, scales, pulls, offsets, *_ = self.split(position)
        shared[:] = weights[:] = offsets[:] = 0
        scales[:] = pulls[:] = 0.1
        shared[0] = (
            ln((self.n_clicked + 1) / (self.n_trained - self.n_clicked + 1)) / SHARED["base"]
        )
        stiffness = np.ones_like(position)
        stiffness[: self.cuts[5]] += self.n_trained
        return self.put(position), self.put(stiffness)

    def gradient(self, position: Array) -> Array:
        """The log posterior's gradient."""
        xp, n, k = self.xp, len(SHARED), len(self.shear)
        shared, weights, scales, pulls, offsets, drifts, users, items = self.split(position)
        self.shared = shared = shared * self.prior_scale
        scales, padded = scales * self.used, xp.concatenate([xp.ones_like(items[:, :1]), items], 1)
        terms = Terms(
            padded * scales,
            xp.concatenate([shared[:n], shared[:1]]),
            weights,
            # A column that rises with the dose can trade its weight for the lift, and the sampler
            # would crawl along that ridge. So weight = unknown − lift × the dose's slope in it.
            offsets[:k] - shared[1] * self.shear,
            drifts * offsets[k] if self.timed else xp.zeros_like(items[:, 0]),
        )
        gradient = -position  # the standard normal prior
        d_shared, d_weights, d_scales, d_pulls, d_offsets, d_drifts, d_users, d_items = self.split(
            gradient
        )
        d = Terms(*map(xp.zeros_like, terms))
        f, asymmetry = scores(users, *self.probes, terms.y)[0], shared[4]
        root = xp.sqrt(1 + f * f)
        terms.shared[n] = (f + asymmetry * root).mean()
        pulled = xp.zeros_like(padded)
        if len(pulls):
            by_trait = pulls[1:] * self.used[1:-1]
            pulled[:, 1:-1], pulled[:, -1] = items[:, :-1] * by_trait, pulls[0] - ln(DECOYS)
        self._last = users, items, scales, terms
        slopes = [d_users, xp.zeros_like(pulled), xp.zeros_like(shared), *d]
        self._add_slopes(users, terms, pulled, slopes)
        d_pulled, d_own = slopes[1:3]
        d_f = d.shared[n] / len(f) * (1 + asymmetry * f / root)
        pull_scores(users, *self.probes, terms.y, d_f, (d_users, d.y))
        d.shared[4] += d.shared[n] * root.mean()

        d_own[:n] = d.shared[:n]
        d_own[1] -= d.offsets @ self.shear
        d_shared += self.prior_scale * d_own
        d_weights += d.weights
        d_offsets[:k] += d.offsets
        if self.timed:
            d_offsets[k] += d.drifts @ drifts
            d_drifts += d.drifts * offsets[k]
        d_scales += xp.einsum("nk,nk->k", d.y, padded) * self.used
        d_items += (d.y * scales)[:, 1:]
        if len(pulls):
            d_pulls[0] += d_pulled[:, -1].sum()
            d_pulls[1:] += (xp.einsum("nk,nk->k", d_pulled, padded) * self.used)[1:-1]
            d_items[:, :-1] += d_pulled[:, 1:-1] * by_trait
        # The priors pull towards the regression on the counts, whose weights are integrated out.
        explained = self.user_basis.T @ users
        explained[:, -1] = 0
        d_users += self.user_basis @ explained
        d_items += self.item_basis @ (self.item_basis.T @ items)
        return gradient

    def block_slopes(self, x: Array, terms: Terms, rows: Block, into: Any, d_own: Array) -> Array:
        """Add one block's slopes, and return its logits. `d_own` is for a subclass's unknowns."""
        wave = forward(x, self.nothing[: len(rows.users)], terms, rows)
        (error,) = surprise(wave[0], rows.clicks, rows.trained)
        backward(x, error, error, terms, rows, wave, into)
        return wave[0] + 0  # a copy, so that the rest of the wave is freed

    def _add_slopes(self, x: Array, terms: Terms, pulled: Array, totals: list[Array]) -> None:
        lanes = LANES if len(self.blocks) > LANES and self.xp is np else 1

        def run(lane: int) -> list[Array]:
            slopes = d_x, d_pulled, d_own, *d = [*map(np.zeros_like, totals)] if lane else totals
            into = d_x, Terms(*d)
            for k in range(lane, len(self.blocks), lanes):
                self._logits[k] = self.block_slopes(x, terms, self.blocks[k], into, d_own)
            for *pairs, real, judged in self.decoys[lane::lanes]:
                (error,) = surprise(*scores(x, *pairs, pulled), real, judged)
                pull_scores(x, *pairs, pulled, error, (d_x, d_pulled))
            return slopes

        others = self._pool.map(run, range(1, lanes))
        run(0)
        for slopes in others:
            for total, part in zip(totals, slopes, strict=True):
                total += part

    def tally(self) -> None:
        """Add each row's chance of a click, under the last position, to a running total."""
        for k, logits in enumerate(self._logits):
            self._chances[k] += self.sigmoid(logits)

    def tallied(self) -> Floats:
        """Those totals, for the log's rows in their own order."""
        totals = np.empty(len(self.order))
        totals[self.order] = self.get(self.xp.concatenate(self._chances))
        return totals

    @property
    def draw(self) -> Draw:
        users, items, scales, terms = self._last
        draw = Draw(
            self.shared,
            (users * scales).T[: 1 + self.rank],
            self.xp.concatenate([terms.y[:, -1:], items[:, : self.rank]], 1).T,
            self.xp.exp(users[:, -1] * terms.shared[5]),
            terms.shared[-1],
            terms.offsets @ self.planned + terms.drifts,
            self.xp.concatenate(self._logits),
        )
        return Draw(*map(self.get, draw))


def _mixed(log: Log, rows: Array, size: int) -> list[tuple[Array, ...]]:
    """Blocks of (users, items, whether real, all true): the given rows, then their decoys."""
    rng, users, items = np.random.default_rng(0), log.users[rows], log.items[rows]
    users = np.concatenate([users, *(rng.permutation(users) for _ in range(DECOYS))])
    real, judged = np.arange(len(users)) < len(rows), np.ones(len(users), bool)
    pairs = users.astype("u4"), np.tile(items, 1 + DECOYS).astype("u4"), real, judged
    return [tuple(each[k : k + size] for each in pairs) for k in range(0, len(users), size)]
