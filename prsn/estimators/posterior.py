"""The model behind `Bayes`, and the gradient of its log posterior.

::

    f(u,i)     = user bias + item bias + Σ_k scale_k x_uk y_ik
    s(u,i)     = f + asymmetry √(1 + f²) + controls, less its mean over the log
    logit(u,i) = base + s(u,i) + Σ_{v in N(u)} o_v voice_v (lift + strength s(v,i)) / |N(u)|^power
                 + homophily Σ_{friends v} o_v s(v,i) / √(number of friends) + offset

The controls and the homophily term soak up what friends share (see `controls.Circles`).
The offset holds trends in time (see `prsn.estimators.offsets`), and who was shown what is further
evidence about x and y (see `prsn.estimators.selection`).
Every unknown has a normal prior. Those of users and items have variance 1, and a mean that is a
regression on what the exposure log shows about them. A voice is log-normal with a learned spread.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from prsn.arrays import Floats
from prsn.estimators.controls import circles, exposure_counts, regression_basis
from prsn.estimators.kernels import score_gradients, scores, send
from prsn.estimators.offsets import Offsets
from prsn.estimators.selection import Selection
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log

# The unknowns that all users share, with their prior standard deviations. Each has prior mean 0.
SHARED = dict(
    base=5.0, lift=1.0, strength=1.0, power=0.5, asymmetry=0.5, spread=0.5, homophily=0.25
)
CONTROL_SCALE = 0.25
# What can be left out of the model, and the shared unknowns that are then held at zero.
PARTS = {
    "neighbors": ["lift", "strength", "power", "spread"],
    "voices": ["spread"],
    "bend": ["asymmetry"],
    "exposure": [],
    "selection": [],
    "controls": ["homophily"],
}


class Draw(NamedTuple):
    """One setting of every unknown, and the logits that it implies."""

    shared: Floats  #: in the order of `SHARED`
    users: Floats  #: each user's bias and tastes, shape (1 + rank, users)
    items: Floats  #: each item's bias and traits, shape (1 + rank, items)
    voices: Floats  #: shape (users,)
    centre: Floats  #: the mean that is taken from s
    now: Floats  #: each item's offset under a plan, shape (items,)
    logits: Floats  #: for the log's rows in the posterior's `order`


class Posterior:
    """The posterior given a log's training clicks, over one flat vector of standardised unknowns.

    Each call of `gradient` leaves the model that it evaluated in `draw`.
    """

    def __init__(self, log: Log, graph: Graph, rank: int, without: Collection[str] = ()) -> None:
        self.order = np.lexsort((log.users, log.items // 16))  # blocks of items suit the cache
        log = log.take(self.order)
        rows, sources, _ = log.exposed_neighbors(graph)
        self.users, self.items, self.rows, self.sources, self.every_row = (
            each.astype(np.uint32)
            for each in (log.users, log.items, rows, sources, np.arange(len(log)))
        )
        self.clicks, self.trained = np.array([log.clicks, log.split == TRAIN], np.float32)
        log_degree = np.log(np.maximum(graph.degree, 1), dtype=np.float32)
        self.log_degree = log_degree - (log_degree[log.users[rows]].mean() if len(rows) else 0)
        self.row_log_degree = self.log_degree[log.users]

        dose = np.bincount(rows, minlength=len(log))
        self.circles = circles(log, graph)
        self.controls = self.circles.counts * (CONTROL_SCALE * ("controls" not in without))
        self.user_basis, self.item_basis = (
            regression_basis(counts[:, :0] if "exposure" in without else counts)
            for counts in exposure_counts(log, graph, dose == 0)
        )
        left_out = without if self.trained[rows].any() else [*without, "neighbors"]
        held = {name for part in left_out for name in PARTS[part]}
        self.prior_scale = np.array([sd * (k not in held) for k, sd in SHARED.items()], np.float32)
        self.offsets = Offsets(log, dose)
        chosen = (dose == 0) & ("selection" not in without)
        self.selection = Selection(self.users[chosen], self.items[chosen], rank)
        sizes = len(SHARED), len(self.controls), rank + 2, self.selection.size, self.offsets.size
        self.shapes = [(size,) for size in sizes]
        self.shapes += [(rank + 2, log.n_users), (rank + 1, log.n_items)]  # type: ignore[list-item]
        self.cuts = np.cumsum([0, *map(np.prod, self.shapes)]).tolist()

    def split(self, position: Floats) -> list[Floats]:
        """Views: shared, controls, scales, selection, offsets, users (with voice), and items."""
        spans = zip(self.cuts, self.cuts[1:], self.shapes, strict=False)
        return [position[first:last].reshape(shape) for first, last, shape in spans]

    def start(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A position with random tastes, small scales and no spillover, and its stiffness."""
        position = rng.standard_normal(self.cuts[-1], np.float32)
        shared, weights, scales, pulls, offsets, _, _ = self.split(position)
        shared[:], weights[:], offsets[: self.offsets.n_shared] = 0, 0, 0
        scales[:] = pulls[:] = 0.1
        rate = (self.clicks @ self.trained + 1) / (self.trained.sum() + 2)
        shared[0] = np.log(rate / (1 - rate)) / SHARED["base"]
        stiffness = np.ones_like(position)
        stiffness[: self.cuts[4] + self.offsets.n_shared] += self.trained.sum()
        return position, stiffness

    def gradient(self, position: Floats) -> Floats:
        """The log posterior's gradient: the formula forwards, then the chain rule backwards."""
        shared, weights, scales, pulls, offsets, users, items = self.split(position)
        base, lift, strength, power, asymmetry, spread, homophily = shared = (
            shared * self.prior_scale
        )
        x, y, voices = users[:-1] * scales[1:, None], items.copy(), np.exp(spread * users[-1])
        y[0] *= scales[0]
        f = scores(x, y, self.users, self.items)
        root = np.sqrt(1 + f * f)
        s = f + asymmetry * root + weights @ self.controls
        centre = s.mean()
        s -= centre
        voice, tie = voices.take(self.users), np.exp(-power * self.row_log_degree)
        said = voice * (lift + strength * s)  # an exposed neighbour is itself a row of the log
        heard = tie * send(said, self.sources, self.rows, len(s))
        mine, theirs, share, _ = self.circles
        circle = share * send(s, theirs, mine, len(s))
        logits = base + s + heard + homophily * circle
        offsets = offsets - lift * self.offsets.shear
        if len(offsets):
            logits += self.offsets.rows(offsets)
        self.draw = Draw(shared, x, y, voices, centre, self.offsets.now(offsets), logits)

        error = (self.clicks - 0.5 - 0.5 * np.tanh(0.5 * logits)) * self.trained  # y − σ(logit)
        d_said = send(error * tie, self.rows, self.sources, len(s))
        d_voice = send(d_said * said, self.every_row, self.users, len(voices))
        d_message = d_said * voice
        d_s = error + strength * d_message
        d_s += homophily * send(error * share, mine, theirs, len(s))
        d_s -= d_s.mean()
        d_x, d_y = score_gradients(x, y, self.users, self.items, d_s * (1 + asymmetry * f / root))

        gradient = -position  # the standard normal prior
        d_shared, d_weights, d_scales, d_pulls, d_offsets, d_users, d_items = self.split(gradient)
        d_power, d_spread = -(error * heard) @ self.row_log_degree, d_voice @ users[-1]
        pull = self.offsets.gradient(offsets, error)
        d_lift = d_message.sum() - pull @ self.offsets.shear
        slopes = error.sum(), d_lift, d_message @ s, d_power, d_s @ root, d_spread
        d_shared += self.prior_scale * (*slopes, error @ circle)
        d_weights += self.controls @ d_s
        d_offsets += pull
        d_scales += [d_y[0] @ items[0], *np.einsum("kn,kn->k", d_x, users[:-1])]
        d_y[0] *= scales[0]
        # The priors pull towards the regression on the counts, whose weights are integrated out.
        d_users[:-1] += d_x * scales[1:, None] + users[:-1] @ self.user_basis @ self.user_basis.T
        d_users[-1] += spread * d_voice
        d_items += d_y + items @ self.item_basis @ self.item_basis.T
        if len(pulls):
            terms = self.selection.gradient(pulls, users[:-1], items)
            for total, term in zip((d_pulls, d_users[:-1], d_items), terms, strict=True):
                total += term
        return gradient
