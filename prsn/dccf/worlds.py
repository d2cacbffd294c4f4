"""SD1 and SD2: confounded worlds whose interventional probabilities are known exactly.

The paper's generator was not published, so this design is ours. In each round a user meets a
hidden context c = (G, H), chooses an item, receives features m ~ N(m_v, 0.3²), and likes it if

    1.5 θ_u · m + δ r_uv + G + H − 1 + N(0, 1) > 0.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr, softmax

from prsn.arrays import Bools, Floats, Ints, row_dots, stream

CONTEXTS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])  # global G, personal H
SHIFTS = CONTEXTS.sum(1) - 1
SPREAD, WEIGHT, N_FEATURES = 0.3, 1.5, 8


class Rounds(NamedTuple):
    """What is logged, for every user and round. The context is not."""

    items: Ints  # (users, rounds)
    mediators: Floats  # (users, rounds, features)
    liked: Bools  # (users, rounds)


class ConfoundedWorld:
    """A world with confounding strength κ and direct effect δ: 0 in SD1, 0.5 in SD2.

    `alignment` is the correlation between an item's two confounder loadings and its last two
    features. At 0, as in SD1 and SD2, features reveal nothing about the confounder.
    """

    def __init__(
        self,
        seed: int,
        *,
        confounding: float = 1,
        direct: float = 0,
        alignment: float = 0,
        shape: tuple[int, int] = (500, 400),
    ) -> None:
        rng, (n_users, n_items) = stream(seed, "confounded world"), shape
        self.shape, self.features = shape, rng.normal(size=(n_items, N_FEATURES))
        own = np.sqrt(1 - alignment**2) * rng.normal(size=(n_items, 2))
        self.pull = confounding * CONTEXTS @ (own + alignment * self.features[:, -2:]).T
        self.appeal = rng.normal(0, 0.5, n_items)
        trait, taste = rng.normal(size=n_users), rng.normal(size=(n_users, N_FEATURES))
        taste[:, 0] = (taste[:, 0] + trait) / np.sqrt(2)
        self.taste = taste / np.sqrt(N_FEATURES)
        self.p_context = expit(trait[:, None] * CONTEXTS[:, 1]) / 2
        self.direct_users = direct / 2 * rng.normal(size=(n_users, 4))
        self.direct_items = rng.normal(size=(n_items, 4))

    def p_item(self, user: int) -> Floats:
        """P(v | u, c): (contexts, items)."""
        return softmax(0.5 * self.features @ self.taste[user] + self.appeal + self.pull, axis=1)

    def p_like(self, user: int, items: Ints | slice, source: Ints | slice) -> Floats:
        """P(y = 1 | u, c, v = items) when m is drawn as for the items `source`: (..., contexts)."""
        taste = WEIGHT * self.taste[user]
        score = self.features[source] @ taste + self.direct_items[items] @ self.direct_users[user]
        return ndtr((score[..., None] + SHIFTS) / np.sqrt(1 + SPREAD**2 * taste @ taste))

    def truth(self, user: int) -> Floats:
        """P(y = 1 | u, do(v)) for every item: contexts keep their own odds, P(c | u)."""
        return self.p_like(user, slice(None), slice(None)) @ self.p_context[user]

    def observational(self, user: int) -> Floats:
        """P(y = 1 | u, v): contexts are weighted by P(c | u, v), which the choice has tilted."""
        joint = self.p_item(user).T * self.p_context[user]
        return row_dots(self.p_like(user, slice(None), slice(None)), joint) / joint.sum(1)

    def front_door(self, user: int) -> Floats:
        """∫ P(m | v) Σ_v' P(v' | u) P(y = 1 | u, v', m) dm, as an endless log would give it."""
        joint, items = self.p_item(user).T * self.p_context[user], np.arange(self.shape[1])
        p_other = joint.sum(1)
        given_other = (self.p_like(user, items, items[:, None]) * joint).sum(-1) / p_other
        return given_other @ p_other

    def log(self, rounds: int, rng: np.random.Generator) -> Rounds:
        """Let every user choose and judge one item in each round."""
        weather, logged = rng.integers(2, size=rounds), []
        for user, p_context in enumerate(self.p_context):
            context = 2 * weather + (rng.random(rounds) < 2 * p_context[1])
            choices = [rng.choice(len(p), rounds, p=p) for p in self.p_item(user)]
            items = np.choose(context, choices)
            mediators = self.features[items] + rng.normal(0, SPREAD, (rounds, N_FEATURES))
            score = WEIGHT * mediators @ self.taste[user] + SHIFTS[context]
            score += self.direct_items[items] @ self.direct_users[user]
            logged.append((items, mediators, score + rng.normal(size=rounds) > 0))
        return Rounds(*map(np.stack, zip(*logged, strict=True)))
