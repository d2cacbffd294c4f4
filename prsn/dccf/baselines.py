"""The rankers that DCCF is compared with. Each docstring says what is our own adaptation."""

from typing import Self

import numpy as np
import torch
from scipy.cluster.vq import kmeans, vq
from scipy.sparse import csr_array
from scipy.special import digamma, rel_entr
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, linear, normalize, pad, softplus

from prsn.arrays import Floats, Ints, row_dots
from prsn.dccf.metrics import Scorer
from prsn.dccf.ranker import Ranker, lookup
from prsn.dccf.task import RankingTask, Shape, as_matrix, positions


class Popularity(Ranker):
    """A control that the paper lacks: s = c_v, the same list for everyone."""

    def user_side(self, users: Tensor) -> Tensor:
        return torch.ones(len(users), 1, device=self.device)

    def item_side(self, items: Tensor) -> Tensor:
        return self.constant(self.task.counts)[items, None]

    def fit(self, *, progress: bool = False) -> Self:
        return self.eval()


class MF(Ranker):
    """Matrix factorisation: s = x_u · z_v."""

    def build(self) -> None:
        self.users = self.weights(self.n_users, self.settings.width)
        self.items = self.weights(self.n_items, self.settings.width)

    def user_side(self, users: Tensor) -> Tensor:
        return lookup(self.users, users)

    def item_side(self, items: Tensor) -> Tensor:
        return lookup(self.items, items)


class BiasedMF(MF):
    """g(u, v) = x_u · z_v + b_u + b_v + b_0, which is also the Bias exposure model."""

    def build(self) -> None:
        super().build()
        self.user_bias, self.item_bias = (self.weights(n, 1) for n in self.task.shape)
        self.offset = nn.Parameter(self.constant(0.1))

    def user_side(self, users: Tensor) -> Tensor:
        bias = pad(lookup(self.user_bias, users) + self.offset, (0, 1), value=1)
        return torch.cat([super().user_side(users), bias], -1)

    def item_side(self, items: Tensor) -> Tensor:
        bias = pad(lookup(self.item_bias, items), (1, 0), value=1)
        return torch.cat([super().item_side(items), bias], -1)


def propensities(task: RankingTask) -> Floats:
    """max(π_v, 0.1), where π_v = √(c_v / max c)."""
    return np.maximum(np.sqrt(task.counts / task.counts.max()), 0.1)


class ScoreIPW(BiasedMF):
    """IPW-MF as the authors released it, s = g / π_v; also the Unbias exposure model."""

    def build(self) -> None:
        super().build()
        self.propensity = self.constant(propensities(self.task))

    def item_side(self, items: Tensor) -> Tensor:
        return super().item_side(items) / self.propensity[items, None]


class LossIPW(BiasedMF):
    """Inverse propensity weighting proper, adapted to BPR: each term is weighted by 1 / π_i."""

    def build(self) -> None:
        super().build()
        self.propensity = self.constant(propensities(self.task))

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        return super().loss(users, items) / self.propensity[items[:, 0]]


class DMF(MF):
    """Deep MF as the authors released it: 10 · cosine of two towers over id embeddings.

    Adapted: the layers start at He's scale with no bias, since at 0.01 the bias drowns the
    embedding, and there is no dropout, under which the cosine learns popularity alone.
    """

    def build(self) -> None:
        super().build()
        width = self.settings.width
        self.layers = self.weights(2, 2, width, width, scale=(2 / width) ** 0.5)
        self.biases = self.weights(2, 2, width, scale=0)

    def user_side(self, users: Tensor) -> Tensor:
        return 10 * self.tower(super().user_side(users), 0)

    def item_side(self, items: Tensor) -> Tensor:
        return self.tower(super().item_side(items), 1)

    def tower(self, hidden: Tensor, side: int) -> Tensor:
        for layer, bias in zip(self.layers[side], self.biases[side], strict=True):
            hidden = linear(hidden, layer, bias).relu()
        return normalize(hidden, dim=-1)


class DCF(BiasedMF):
    """s = g + γ_u â_uv. The substitute confounder â is a Poisson factorisation; priors are ours."""

    def build(self) -> None:
        super().build()
        factors = poisson_factors(self.task.clicked, self.task.shape, self.rng)
        self.user_factors, self.item_factors = map(self.constant, factors)
        self.trust = self.weights(self.n_users, 1)

    def user_side(self, users: Tensor) -> Tensor:
        substitute = lookup(self.trust, users) * self.user_factors[users]
        return torch.cat([super().user_side(users), substitute], -1)

    def item_side(self, items: Tensor) -> Tensor:
        return torch.cat([super().item_side(items), self.item_factors[items]], -1)


def poisson_factors(pairs: Ints, shape: Shape, rng: np.random.Generator) -> list[Floats]:
    """Mean-field E θ and E β for A_uv ~ Poisson(θ_u · β_v), with rank 20 and Gamma(0.3, 0.3)."""
    users, items = pairs.T
    shapes = [0.3 + rng.uniform(size=(n, 20)) for n in shape]
    rates = [np.ones(20), np.ones(20)]
    for _ in range(50):
        theta, beta = (np.exp(digamma(a)) / b for a, b in zip(shapes, rates, strict=True))
        shares = csr_array((1 / row_dots(theta[users], beta[items]), (users, items)), shape=shape)
        shapes = [0.3 + theta * (shares @ beta), 0.3 + beta * (shares.T @ theta)]
        rates[0] = 0.3 + shapes[1].sum(0) / rates[1]
        rates[1] = 0.3 + shapes[0].sum(0) / rates[0]
    return [a / b for a, b in zip(shapes, rates, strict=True)]


class FM(BiasedMF):
    """A factorisation machine over the user, the item and the item's groups."""

    def build(self) -> None:
        super().build()
        self.member = self.constant(memberships(self.task))
        self.groups = self.weights(self.member.shape[1], self.settings.width)
        self.group_bias = self.weights(self.member.shape[1], 1)

    def item_side(self, items: Tensor) -> Tensor:
        own, member = lookup(self.items, items), self.member[items]
        total = own + member @ self.groups
        squares = own**2 + member**2 @ self.groups**2
        bias = lookup(self.item_bias, items) + member @ self.group_bias
        bias = bias + (total**2 - squares).sum(-1, keepdim=True) / 2
        return torch.cat([total, pad(bias, (1, 0), value=1)], -1)


class DecRS(FM):
    """An FM with one more field, M_u, blended with a plain FM by how far u's taste drifts.

    Adapted: BPR trains both machines together, and `memberships` chooses the groups.
    """

    def build(self) -> None:
        super().build()
        self.plain = FM(self.task, self.settings, self.seed, str(self.device))
        self.share = self.member[self.index(self.pairs[:, 1])].mean(0)[:, None]
        self.confounders = self.weights(*self.groups.shape)
        self.blend = self.constant(drift(self.task, self.member.cpu().numpy()))[:, None]

    def user_side(self, users: Tensor) -> Tensor:
        own, groups = lookup(self.users, users), self.share * self.confounders
        field = ((own + groups.sum(0)) ** 2 - own**2 - (groups**2).sum(0)) / 2
        extra = torch.cat([field, (own * field).sum(-1, keepdim=True)], -1)
        return super().user_side(users) + pad(extra, (0, 1))

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        return super().loss(users, items) + self.plain.loss(users, items)

    def scorer(self) -> Scorer:
        adjusted, plain = super().scorer(), self.plain.scorer()
        return lambda users: torch.lerp(
            plain(users).sigmoid(), adjusted(users).sigmoid(), self.blend[self.index(users)]
        )


def memberships(task: RankingTask) -> Floats:
    """The task's item groups, or else up to ten k-means clusters of the item features."""
    if task.groups is not None:
        return task.groups
    features, rng = task.features.astype(float), np.random.default_rng(0)
    centres, _ = kmeans(features, features[rng.permutation(len(features))[:10]])
    return np.eye(len(centres))[vq(features, centres)[0]]


def drift(task: RankingTask, member: Floats) -> Floats:
    """ρ_u: symmetric KL between the halves of u's history, scaled to [0, 1], to the power 0.2."""
    if not task.in_time_order:
        return np.ones(task.shape[0])
    users = task.liked[:, 0]
    sizes = np.bincount(users, minlength=task.shape[0])
    early = positions(users, np.arange(len(users))) < sizes[users] // 2
    halves = [as_matrix(task.liked[half], task.shape) @ member for half in (early, ~early)]
    p, q = (half / np.maximum(half.sum(1, keepdims=True), 1) for half in halves)
    kl = (rel_entr(p, 0.99 * q + 0.01 * p) + rel_entr(q, 0.99 * p + 0.01 * q)).sum(1) * (sizes > 1)
    return ((kl - kl.min()) / (np.ptp(kl) or 1)) ** 0.2


class HCR(MF):
    """Our adaptation of HCR, whose mediator is the click: s = σ(a) h_1, with a an MF click logit.

    Clicks train a by BPR. Among them, cross-entropy trains P(like) = h_1 h_2, where
    h_1 = σ(p_u · MLP(q_v, m_v)) and h_2 = σ(a second MF), which adjustment turns into a constant.
    """

    def build(self) -> None:
        super().build()
        self.pairs, width = self.task.clicked, self.settings.width
        self.liked = self.index(self.task.liked @ np.array([self.n_items, 1])).sort().values
        self.features = self.constant(self.task.features)
        self.taste = self.weights(self.n_users, width)
        self.first = self.weights(width, width + self.features.shape[1])
        self.second, self.biases = self.weights(width, width), self.weights(2, width)
        self.nuisance = BiasedMF(self.task, self.settings, self.seed + 1, str(self.device))

    def content(self, items: Tensor) -> Tensor:
        inputs = torch.cat([self.item_side(items), self.features[items]], -1)
        hidden = self.activate(linear(inputs, self.first, self.biases[0]))
        return linear(hidden, self.second, self.biases[1])

    def loss(self, users: Tensor, items: Tensor) -> Tensor:
        keys = users * self.n_items + items[:, 0]
        first, last = (torch.searchsorted(self.liked, keys, side=s) for s in ("left", "right"))
        h_1 = (lookup(self.taste, users) * self.content(items[:, 0])).sum(-1).sigmoid()
        h_2 = self.nuisance(users, items[:, :1])[:, 0].sigmoid()
        like = binary_cross_entropy(h_1 * h_2, (last - first).float(), reduction="none")
        return super().loss(users, items) + like

    @torch.no_grad()
    def scorer(self) -> Scorer:
        click, content, taste = super().scorer(), self.content(self.all_items), self.taste.detach()
        # The logarithm of s ranks alike, and does not round to 1.
        return lambda users: (
            -softplus(-click(users)) - softplus(-taste[self.index(users)] @ content.T)
        )
