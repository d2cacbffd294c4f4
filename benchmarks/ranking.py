"""`prsn.rank` with its defaults, beside tuned rivals that share none of its code.

Each of five splits holds out a fifth of the likes. A rival's settings are chosen on a further
fifth of the rest, and it is then refitted. Every item that a user has not liked is ranked.
"""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix

import prsn
from prsn.dccf.datasets import amazon_tables
from prsn.dccf.text import embed
from prsn.harness import raw_tables
from prsn.io import fetch

SPLITS, K = 5, 10
warnings.filterwarnings("ignore", "Method expects CSR")  # inside implicit


def datasets():
    """Likes as (user, item) positions, and the items' features where there are any."""
    stars = raw_tables("filmtrust")[0].drop_duplicates(["user", "item"])
    yield "FilmTrust", np.column_stack([pd.factorize(stars[c])[0] for c in ("user", "item")]), None
    ciao = prsn.load_ratings("ciao")
    yield "Ciao", np.column_stack([ciao.users, ciao.items]), None
    rated, traits = (np.loadtxt(fetch(f"coat/{name}.ascii")) for name in ("train", "item_features"))
    yield "Coat", np.argwhere(rated), traits[:, :-2]
    pairs, texts = amazon_tables()
    yield "Amazon", pairs, embed(texts)


def ease(x, penalty):
    inverse = np.linalg.inv((x.T @ x).toarray() + penalty * np.eye(x.shape[1], dtype=np.float32))
    weights = np.eye(x.shape[1], dtype=np.float32) - inverse / np.diag(inverse)
    return x @ weights


def neighbours(x, kind, k):
    model = kind(K=k)
    model.fit(x.astype(float), show_progress=False)
    return (x @ model.similarity).toarray()


def als(x, factors, regularization, alpha):
    model = AlternatingLeastSquares(factors, regularization, alpha, random_state=0)
    model.fit(x, show_progress=False)
    return model.user_factors @ model.item_factors.T


RIVALS = {
    "popularity": [lambda x: np.tile(x.sum(axis=0).A1, (x.shape[0], 1))],
    "EASE": [partial(ease, penalty=p) for p in (10, 30, 100, 300, 1000, 3000)],
    "item neighbours": [
        partial(neighbours, kind=kind, k=k)
        for kind, k in product([CosineRecommender, BM25Recommender], [20, 100, 400])
    ],
    "implicit's ALS": [
        partial(als, factors=f, regularization=r, alpha=a)
        for f, (r, a) in product([4, 16, 64], [(0.1, 1), (10, 3), (30, 10), (100, 20)])
    ],
}


def ndcg(lists, held):
    """`lists` has shape (users, K), with −1 where a user has no list."""
    sizes, worth = held.sum(axis=1).A1.astype(int), 1 / np.log2(np.arange(K) + 2)
    hits = np.take_along_axis(held.toarray(), lists, axis=1) * (lists >= 0)
    return np.mean((hits @ worth)[sizes > 0] / worth.cumsum()[sizes[sizes > 0].clip(max=K) - 1])


def judge(rival, train, held):
    scores = np.where(train.toarray() > 0, -np.inf, rival(train))
    top = np.argpartition(-scores, K, axis=1)[:, :K]
    lists = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1)
    return ndcg(lists, held)


def one_split(pairs, features, seed):
    shape, share = pairs.max(axis=0) + 1, np.random.default_rng(seed).random(len(pairs))
    inner, check, train, held = (
        csr_matrix((np.ones(rows.sum(), np.float32), pairs[rows].T), shape)
        for rows in (share >= 0.36, (share >= 0.2) & (share < 0.36), share >= 0.2, share < 0.2)
    )
    held = held.multiply(train.sum(axis=1) > 0).tocsr()  # a user with no like gets no list
    scores = {
        name: judge(max(grid, key=lambda rival: judge(rival, inner, check)), train, held)
        for name, grid in RIVALS.items()
    }
    items = None if features is None else pd.DataFrame({"item": range(shape[1]), "x": [*features]})
    ours = prsn.rank(pd.DataFrame(pairs[share >= 0.2], columns=["user", "item"]), items, k=K)
    lists = np.full((shape[0], K), -1)
    lists[ours["user"].astype(int), ours["rank"] - 1] = ours["item"].astype(int)
    return {"prsn rank": ndcg(lists, held), **scores}, ours.attrs["report"]["method"]


def measure():
    rows = []
    for name, pairs, features in datasets():
        scores, chosen = zip(*(one_split(pairs, features, s) for s in range(SPLITS)), strict=True)
        means = pd.DataFrame(scores).mean()
        share = f"{means.iloc[0] / means.iloc[1:].max():.1%}"
        chose = ", ".join(pd.Series(chosen).value_counts().index)
        rows.append(
            {"input": name, **means.map("{:.4f}".format), "of the best": share, "chose": chose}
        )
        print(rows[-1], flush=True)
    return pd.DataFrame(rows)
