"""Spillover in an experiment, from the coins alone.

::

    z(u, i) = Σ_{v in N(u)} (o_vi − p_vi) / (p_vi (1 − p_vi) k)

The sum is over the neighbours whose exposure o had a chance p strictly between 0 and 1, and whose
draw was not the user's own. k counts the user's neighbours who shared v's draw. Rows that hear the
same draw are dependent, so errors are clustered by draw.
"""

import numpy as np
from scipy.sparse import csr_array

from prsn.advise.finding import GROSS_Z, LIKING, MEAN, Finding, Statistic, tests, unexplained
from prsn.advise.regression import Regression
from prsn.advise.sample import Sample
from prsn.arrays import Floats, Ints
from prsn.network.log import TRAIN, find_triples

UNBALANCED = (
    "The number of users shown the item does not match the propensities. Rows are missing, the "
    "propensities are wrong, or users who shared a draw lack a `cluster`."
)
INSEPARABLE = (
    "No user has a neighbour whose exposure was drawn apart from their own. Within a cluster, "
    "spillover cannot be told from the effect of seeing the item oneself."
)


def by_coins(sample: Sample, propensity: Floats, cluster: Ints) -> Finding:
    """`cluster` numbers each row's draw. A pair that is logged again keeps its first draw."""
    log = sample.log
    assert log.shown is not None
    first = log.earliest(np.ones(len(log), bool))
    p, surprise, draw = propensity[first], (log.shown - propensity)[first], cluster[first]
    once = first == np.arange(len(log))
    spread = np.sum(np.bincount(draw, once * np.sqrt(p * (1 - p))) ** 2)
    excess = abs(surprise @ once) / np.sqrt(spread or 1)
    patterns = [Statistic("exposures do not match the propensities", float(excess), GROSS_Z)]
    if patterns[0].found:
        return Finding("experiment", patterns, obstacle=UNBALANCED)

    rows, sources = find_triples(log.users, log.items, sample.graph)[:2]
    expected, known = np.bincount(rows, p[sources], len(log)), log.split == TRAIN
    usable = ((p > 0) & (p < 1))[sources] & (draw[sources] != draw[rows]) & known[rows]
    rows, sources = rows[usable], sources[usable]
    if not len(rows):
        return Finding("experiment", patterns, obstacle=INSEPARABLE)

    def by_draw(values: Floats) -> csr_array:
        return csr_array((values[sources], (rows, draw[sources])), (len(log), draw.max() + 1))[
            known
        ]

    share = by_draw(np.ones(len(log))).astype(float)
    share.data = 1 / share.data
    weight = surprise / np.maximum(p * (1 - p), 1e-12)
    parts = {MEAN: by_draw(weight) * share}
    if log.n_items > 1:
        parts[LIKING] = by_draw(weight * sample.tastes.liking) * share
    controls = [column[known] for column in (1.0 * log.shown, p, expected)]
    fit = Regression(1.0 * log.clicks[known], [log.items[known]], controls)
    dose = fit.net(sample.dose[known])
    z = {name: fit.net(part.sum(axis=1)) for name, part in parts.items()}
    slopes = {name: fit.slope(z[name], dose if name == MEAN else None, parts[name]) for name in z}
    left = sample.dose.astype(float)
    left[known] = unexplained(sample.dose[known], dose, z[MEAN])
    return Finding("experiment", patterns, tests(slopes), slopes[MEAN], unexplained=left)
