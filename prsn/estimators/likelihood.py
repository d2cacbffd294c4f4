"""The model behind `Bayes` on one block of rows: its formula, and the chain rule back through it.

::

    f(u,i)     = user bias + item bias + Σ_k scale_k x_uk y_ik
    s(u,i)     = f + asymmetry √(1 + f²) + controls − centre
    logit(u,i) = base + s(u,i) + Σ_{v in N(u)} o_v voice_v (lift + strength s(v,i)) / |N(u)|^power
                 + homophily Σ_{friends v} o_v s(v,i) / √(number of friends) + offset

The controls and the homophily term soak up what friends share, and the offset holds trends in time
(see `prsn.estimators.blocks`). The centre is the mean that s would have without it.
Most loops set one array each, since only those compile to SIMD.
"""

from typing import NamedTuple

from prsn.estimators.blocks import Block
from prsn.estimators.kernels import (
    HALF,
    ONE,
    ZERO,
    Array,
    add_at,
    compiled,
    every,
    exp,
    expect,
    pull,
    score,
    total,
)


class Terms(NamedTuple):
    """What the formula reads besides x, or else the likelihood's slopes in the same things."""

    y: Array  #: for each item: the scale of user biases, its scaled traits and its bias
    shared: Array  #: base, lift, strength, power, asymmetry, spread, homophily and the centre
    weights: Array  #: of the controls
    offsets: Array  #: the weights of the offset's columns
    drifts: Array  #: of each item in time


@compiled(results=10)
def forward(x: Array, relayed: Array, terms: Terms, rows: Block, wave: Array) -> None:
    """The logits, their part that is heard from neighbours, and eight steps on the way.

    x holds each user's bias, tastes and loudness. `relayed` is added to each row's message.
    """
    y, shared, weights, offsets, drifts = terms
    users, items, _, _, log_degree, share, age, controls, columns = rows[:9]
    listeners, speakers, mine, theirs = rows[9:]
    base, lift, strength, power, asymmetry, spread, homophily, centre = shared
    n = len(users)
    logits, heard, f, root, s, loudness, voice, tie, said, circle = wave
    for j in every(n):
        expect(x, users, j)
        f[j], loudness[j] = score(x, y, users[j], items[j]), x[users[j], -1]
        logits[j] = drifts[items[j]] * age[j]
    for sums, inputs, factors in ((s, controls, weights), (logits, columns, offsets)):
        for k in range(len(factors)):
            factor, column = factors[k], inputs[k]
            for j in every(n):
                sums[j] += factor * column[j]
    for j in every(n):
        root[j] = (f[j] * f[j] + ONE) ** HALF
    for j in every(n):
        s[j] += f[j] + asymmetry * root[j] - centre
    for j in every(n):
        voice[j] = exp(spread * loudness[j])
    for j in every(n):
        tie[j] = exp(-power * log_degree[j])
    for j in every(n):  # an exposed neighbour is itself a row of the log
        said[j] = voice[j] * (lift + strength * s[j] + relayed[j])
    for t in every(len(listeners)):
        add_at(heard, listeners[t], said[speakers[t]])
    for t in every(len(mine)):
        add_at(circle, mine[t], s[theirs[t]])
    for j in every(n):
        heard[j] *= tie[j]
    for j in every(n):
        logits[j] += base + s[j] + heard[j] + homophily * share[j] * circle[j]


@compiled(results=1)
def surprise(logits: Array, clicks: Array, judged: Array, out: Array) -> None:
    """click − σ(logit) on the `judged` rows: the log likelihood's slope in each logit."""
    (error,) = out
    for j in every(len(logits)):
        error[j] = (clicks[j] - ONE / (exp(-logits[j]) + ONE)) * judged[j]


@compiled(results=4)
def backward(
    x: Array,
    error: Array,
    d_heard: Array,
    terms: Terms,
    rows: Block,
    wave: Array,
    into: Array,
    steps: Array,
) -> None:
    """Add the slopes in x and in the terms `into` a pair of those. The first result is the slopes
    in the messages. `error` is the slope in the logits, and `d_heard` that in their heard part."""
    y, (_, _, strength, _, asymmetry, spread, homophily, _) = terms[:2]
    users, items, _, _, log_degree, share, age, controls, columns = rows[:9]
    listeners, speakers, mine, theirs = rows[9:]
    _, heard, f, root, s, loudness, voice, tie, said, circle = wave
    d_x, (d_y, d_shared, d_weights, d_offsets, d_drifts) = into
    n = len(users)
    d_message, d_voice, d_s, d_f = steps
    for t in every(len(listeners)):
        add_at(d_message, speakers[t], d_heard[listeners[t]] * tie[listeners[t]])
    for t in every(len(mine)):
        add_at(d_s, theirs[t], error[mine[t]] * share[mine[t]])
    for j in every(n):
        d_voice[j] = d_message[j] * said[j]
    for j in every(n):
        d_message[j] *= voice[j]
    for j in every(n):
        d_s[j] = error[j] + strength * d_message[j] + homophily * d_s[j]
    for j in every(n):
        d_f[j] = d_s[j] * (asymmetry * f[j] / root[j] + ONE)
    for j in every(n):
        expect(d_x, users, j)
        pull(d_x, users[j], d_f[j], y, items[j], spread * d_voice[j])
    for j in every(n):
        expect(x, users, j)
        pull(d_y, items[j], d_f[j], x, users[j], d_f[j])
        add_at(d_drifts, items[j], error[j] * age[j])
    base = lift = slope = power = bend = loud = alike = centre = strength * ZERO
    for j in every(n):
        base = base + total(error[j])
        lift = lift + total(d_message[j])
        slope = slope + total(d_message[j] * s[j])
        power = power - total(d_heard[j] * heard[j] * log_degree[j])
        bend = bend + total(d_s[j] * root[j])
        loud = loud + total(d_voice[j] * loudness[j])
        alike = alike + total(error[j] * share[j] * circle[j])
        centre = centre - total(d_s[j])
    for k, each in enumerate((base, lift, slope, power, bend, loud, alike, centre)):
        d_shared[k] += each
    for d, inputs, slopes in ((d_weights, controls, d_s), (d_offsets, columns, error)):
        for k in range(len(d)):
            summed = strength * ZERO
            for j in every(n):
                summed = summed + total(inputs[k, j] * slopes[j])
            d[k] += summed


@compiled(results=1)
def scores(x: Array, users: Array, items: Array, y: Array, out: Array) -> None:
    """f alone, for any pairs."""
    (f,) = out
    for j in every(len(users)):
        f[j] = score(x, y, users[j], items[j])


@compiled(results=0)
def pull_scores(
    x: Array, users: Array, items: Array, y: Array, d_f: Array, into: Array, _: Array
) -> None:
    """Add the slopes of ``d_f @ scores(x, users, items, y)`` `into` those in x and y."""
    d_x, d_y = into
    for j in every(len(users)):
        pull(d_x, users[j], d_f[j], y, items[j], d_f[j] * ZERO)
        pull(d_y, items[j], d_f[j], x, users[j], d_f[j])
