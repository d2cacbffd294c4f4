"""The randomised experiment that would settle a question, and the power of any trial."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from prsn.advise.finding import LEVEL
from prsn.advise.inputs import Records
from prsn.arrays import Bools, stream
from prsn.network.log import TRAIN

WANTED_POWER = 0.8
SOUGHT = 0.01, 0.05  # the least and the greatest effect that an experiment is sized for


class Power(NamedTuple):
    """How likely a trial is to detect an effect, and how large it must be to reach 80%."""

    effect: float  #: the effect that is sought
    power: float  #: the chance of detecting it
    size: int  #: the users in the trial
    needed: int  #: the users for a power of 80%, each counted once for every item

    def __str__(self) -> str:
        return f"Power {self.power:.0%} with {self.size:,} users; 80% takes {self.needed:,}."


def power(effect: float, error: float, size: int, critical: float) -> Power:
    """For an estimate that must exceed `critical` errors, when the error falls as 1 / √size."""
    needed = size * ((critical + ndtri(WANTED_POWER)) * error / effect) ** 2
    return Power(effect, float(ndtr(effect / error - critical)), size, int(np.ceil(needed)))


def design_experiment(
    records: Records, item: str, free: Bools, hiding: float, seed: int
) -> tuple[pd.DataFrame, Power | None]:
    """Toss a fair coin for each `free` user, or for as many as a power of 80% takes.

    Only those who are shown the item are counted on for an outcome. With click rate r, a tie from
    such a user to another in the trial then adds 1 / (4 r (1 − r)) to the precision.
    """
    log, graph, rng = records.log, records.graph, stream(seed, "experiment")
    effect, critical = float(np.clip(hiding, *SOUGHT)), float(-ndtri(LEVEL / 2))
    seen = (log.split == TRAIN) & (True if log.shown is None else log.shown)
    rate = (log.clicks[seen].sum() + 1) / (seen.sum() + 2)
    variance = 4 * rate * (1 - rate)
    enough = int(np.ceil(variance * ((critical + ndtri(WANTED_POWER)) / effect) ** 2))

    shown, turn = rng.random(graph.n_users) < 0.5, rng.permutation(graph.n_users)
    u, v = graph.users, graph.neighbors
    ties = np.flatnonzero(free[u] & free[v] & shown[u])
    joins = np.maximum(turn[u[ties]], turn[v[ties]])
    last = np.sort(joins)[enough - 1] if len(ties) >= enough else graph.n_users
    tied = np.bincount(np.r_[u, v], np.tile(free[u] & free[v], 2), graph.n_users) > 0
    users = np.flatnonzero(tied & (turn <= last) & bool(len(ties)))
    rows = {"user": records.users.names[users], "item": item, "shown": shown[users].astype(int)}
    table = pd.DataFrame(rows | {"propensity": 0.5, "clicked": ""})
    if not len(ties):
        return table, None
    return table, power(effect, np.sqrt(variance / np.sum(joins <= last)), len(users), critical)
