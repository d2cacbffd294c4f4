"""Bayes, our estimator: average over every model that could have produced the log."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit
from threadpoolctl import threadpool_limits

from prsn.arrays import Floats, Ints, stream
from prsn.errors import InputError, require_known
from prsn.estimators.posterior import PARTS, Posterior
from prsn.estimators.sampler import langevin
from prsn.io.saving import load_arrays, save_arrays
from prsn.network.graph import Graph
from prsn.network.log import TRAIN, Log
from prsn.training.devices import device_name

DRAWS = 20, 60  # the fewest and the most that are kept
USER_DRAWS = 12_000_000  # between those, draws × users
BURN_IN = 0.4  # the share of the sweeps that is spent forgetting the start


class Bayes:
    """Posterior draws of the model in `prsn.estimators.posterior`. It has nothing to tune.

    Args:
        sweeps: The length of the chain. More take longer, and leave less Monte Carlo error.
        rank: The most tastes that a user can have.
        without: Parts to leave out: neighbors, voices, bend, exposure, selection or controls.
    """

    posterior: ClassVar[type[Posterior]] = Posterior
    kind: ClassVar[str] = "Bayes"  #: its name in model files

    def __init__(self, sweeps: int = 200, rank: int = 6, without: Collection[str] = ()) -> None:
        if sweeps < 10 or rank < 0:
            raise InputError(f"Bayes needs sweeps ≥ 10 and rank ≥ 0, not {sweeps} and {rank}.")
        for part in without:
            require_known("part of the model", part, PARTS)
        self.sweeps, self.rank, self.without = sweeps, rank, sorted(without)

    # The sampler has threads of its own, which those of BLAS would stall.
    @threadpool_limits.wrap(limits=1, user_api="blas")
    def fit(self, log: Log, graph: Graph, *, seed: int = 0, device: str = "cpu") -> Self:
        """Learn from who was shown what, and from the clicks of the training rows alone.

        `log`, `graph`, `seed` and `device` are as for `Estimator.fit`. A GPU adds numbers in no
        fixed order, so its draws differ from one fit to the next.
        """
        if not (log.split == TRAIN).any():
            raise InputError("The log has no training rows.")
        rng = stream(seed, "sampler")
        posterior = self.posterior(log, graph, self.rank, self.without, device_name(device))
        chain = langevin(posterior.gradient, *posterior.start(rng), rng)
        burn_in = int(BURN_IN * self.sweeps)
        n_kept = self.sweeps - burn_in
        n_draws = np.clip(USER_DRAWS // log.n_users, *DRAWS)
        slots = np.linspace(0, n_kept - 1, min(n_draws, n_kept)).round().tolist()
        fitted: dict[str, np.ndarray] = {
            "shared": np.empty((len(posterior.priors), len(slots)), np.float32),
            "users": np.empty((log.n_users, 1 + self.rank, len(slots)), np.float32),
            "items": np.empty((log.n_items, 1 + self.rank, len(slots)), np.float32),
            "voices": np.empty((log.n_users, len(slots)), np.float32),
            "centre": np.empty(len(slots), np.float32),
        }
        if len(posterior.shear):
            fitted["now"] = np.empty((log.n_items, len(slots)), np.float32)
        spillover = np.empty((n_kept, 2))
        for sweep, position in enumerate(islice(chain, burn_in, self.sweeps)):
            spillover[sweep] = (position[1:3] * (posterior.prior_scale[1:3] > 0)).tolist()
            posterior.tally()
            if sweep in slots:
                draw = posterior.draw
                for name, draws in fitted.items():
                    draws[..., slots.index(sweep)] = getattr(draw, name).T
        probabilities = posterior.tallied() / n_kept
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("The sampler diverged.")
        self.fitted: dict[str, np.ndarray] = fitted | {
            "probabilities": probabilities.clip(1e-6, 1 - 1e-6),
            "belief": np.array([belief(spillover)]),
            "log_degree": posterior.log_degree[graph.users],
            "neighbors": graph.neighbors,
        }
        self.fitted["confidence"] = np.array([confidence(self._rehearse(graph, rng))])
        return self

    @property
    def shared(self) -> dict[str, Floats]:
        """The draws of each unknown in `SHARED`, such as lift and strength, shape (draws,)."""
        return dict(zip(self.posterior.priors, self.fitted["shared"], strict=True))

    @property
    def belief(self) -> float:
        """The posterior chance that there is any spillover. Every effect is multiplied by it."""
        return float(self.fitted["belief"][0])

    @property
    def probabilities(self) -> Floats:
        """The posterior chance of a click for every row of the fitted log, held-out rows too."""
        return self.fitted["probabilities"]

    def own_draws(self, users: Ints, item: int) -> Floats:
        """Draws of `own` for the `users` and the `item`, shape (draws, len(users)).

        They are in the order in which they were made. If the log had times, they hold for its end.
        """
        now = self.fitted["now"][item] if "now" in self.fitted else 0
        return (self.shared["base"] + now + self._taste(users, item)).T

    def effect_draws(self, edges: Ints, item: int) -> Floats:
        """Draws of `effect` for the `edges` and the `item`, in the order of `own_draws`."""
        shared, neighbors = self.shared, self.fitted["neighbors"][edges]
        neighbors, which = np.unique(neighbors, return_inverse=True)
        message = shared["lift"] + shared["strength"] * self._taste(neighbors, item)
        tie = np.exp(-np.outer(self.fitted["log_degree"][edges], shared["power"]))
        return (tie * (self.belief * self.fitted["voices"][neighbors] * message)[which]).T

    def own(self, users: Ints, item: int) -> Floats:
        """The mean of `own_draws`, shrunk to allow for their spread (see `confidence`)."""
        return self.fitted["confidence"][0] * self.own_draws(users, item).mean(axis=0)

    def effect(self, edges: Ints, item: int) -> Floats:
        """The mean of `effect_draws`, shrunk by the same factor."""
        return self.fitted["confidence"][0] * self.effect_draws(edges, item).mean(axis=0)

    def save(self, path: Path | str) -> None:
        settings = {key: value for key, value in vars(self).items() if key != "fitted"}
        save_arrays(path, self.kind, self.fitted, settings)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        fitted, settings = load_arrays(path, cls.kind)
        model = cls(**settings)
        model.fitted = fitted
        return model

    def _rehearse(self, graph: Graph, rng: np.random.Generator) -> Floats:
        """Draws of the logit for random users, items and plans, shape (draws, cases)."""
        steerable = np.flatnonzero(graph.degree) if len(graph) else np.arange(graph.n_users)
        cases = []
        for item in rng.integers(len(self.fitted["items"]), size=100):
            users = rng.choice(steerable, 50)
            owner, edges = graph.edges_of(users)
            shown = rng.random(len(edges)) < 0.5
            logits = self.own_draws(users, item)
            np.add.at(logits.T, owner[shown], self.effect_draws(edges[shown], item).T)
            cases.append(logits)
        return np.hstack(cases)

    def _taste(self, users: Ints, item: int) -> Floats:
        """Draws of s(u, item) with the controls at their mean, shape (len(users), draws)."""
        x, y = self.fitted["users"][users], self.fitted["items"][item]
        f = x[:, 0] + y[0] + np.einsum("ukd,kd->ud", x[:, 1:], y[1:])
        return f + self.shared["asymmetry"] * np.sqrt(1 + f * f) - self.fitted["centre"]


def belief(draws: Floats) -> float:
    """The chance that unknowns with a standard normal prior are not all zero, from even odds.

    The odds that they are zero equal posterior density / prior density at zero (the Savage-Dickey
    ratio). The posterior is taken to be the normal with the moments of `draws`, (draws, unknowns).
    """
    mean, covariance = draws.mean(axis=0), np.cov(draws.T) + 1e-12 * np.eye(draws.shape[1])
    distance = mean @ np.linalg.solve(covariance, mean)
    return float(expit((distance + np.linalg.slogdet(covariance)[1]) / 2))


def confidence(draws: Floats) -> float:
    """The factor c in (0, 1] for which σ(c × mean logit) is closest to the mean of σ(logit).

    Averaging logits forgets how much the draws disagree. A planner given such averages believes
    that a target is won, and stops too early. `draws` holds logits, shape (draws, cases).
    """
    logits, probabilities = draws.mean(axis=0, dtype=float), expit(draws).mean(axis=0)

    def cross_entropy(c: float) -> float:
        return float(np.mean(np.logaddexp(0, c * logits) - probabilities * c * logits))

    return float(minimize_scalar(cross_entropy, bounds=(0, 1)).x)
