"""The plain rankers against their formulas, and the choice among methods."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from prsn import rank
from prsn.dccf import choice, plain
from prsn.dccf.methods import fit
from prsn.dccf.ranker import Settings
from prsn.dccf.task import Lists, RankingTask

X = np.random.default_rng(0).random((30, 12)) < 0.3


def fitted(method, **settings):
    nothing = csr_array(X.shape, dtype=bool)
    task = RankingTask(np.zeros((12, 1)), np.argwhere(X), np.argwhere(X), Lists(nothing, nothing))
    return fit(method, task, Settings(**settings))


def clubs(n_users=300, n_items=120, seed=0):
    """Each user likes items of one club of six, which no feature reveals."""
    rng = np.random.default_rng(seed)
    same = np.arange(n_users)[:, None] % 6 == np.arange(n_items) % 6
    users, items = np.nonzero(rng.random(same.shape) < np.where(same, 0.4, 0.01))
    return pd.DataFrame({"user": users, "item": items})


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    scores, penalty = fitted("ease", penalty=3).scores(np.arange(30)), 3 + 1e-4 * X.sum(0).max()
    for item in range(12):
        others = np.delete(X, item, axis=1).astype(float)
        weights = np.linalg.solve(others.T @ others + penalty * np.eye(11), others.T @ X[:, item])
        assert scores[:, item] == pytest.approx(others @ weights, abs=1e-4)


def test_item_neighbours_keep_the_nearest():
    both = X.T.astype(float) @ X
    similar = both / (np.sqrt(np.outer(X.sum(0), X.sum(0))) + 2) * ~np.eye(12, dtype=bool)
    ours = fitted("item-knn", neighbors=3, penalty=2).similar.toarray()
    assert np.sort(ours)[:, -3:] == pytest.approx(np.sort(similar)[:, -3:], abs=1e-6)
    assert ours[ours > 0] == pytest.approx(similar[ours > 0]) and (ours > 0).sum(1).max() == 3


def test_als_solves_each_items_weighted_regression():
    model = fitted("als", width=3, penalty=1, confidence=5)
    p, weights = model.p.numpy(), np.where(X, 5, 1)
    for item, w in enumerate(weights.T):
        best = np.linalg.solve(p.T * w @ p + np.eye(3), p.T @ (w * X[:, item]))
        assert model.q[item].numpy() == pytest.approx(best, abs=1e-3)


def test_the_default_beats_popularity_and_needs_no_items():
    lists = rank(clubs(), k=3)
    report = lists.attrs["report"]
    assert {row["method"] for row in report["comparison"]} == set(choice.GRIDS)
    assert report["validation"]["ndcg"] > 4 * report["validation"]["popularity_ndcg"]
    assert np.mean(lists.user.astype(int) % 6 == lists.item.astype(int) % 6) > 0.95


def test_features_win_where_no_two_users_share_an_item():
    items = pd.DataFrame({"item": range(900), "kind_id": np.arange(900) % 6})
    log = pd.DataFrame({"user": np.arange(800) % 60, "item": range(800)})
    lists = rank(log, items, k=3).astype({"user": int, "item": int})
    assert np.mean(lists.user % 6 == lists.item % 6) > 0.8  # chance gives a sixth


def test_an_item_without_history_goes_to_those_who_like_its_kind():
    items = pd.DataFrame({"item": range(126), "club_id": np.arange(126) % 6})
    lists = rank(clubs(), items, k=20, method="ease").astype({"user": int, "item": int})
    new = lists[lists.item >= 120]
    assert new.user.nunique() > 280 and np.mean(new.user % 6 == new.item % 6) > 0.9


def test_a_test_file_decides_the_choice():
    log = pd.concat(
        [clubs(), pd.DataFrame({"user": range(1000, 1100), "item": np.arange(100) % 2})]
    )
    later = pd.DataFrame({"user": np.repeat(range(300), 2), "item": [0, 1] * 300})
    assert rank(log, choose_on=later).attrs["report"]["method"] == "popularity"
    assert rank(log).attrs["report"]["method"] != "popularity"


def test_large_inputs_drop_what_trails_and_say_so(monkeypatch):
    monkeypatch.setattr(choice, "LARGE", 1000)
    monkeypatch.setattr(choice, "SAMPLE", 1500)
    monkeypatch.setattr(plain, "MOST_ITEMS", 50)
    noise = pd.DataFrame({"item": range(120), "x": np.random.default_rng(0).random(120)})
    report = rank(clubs(), noise).attrs["report"]
    assert "DCCF trailed" in report["notes"][0] and report["method"] in ("item-knn", "als")
