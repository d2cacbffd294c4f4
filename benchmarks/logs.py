"""Logs of many kinds, with and without spillover, and the truth about each.

A kind is a phrase of words from `WORDS`, such as ``"skewed timed trend view"``.
"""

import heapq
from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd
from scipy.special import expit

from prsn.network.graph import Graph
from prsn.solve.budget import best_plan
from prsn.solve.neighborhood import Neighborhood

WORDS = {
    "even": "Everyone is about equally followed",
    "skewed": "Users are followed in proportion to a log-normal fame",
    "mutual": "Every tie runs both ways",
    "timed": "The log has times",
    "large": "900 users and 60,000 rows, in place of 1,500 and 30,000",
    # What can pass for spillover, or hide it
    "trend": "Clicks rise with time",
    "item-trend": "Clicks rise or fall with time, item by item",
    "tastes": "Friends share tastes, and are shown what they like",
    "promotion": "A promotion reaches one community and lifts its clicks throughout",
    "burst": "The same promotion, in one burst",
    "recommender": "A click shows the item to followers who may like it",
    "repeats": "Users see an item several times",
    "randomised": "An experiment with a coin for each user, and a direct effect",
    "clustered": "An experiment with a coin for each group of friends, and a direct effect",
    # Written after the test was finished, to fool it
    "ripple": "A view, clicked or not, slowly brings the item to followers who may like it",
    "preview": "The most followed users see each item first",
    "profiled": "Users like what those they follow like, and only the famous are shown by taste",
    # Spillover
    "view": "Each exposed neighbour adds 0.4 to the logit",
    "click": "Each neighbour who clicked adds 1.2, about 0.4 for each one exposed",
    "fading": "An exposed neighbour adds 0.8 at first, and about 0.4 on average",
    "saturating": "Exposed neighbours add 0.4 each, up to 1.5 in all",
    "negative": "Each exposed neighbour takes 0.4 from the logit",
    "signed": "An exposed neighbour passes on 0.4 of their own liking or dislike",
}
SPILLOVER = {"view", "click", "fading", "saturating", "negative", "signed"}
EFFECT, DIRECT, FOLLOWED, COMMUNITY, CAP = 0.4, 0.7, 8, 100, 1.5


@dataclass
class Platform:
    """What decides clicks. Arrays over pairs have shape (users, items)."""

    words: set[str]
    graph: Graph
    own: np.ndarray  #: the logit at time 0.5 with no exposed neighbour
    slope: np.ndarray  #: of each item's logit in time
    voice: np.ndarray  #: what a user who is shown the item adds to each follower's logit

    def heard(self, total):
        return CAP * np.tanh(total / CAP) if "saturating" in self.words else total


@dataclass
class Drawn:
    """A log and its edges as tables, and the truth that no method may see."""

    log: pd.DataFrame
    edges: pd.DataFrame
    effect: float  #: the mean change in a row's chance of a click from an exposed neighbour
    platform: Platform

    def request(self, item, rng):
        """Fifty targets who have not been shown the item, and unit costs."""
        users = np.arange(self.platform.graph.n_users)
        rows = self.log[(self.log["item"] == item) & (self.log.get("shown", 1) == 1)]
        shown = np.isin(users, rows["user"])
        targets = np.sort(rng.choice(users[~shown], 50, replace=False))
        return targets, pd.DataFrame({"user": users, "cost": 1.0, "shown": shown})

    def gains(self, item, targets, costs, changed, budget):
        """True extra clicks at the log's end: from `changed`, and from a planner who knows all."""
        world, rows = self.platform, self.log[self.log["item"] == item]
        near = Neighborhood(world.graph, targets)
        speakers = world.graph.neighbors[near.edges]
        own = world.own[:, item] + world.slope[item] / 2
        voices = world.voice[:, [item]].T.copy()
        if "fading" in world.words:
            first = rows.groupby("user")["time"].min()
            voices[0, first.index] *= fade(1 - first.to_numpy())
        if "click" in world.words:  # those not yet shown the item may or may not click
            today = world.graph.matrix() @ np.bincount(rows["user"], rows["clicked"], len(own))
            chance = expit(own + 3 * EFFECT * today)
            chance[rows["user"]] = rows["clicked"]
            voices = voices * (np.random.default_rng(0).random((200, len(own))) < chance)
        prices = costs["shown"].to_numpy()[near.candidates], np.ones(len(near.candidates))
        known = near.problem(own[targets], voices.mean(axis=0)[speakers], *prices)
        ours = prices[0] ^ np.isin(near.candidates, changed)
        plans = np.array([prices[0], ours, best_plan(known, budget)])
        heard = [near.problem(0 * own[targets], v[speakers], *prices).logits(plans) for v in voices]
        clicks = expit(own[targets] + world.heard(np.array(heard))).sum(axis=-1).mean(axis=0)
        return clicks[1:] - clicks[0]


@numba.njit(cache=True)
def fade(age):
    return np.exp(-age / 0.4)


def draw(kind, seed):
    words = set(kind.split())
    assert words <= WORDS.keys(), words - WORDS.keys()
    rng = np.random.default_rng([seed, *kind.encode()])
    experiment = bool(words & {"randomised", "clustered"})
    n_users, n_items, n_rows = (900, 300, 60_000) if "large" in words else (1500, 150, 30_000)
    world = draw_platform(words, n_users, 20 if experiment else n_items, rng)
    rows = draw_experiment(world, rng) if experiment else draw_exposures(world, n_rows, rng)
    log, effect = play(world, rows, rng)
    graph = world.graph
    edges = pd.DataFrame({"user": graph.users, "neighbor": graph.neighbors})
    return Drawn(log if "timed" in words else log.drop(columns="time"), edges, effect, world)


def draw_platform(words, n_users, n_items, rng):
    fame = rng.lognormal(0, 1.5 if "skewed" in words else 0, n_users)
    community = np.arange(n_users) // COMMUNITY
    users = np.repeat(np.arange(n_users), FOLLOWED // 2 if "mutual" in words else FOLLOWED)
    local = 0.7 * bool(words & {"tastes", "promotion", "burst", "clustered"})
    edge = np.r_[0, np.cumsum(fame)]
    first, last = edge[community[users] * COMMUNITY], edge[(community[users] + 1) * COMMUNITY]
    near = rng.random(len(users)) < local
    spot = rng.uniform(np.where(near, first, 0), np.where(near, last, edge[-1]))
    graph = Graph.from_edges(users, np.searchsorted(edge, spot) - 1, n_users)

    traits = rng.normal(size=(n_users, 3))
    if "tastes" in words:
        traits = 0.8 * rng.normal(size=(n_users, 3))[community] + 0.6 * traits
    if "profiled" in words:
        traits = 0.8 * graph.matrix() @ traits / np.sqrt(FOLLOWED) + 0.6 * traits
    liking = 0.5 * traits[:, :1] + rng.normal(0, 0.5, n_items)
    liking += traits[:, 1:] @ rng.normal(0, 0.5, (2, n_items))
    slope = 2.0 * ("trend" in words) + rng.normal(0, 2.0 * ("item-trend" in words), n_items)
    sizes = {"view": 1, "click": 3, "fading": 2, "saturating": 1, "negative": -1, "signed": liking}
    voice = EFFECT * sum((sizes[word] for word in words & SPILLOVER), np.zeros_like(liking))
    return Platform(words, graph.mutual() if "mutual" in words else graph, liking - 1, slope, voice)


def draw_exposures(world, n_rows, rng):
    """Impressions that no click caused. `lift` is what a promotion adds to the logit."""
    words, (n_users, n_items) = world.words, world.own.shape
    weight = expit(1.5 * (world.own + 1)) if "tastes" in words else np.ones_like(world.own)
    followers = np.bincount(world.graph.neighbors, minlength=n_users)
    famous = followers > np.quantile(followers, 0.8)
    if "profiled" in words:
        weight[famous] = 2 * expit(1.5 * (world.own[famous] + 1))
    promoted = np.arange(n_users)[:, None] // COMMUNITY == rng.integers(15, size=n_items)
    promoted &= bool(words & {"promotion", "burst"})
    weight = weight * np.where(promoted, 6, 1)
    n_rows /= 2 if words & {"repeats", "recommender", "ripple"} else 1
    users, items = np.nonzero(rng.random(weight.shape) < weight * n_rows / weight.sum())
    if "repeats" in words:
        copies = 1 + rng.poisson(2 * expit(world.own[users, items] + 1))
        users, items = users.repeat(copies), items.repeat(copies)
    times, lifted = rng.random(len(users)), promoted[users, items]
    if "preview" in words:
        times = np.where(famous[users], 0.3 * times, times)
    if "burst" in words:
        times = np.where(lifted, rng.uniform(0, 0.9, n_items)[items] + 0.1 * times, times)
    return pd.DataFrame({"user": users, "item": items, "time": times, "lift": 1.0 * lifted})


def draw_experiment(world, rng):
    """Every user has an outcome for every item. Keener users have a higher chance to be shown."""
    users, items = np.nonzero(np.ones_like(world.own))
    size = 25 if "clustered" in world.words else 1
    _, draw = np.unique(users // size * len(world.slope) + items, return_inverse=True)
    keen = np.bincount(draw, world.own[users, items] + 1) / np.bincount(draw)
    chance = np.where(keen > 0, 0.35, 0.15)
    shown = (rng.random(len(chance)) < chance)[draw]
    rows = {"user": users, "item": items, "time": 0.5, "lift": DIRECT * (shown - 1.0)}
    rows |= {"shown": shown.astype(int), "propensity": chance[draw]}
    return pd.DataFrame(rows | ({"cluster": draw} if size > 1 else {}))


def play(world, rows, rng):
    """Draw the clicks in order of time. Without times, later neighbours count too."""
    words, graph, keen = world.words, world.graph, expit(world.own + 1)
    # The chances of being shown an item after a neighbour ignores it and clicks it, and the delay.
    spread = np.array([0 * keen, 0.35 * keen * ("recommender" in words)]), 0.05
    if "ripple" in words:
        spread = np.array([0.25 * keen, 0.25 * keen]), 0.3
    followers = Graph.from_edges(graph.neighbors, graph.users, graph.n_users)
    rows = rows.assign(exposes=rows.get("shown", 1)).reset_index(drop=True)
    events = rows[["time", "user", "item", "lift", "exposes"]].to_numpy(float)
    form = *(word in words for word in ("timed", "click", "fading", "saturating")), "shown" in rows
    ties = graph.starts, graph.neighbors, followers.starts, followers.neighbors
    played = _play(events, *ties, world.own, world.slope, world.voice, *spread, form, rng)
    log = pd.DataFrame(played, columns=["time", "row", "user", "item", "clicked", "effect", "ties"])
    extra = rows.reindex(log["row"].astype(int)).filter(["shown", "propensity", "cluster"])
    table = log[["user", "item", "clicked"]].astype(int).assign(time=log["time"])
    return table.join(extra.reset_index(drop=True)), log["effect"].sum() / log["ties"].sum()


@numba.njit(cache=True)
def _play(events, starts, neighbors, fan_starts, fans, own, slope, voice, spread, delay, form, rng):
    timed, by_click, fading, saturating, randomised = form
    queue = [(e[0], row, int(e[1]), int(e[2])) for row, e in enumerate(events)]
    heapq.heapify(queue)
    first, clicked = np.full(own.shape, np.inf), np.zeros(own.shape, np.bool_)
    due = np.zeros(own.shape, np.bool_)
    for _, row, user, item in queue:
        due[user, item] = events[row, 4] > 0
    played = []

    def chance(base, total):
        return 1 / (1 + np.exp(-base - (CAP * np.tanh(total / CAP) if saturating else total)))

    while queue:
        time, row, user, item = heapq.heappop(queue)
        base = own[user, item] + slope[item] * (time - 0.5) + (events[row, 3] if row >= 0 else 0)
        near = neighbors[starts[user] : starts[user + 1]]
        said, on = np.zeros(len(near)), np.zeros(len(near), np.bool_)
        for k, v in enumerate(near):
            on[k] = first[v, item] < time if timed else due[v, item]
            said[k] = voice[v, item]
            if by_click:
                said[k] *= clicked[v, item] if on[k] else chance(own[v, item], 0.0)
            if fading:
                said[k] *= fade(time - first[v, item] if on[k] else time * rng.random())
        total = said[on].sum()
        now, effect = chance(base, total), 0.0
        open_ties = [k for k, v in enumerate(near) if due[v, item] or randomised]
        for k in open_ties:
            other = chance(base, total - said[k] if on[k] else total + said[k])
            effect += now - other if on[k] else other - now
        click = rng.random() < now
        played.append(
            (time, 1.0 * row, 1.0 * user, 1.0 * item, 1.0 * click, effect, 1.0 * len(open_ties))
        )
        first[user, item] = min(first[user, item], time)
        clicked[user, item] |= click
        for fan in fans[fan_starts[user] : fan_starts[user + 1]]:
            if not due[fan, item] and rng.random() < spread[int(click), fan, item]:
                later = time + rng.exponential(delay)
                if later < 1:
                    due[fan, item] = True
                    heapq.heappush(queue, (later, -1, fan, item))
    return np.array(played)
