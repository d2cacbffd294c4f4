"""DCCF: a preference network, averaged over sampled items and feature draws by the front door.

    f(u, v', m) = p_u · MLP(W_q q_v' + W_m m + b)
    s(u, v) = Σ_k w_k · mean_j f(u, v_k, m_v + τ ε_kj),  w = softmax of E(u, v_k) over k

Shapes: b users, c items each, n + 1 slots, d draws, width D.
"""

from functools import cached_property, reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from prsn.arrays import Ints, blocks
from prsn.dccf.exposure import Exposure
from prsn.dccf.metrics import Scorer
from prsn.dccf.ranker import Ranker, Settings, lookup
from prsn.dccf.task import RankingTask


class FeaturesOnly(Ranker):
    """A control that the paper lacks: s = p_u · MLP(W_m m_v + b), blind to the item's id."""

    def build(self) -> None:
        width, layers = self.settings.width, self.settings.layers
        self.features = self.constant(self.task.features)
        self.users = self.weights(self.n_users, width)
        self.w_m = self.weights(width, self.features.shape[1])
        self.deeper = self.weights(layers - 1, width, width)
        self.biases = self.weights(layers, width)

    def user_side(self, users: Tensor) -> Tensor:
        return lookup(self.users, users)

    def item_side(self, items: Tensor) -> Tensor:
        return self.network(self.from_features(items))

    def from_features(self, items: Tensor) -> Tensor:
        """W_m m_v + b."""
        if items.numel() > self.n_items:
            return lookup(linear(self.features, self.w_m, self.biases[0]), items)
        return linear(lookup(self.features, items), self.w_m, self.biases[0])

    def network(self, first: Tensor) -> Tensor:
        """h_L, from the input of the first ReLU."""
        hidden = self.activate(first)
        for layer in range(1, self.settings.layers):
            hidden = self.activate(linear(hidden, self.deeper[layer - 1], self.biases[layer]))
        return hidden


class ND(FeaturesOnly):
    """The ablation with no deconfounding: s = f(u, v, m_v)."""

    def build(self) -> None:
        super().build()
        width = self.settings.width
        self.items, self.w_q = self.weights(self.n_items, width), self.weights(width, width)

    def from_ids(self, items: Tensor) -> Tensor:
        """W_q q_v', on the catalogue or on the batch, whichever is smaller."""
        if items.numel() > self.n_items:
            return lookup(linear(self.items, self.w_q), items)
        return linear(lookup(self.items, items), self.w_q)

    def item_side(self, items: Tensor) -> Tensor:
        return self.network(self.from_ids(items) + self.from_features(items))


class Exposed(ND):
    """ND's network beside a frozen exposure model."""

    def __init__(
        self,
        task: RankingTask,
        settings: Settings,
        seed: int,
        device: str = "cpu",
        *,
        exposure: Exposure,
    ) -> None:
        self.exposure = exposure
        super().__init__(task, settings, seed, device)

    def tensors(self) -> dict[str, Tensor]:
        frozen = {"exposure.users": self.exposure.users, "exposure.items": self.exposure.items}
        return super().tensors() | frozen


class NS(Exposed):
    """The ablation with no sampling: s = E(u, v) f(u, v, m_v)."""

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.exposure(users, items) * super().forward(users, items)

    def scorer(self) -> Scorer:
        preference = super().scorer()
        return lambda users: self.exposure.of_all_items(self.index(users)).T * preference(users)


class FastDCCF(Exposed):
    """The fast form. Each user's scores have the distribution that `NaiveDCCF` gives them.

    The users of a batch share their noise, each with random signs (Flipout, Wen et al., 2018).
    Noise is symmetric, so no user can tell, and the signs keep their errors from adding up.
    """

    @cached_property
    def log_totals(self) -> Tensor:
        """ln Σ_v exp E(u, v), over the whole catalogue: (users,)."""
        users = self.index(np.arange(self.n_users))
        parts = blocks(*self.task.shape)
        return torch.cat([self.exposure.of_all_items(users[part]).logsumexp(0) for part in parts])

    def slots(self, items: Tensor) -> Tensor:
        """v_0 = v, then n uniform items: (...) -> (..., n + 1)."""
        shape = (*items.shape, self.settings.samples + 1)
        slots = torch.randint(self.n_items, shape, generator=self.generator, device=self.device)
        if self.settings.include_target:
            slots[..., 0] = items
        return slots

    def slot_weights(self, users: Tensor, slots: Tensor) -> Tensor:
        """w_k: (b,), (b, c, n + 1) -> (b, c, n + 1)."""
        scores = self.exposure(users, slots.flatten(1)).view(slots.shape)
        return self.normalised(scores, users[:, None, None], -1)

    def normalised(self, scores: Tensor, users: Tensor, slot_axis: int) -> Tensor:
        """Exposure scores as probabilities, within the sample or within the catalogue."""
        if self.settings.catalogue_weights:
            return (scores - self.log_totals[users]).exp()
        return scores.softmax(slot_axis)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def noise_shape(self, slots: Tensor) -> tuple[int, ...]:
        """(b, c, n + 1), or with one slot when the slots share their draws."""
        return (*slots.shape[:-1], 1) if self.settings.shared_draws else slots.shape

    def noise_map(self) -> Tensor:
        """A = W_m Q, with at most D columns, so that A ξ is distributed as W_m ε.

        Q = W_mᵀ L⁻ᵀ, for the Cholesky factor L of W_m W_mᵀ, is an orthonormal basis of W_m's
        rows. It needs no gradient: the rest of ε would only add noise to that of W_m.
        """
        width, n_features = self.w_m.shape
        if n_features <= width:
            return self.w_m
        gram = self.w_m @ self.w_m.detach().T
        jitter = torch.diag(1e-4 * gram.detach().diagonal() + 1e-8)  # it can be nearly singular
        factor = torch.linalg.cholesky_ex(gram.detach() + jitter).L
        return torch.linalg.solve_triangular(factor.T, gram, upper=True, left=False)

    def hidden(self, items: Tensor, slots: Tensor) -> Tensor:
        """h_L of each slot, summed over the draws: (b, c), (b, c, n + 1) -> (b, c, n + 1, D)."""
        mean = self.from_ids(slots) + self.from_features(items)[..., None, :]
        spread = self.settings.noise * self.noise_map()

        def draw() -> Tensor:  # one at a time, so that the arrays stay in the cache
            shape = self.noise_shape(slots)
            noise = linear(self.normal(*shape[1:], spread.shape[1]), spread)  # for all b users
            return self.network(torch.addcmul(mean, self.normal(*shape, 1).sign(), noise))

        return reduce(torch.add, (draw() for _ in range(self.settings.draws)))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        slots = self.slots(items)
        w = self.slot_weights(users, slots) / self.settings.draws
        average = (w[:, :, None] @ self.hidden(items, slots)).squeeze(2)
        return (self.user_side(users)[:, None] * average).sum(-1)

    @torch.no_grad()
    def scorer(self) -> Scorer:
        """Draw each item's slots and noise once, and let all users share them.

        The items of one user's list still have independent draws, so every list keeps its
        distribution. The draws follow the seed, so scoring twice gives the same lists.
        """
        state, settings = self.generator.get_state(), self.settings
        self.generator.manual_seed(self.seed + 1)
        slots = self.slots(self.all_items)
        parts = blocks(self.n_items, slots.shape[1] * settings.draws * settings.width)
        hidden = torch.cat([self.hidden(self.all_items[None, p], slots[None, p])[0] for p in parts])
        self.generator.set_state(state)

        @torch.no_grad()
        def score(positions: Ints) -> Tensor:
            users, scores = self.index(positions), []
            exposure = self.exposure.of_all_items(users)
            taste = self.user_side(users).T / settings.draws
            for part in blocks(self.n_items, 8 * slots.shape[1] * len(users)):  # fits the cache
                w = self.normalised(lookup(exposure, slots[part]), users, 1)
                scores.append((w * (hidden[part] @ taste)).sum(1))
            return torch.cat(scores).T

        return score
