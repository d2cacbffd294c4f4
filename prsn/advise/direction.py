"""Spillover in a log without times, from the direction of one-way ties.

A shared taste or a shared cause treats the two ends of a tie alike, and influence does not. So set
a user's exposed neighbours against their exposed followers:

::

    z(u, i) = Σ_{v in N(u)} (o_vi − p_vi) − Σ_{v who follow u} (o_vi − p_vi)

Here o_vi is 1 if v was shown i, and p_vi is its chance given how many items v was shown and how
many users were shown i. Each tie is counted once from each end, so what is symmetric cancels on any
graph. A second z weighs each term by v's liking for i, for dislikes may be passed on too.
"""

import numpy as np

from prsn.advise.finding import (
    BACKWARDS,
    GROSS_Z,
    LIKING,
    MEAN,
    Finding,
    Statistic,
    tests,
    unexplained,
)
from prsn.advise.sample import Friends, Sample
from prsn.arrays import Floats

MUTUAL = (
    "The log has no times and its ties are mutual. A taste or an event that friends share then "
    "leaves the same trace as influence."
)
SYMMETRIC = (
    "Exposed followers, who should have no influence, predict a user's clicks as well. Friends "
    "share tastes or events, the platform reacts to clicks, or the edges are the wrong way round."
)
CHOSEN = (
    "Friends are shown the same items, and users with an exposed neighbour click less. They may "
    "have been shown the item for that neighbour's sake, and the others for their own taste."
)


def by_direction(sample: Sample) -> Finding:
    if not sample.directed:
        return Finding("direction", [], obstacle=MUTUAL)
    forward, expected = _surprises(sample, "neighbor")
    backward, _ = _surprises(sample, "follower")
    fit = sample.regression([expected])
    dose = fit.net(sample.dose)
    ahead = {name: fit.net(z) for name, z in forward.items()}
    behind = {name: fit.net(z) for name, z in backward.items()}
    net = {name: ahead[name] - behind[name] for name in ahead}
    slopes, nets = (
        {name: fit.slope(z, dose if name == MEAN else None) for name, z in each.items()}
        for each in (ahead, net)
    )
    followers = fit.slope(fit.net(_surprises(sample, "only follower")[0][MEAN])).z
    reversal = min(fit.slope(behind[LIKING]).z, -nets[LIKING].z)
    patterns = alike, echoes, backwards = [
        Statistic("friends see the same items", sample.mean(forward[MEAN], expected).z),
        Statistic("exposed followers predict clicks", abs(followers)),
        Statistic("followers pass on their liking", reversal, GROSS_Z),
    ]
    if backwards.found:
        return Finding("direction", patterns, obstacle=BACKWARDS)
    found = tests(slopes, nets, negative=not alike.found)
    obstacle = ""
    if any(test.found for test in tests(slopes)):
        obstacle = CHOSEN if alike.found and slopes[MEAN].value < 0 else SYMMETRIC
    elif echoes.found:
        obstacle = SYMMETRIC
    doubt = slopes[MEAN] if alike.found or echoes.found else None
    left = unexplained(sample.dose, dose, net[MEAN])
    return Finding("direction", patterns, found, nets[MEAN], doubt, obstacle, left)


def _surprises(sample: Sample, side: str) -> tuple[dict[str, Floats], Floats]:
    """Σ (o − p) over one side's friends, plain and weighed by liking, and Σ p."""
    log, liking = sample.log, sample.tastes.liking

    def chosen(neighbor: np.ndarray, follower: np.ndarray) -> np.ndarray:
        return {"neighbor": neighbor, "follower": follower, "only follower": ~neighbor}[side]

    def terms(tie: Friends) -> dict[str, np.ndarray]:
        on = chosen(tie.neighbor, tie.follower)
        return {MEAN: on, LIKING: on * liking[tie.sources]}

    shown = log.matrix()
    activity, reach = shown.sum(axis=1), (shown.sum(axis=0) / shown.sum())[log.items]
    weights = chosen(sample.follows, sample.followed) * activity[sample.friends.neighbors]
    ties = sample.friends.matrix(weights)
    expected = {
        MEAN: ties.sum(axis=1)[log.users] * reach,
        LIKING: sample.tastes.summed(ties) * reach,
    }
    return {name: seen - expected[name] for name, seen in sample.sum(terms).items()}, expected[MEAN]
