"""Spillover in a timed log, from whether a neighbour saw the item before the user or after.

Take as given who was ever shown an item. If the order in which they saw it is luck, then

::

    z(u, i, t) = Σ_{v in N(u) ever shown i} ( 1[v was shown i before t] − F_i(t) )

has mean zero whatever the trends and tastes, where F_i(t) is the share of the item's other users
who were shown it before t. Only influence can then tie z to clicks. Where the order is visibly not
luck, a narrower comparison takes over, and where none is left the log cannot answer.
"""

import numpy as np

from prsn.advise.finding import (
    BACKWARDS,
    CLICK,
    LIKING,
    MEAN,
    PATTERN_Z,
    Finding,
    Statistic,
    tests,
    unexplained,
)
from prsn.advise.regression import Slope
from prsn.advise.sample import Friends, Sample
from prsn.arrays import Bools, Floats, Ints, mid_ranks, number
from prsn.network.log import Log

REACTIVE = "close in time"  # the design for a platform that reacts to clicks
WINDOW = 0.1  # "close in time": within this share of an item's first exposures
REPEATS = [2, 3, 5]  # users are compared with those who saw the item about as often

REACTS = "The platform shows an item to the followers of those who clicked it"
SPREADS = (
    "Users tend to be shown an item just after a neighbour was, even one who ignored it. So those "
    "with an exposed neighbour were chosen differently from the rest."
)
TOGETHER = (
    "Friends are shown an item at related times, as in a promotion or when the platform reacts to "
    "their clicks"
)


def by_order(sample: Sample) -> Finding:
    sums = _sums(sample)
    fit = sample.regression([sums["ever"]])
    dose = fit.net(sample.dose)

    def signs(prefix: str = "") -> tuple[dict[str, Slope], Floats]:
        """The slope for each sign of spillover, and the first one's instrument."""
        z = fit.net(sums.pop(prefix + MEAN))
        others = {name: fit.slope(fit.net(sums.pop(prefix + name))) for name in (LIKING, CLICK)}
        return {MEAN: fit.slope(z, dose), **others}, z

    slopes, forward = signs()
    followers = fit.slope(fit.net(sums["followers"])).z
    patterns = reacts, leads, alike, echoes, late = [
        Statistic("clicks bring the item to followers", -followers),
        Statistic("neighbours see items first", sample.mean(sums["lead"], sums["one-way"]).z),
        Statistic("friends' times are alike", sample.mean(sums["close"], sums["firsts"]).z),
        Statistic("earlier followers predict clicks", followers),
        Statistic(
            "later neighbours' times predict clicks", abs(fit.slope(fit.net(sums["late"])).z)
        ),
    ]

    if reacts.found or leads.found:
        jump = abs(sample.mean(sums["window"], sums["in window"]).z)
        patterns.append(spreads := Statistic("views bring the item to followers", jump))
        if spreads.found:
            return Finding(REACTIVE, patterns, obstacle=SPREADS)
        z = fit.net(sums["window"])
        effect = fit.slope(z, dose)
        cause = REACTS if reacts.found else "Neighbours are shown items before their followers"
        obstacle = f"{cause}, and neighbours who did not click show no clear effect."
        found = tests({MEAN: effect}, negative=False)
        left = unexplained(sample.dose, dose, z)
        return Finding(REACTIVE, patterns, found, effect, slopes[MEAN], obstacle, left)

    if alike.found or echoes.found or late.found:
        if not sample.directed:
            obstacle = f"{TOGETHER}. With mutual ties, that cannot be told from influence."
            return Finding("order", patterns, obstacle=obstacle)
        nets, net = signs("net ")
        seeming = any(test.found for test in tests(slopes))
        obstacle = f"{TOGETHER}, and followers predict clicks about as well as neighbours do."
        backwards = echoes.found and nets[MEAN].z < -PATTERN_Z
        obstacle = BACKWARDS if backwards else obstacle * seeming
        left = unexplained(sample.dose, dose, net)
        # A platform that shows clickers' items to their neighbours looks like a negative effect.
        found = tests(slopes, nets, negative=not (alike.found or echoes.found))
        return Finding("order, net of followers", patterns, found, nets[MEAN], None, obstacle, left)

    # On a mutual tie, a platform that reacts to clicks looks like a negative effect.
    obstacle, found = "", tests(slopes)
    if slopes[MEAN].value < 0 and found[0].found and not sample.directed:
        later = sample.regression([sample.dose])
        drawn = later.slope(later.net(sums["ever"])).z
        patterns.append(Statistic("clicks predict friends' later exposure", drawn))
        if patterns[-1].found:
            obstacle = "A user's click predicts that their friends are shown the item later."
            found = tests(slopes, negative=False)
    left = unexplained(sample.dose, dose, forward)
    return Finding("order", patterns, found, slopes[MEAN], None, obstacle, left)


def _sums(sample: Sample) -> dict[str, Floats]:
    """Every statistic of this file, as a sum over each row's exposed friends."""
    log, times = sample.log, sample.log.times
    assert times is not None
    first = log.first_exposures == np.arange(len(log))
    stratum = np.digitize(np.bincount(log.pairs, log.shown), REPEATS).astype(np.int8)[log.pairs]
    opinions = {LIKING: sample.tastes.liking, CLICK: sample.regression().outcome.astype("f4")}
    strata = int(stratum.max()) + 1

    def in_time(part: Log, rows: Ints) -> Floats:
        when, level, clicked = times[rows], stratum[rows], sample.ever_clicked[rows]
        by_time = np.argsort(part.items * len(rows) + number(when))
        rank = _ranks(when, part.items * (len(REPEATS) + 1) + level, first[rows])
        # A row's place among those who ignored the item.
        earlier, later = _shares(part, when, by_time, 1 * clicked, 1)[:, 0]
        among = _ranks(when, 2 * part.items + clicked, first[rows]), (earlier + 1 - later) / 2
        return np.vstack([rank, *among, *_shares(part, when, by_time, level, strata)])

    rank, ignored_rank, place = (table := sample.by_items(in_time))[:3]
    before, after = np.split(table[3:], 2)

    def terms(tie: Friends) -> dict[str, np.ndarray]:
        rows, sources, neighbor, follower = tie
        lead = np.sign(times[rows] - times[sources])
        b, a = before[stratum[sources], rows], after[stratum[sources], rows]
        order = (lead != 0) * ((lead > 0) - b / np.maximum(a + b, 1e-9))
        one_way, direction = neighbor & ~follower, 1.0 * neighbor - follower
        ranks = np.array([rank[rows], rank[sources]])
        close = np.abs(ranks[0] - ranks[1]) < WINDOW
        mine = place[rows]  # its window is as wide on both sides
        inside = np.abs(ignored_rank[sources] - mine) < np.minimum(mine, 1 - mine).clip(max=WINDOW)
        inside &= one_way & ~sample.ever_clicked[sources] & (lead != 0)
        nearby = np.minimum(ranks + WINDOW, 1) - np.maximum(ranks - WINDOW, 0)
        chance = nearby.sum(axis=0) - (2 * WINDOW - WINDOW**2)
        signed = {MEAN: order} | {name: order * each[sources] for name, each in opinions.items()}
        return {
            **{name: values * neighbor for name, values in signed.items()},
            **{f"net {name}": values * direction for name, values in signed.items()},
            "ever": neighbor,
            "followers": order * ~neighbor,
            "lead": order * one_way,
            "one-way": one_way,
            "close": (close - chance) * first[rows],
            "firsts": first[rows],
            "late": (neighbor & (lead < 0)) * (ranks[1] - 1 + a / 2),
            "window": inside * lead / 2,
            "in window": inside,
        }

    return sample.sum(terms)


def _shares(log: Log, times: Floats, order: Ints, stratum: Ints, strata: int) -> Floats:
    """Of each stratum's other users of a row's item, the shares first shown it before the row and
    after it. `order` sorts the rows by item and time. Shape (2, strata, rows)."""
    own = log.first_exposures
    first, seen_at = (own == np.arange(len(log)))[order], np.where(own >= 0, times[own], np.nan)
    items, now, seen_at, stratum = log.items[order], times[order], seen_at[order], stratum[order]
    new_item = np.r_[True, np.diff(items) != 0]
    (low, high), (left, right) = _runs(new_item), _runs(new_item | np.r_[True, np.diff(now) != 0])
    shares = np.zeros((2, strata, len(log)), np.float32)
    for k in np.flatnonzero(np.bincount(stratum)[:strata]):
        mine, total = stratum == k, np.r_[0, np.cumsum(first & (stratum == k))]
        others = np.maximum(total[high] - total[low] - (mine & ~np.isnan(seen_at)), 1)
        shares[0, k, order] = (total[left] - total[low] - (mine & (seen_at < now))) / others
        shares[1, k, order] = (total[high] - total[right] - (mine & (seen_at > now))) / others
    return shares


def _runs(starts: Bools) -> tuple[Ints, Ints]:
    """Where the run that holds each position starts, and where the next one does."""
    edges, run = np.r_[np.flatnonzero(starts), len(starts)], np.cumsum(starts)
    return edges[run - 1], edges[run]


def _ranks(times: Floats, groups: Ints, first: Bools) -> Floats:
    """Each first exposure's place in its group, uniform on (0, 1). Luck orders equal times."""
    rng, ranks = np.random.default_rng(0), np.zeros(len(times))
    rows = rng.permutation(np.flatnonzero(first))
    lots = number(times[rows]) * np.int64(len(rows)) + np.arange(len(rows))
    sizes = np.bincount(groups[rows])[groups[rows]]
    ranks[rows] = mid_ranks(lots, groups[rows]) + (0.5 - rng.random(len(rows))) / sizes
    return ranks
