"""The front-door formula fitted directly, on a log that records outcomes and mediators."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr

from prsn.arrays import Floats
from prsn.dccf.worlds import Rounds


class FrontDoor:
    """The three factors of ∫ P(m | v) Σ_v' P(v' | u) P(y | u, v', m) dm, each from the log.

    P(m | v) is normal, around the item's listed features, with the logged spread. P(v' | u) is
    the user's own history. P(y = 1 | u, v', m) = Φ(θ_u · m + b_u + a_v') is a probit regression
    with unit normal priors; a_v' soaks up what the choice of v' says about the confounder.
    ``item_terms=False`` fixes a at 0, which leaves a plain content model.
    """

    def __init__(self, log: Rounds, features: Floats, *, item_terms: bool = True) -> None:
        self.history, self.features = log.items, features
        self.spread = (log.mediators - features[log.items]).std()
        inputs = np.dstack([log.mediators, np.ones(log.items.shape)])
        signs, n_items, shape = 2.0 * log.liked - 1, len(features), inputs.shape[::2]

        def objective(parameters: Floats) -> tuple[float, Floats]:
            a, weights = parameters[:n_items], parameters[n_items:].reshape(shape)
            z = signs * ((inputs @ weights[..., None])[..., 0] + a[log.items])
            log_p = log_ndtr(z)
            slope = signs * np.exp(-(z**2) / 2 - log_p) / np.sqrt(2 * np.pi)
            by_item = item_terms * np.bincount(log.items.ravel(), slope.ravel(), n_items)
            gradient = np.concatenate([by_item, (slope[:, None] @ inputs).ravel()])
            return parameters @ parameters / 2 - log_p.sum(), parameters - gradient

        start = np.zeros(n_items + shape[0] * shape[1])
        best = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6).x
        self.item_term, self.weights = best[:n_items], best[n_items:].reshape(shape)

    def p_like(self, user: int, item_term: Floats) -> Floats:
        """∫ P(m | v) Φ(θ_u · m + b_u + item_term) dm for every item v, in closed form."""
        taste, bias = self.weights[user, :-1], self.weights[user, -1]
        scale = np.sqrt(1 + self.spread**2 * taste @ taste)
        return ndtr((self.features @ taste + bias + item_term) / scale)

    def naive(self, user: int) -> Floats:
        """P(y = 1 | u, v): each item keeps its own term."""
        return self.p_like(user, self.item_term)

    def adjusted(self, user: int) -> Floats:
        """P(y = 1 | u, do(v)): the term is averaged over the user's history, at 32 quantiles."""
        terms = np.quantile(self.item_term[self.history[user]], (np.arange(32) + 0.5) / 32)
        return self.p_like(user, terms[:, None]).mean(0)
