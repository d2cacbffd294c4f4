"""Splits, negative sampling, metrics and datasets."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.stats import chisquare
from sklearn.metrics import ndcg_score

from prsn.dccf import datasets
from prsn.dccf.metrics import SparseScorer, evaluate_lists, top_items
from prsn.dccf.task import Lists, Unseen, as_matrix, hold_out, real_plus_n, split
from prsn.dccf.worlds import ConfoundedWorld


def matrix(rows):
    return as_matrix(np.argwhere(rows), np.shape(rows))


def scorer(scores):
    return lambda users: torch.tensor(scores, dtype=torch.float32)[users]


def as_set(pairs):
    return set(map(tuple, pairs))


@pytest.mark.parametrize("how", ["rand", "skew"])
@pytest.mark.parametrize("seed", range(3))
def test_splits_partition_the_pairs_in_the_stated_sizes(how, seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.argwhere(rng.random((60, 40)) < rng.random((60, 1)) ** 2))
    train, validation, test = split(pairs, how, rng)
    assert len(train) + len(validation) + len(test) == len(pairs)
    assert as_set(train) | as_set(validation) | as_set(test) == as_set(pairs)
    for user, n in enumerate(np.bincount(pairs[:, 0])):
        n_test = max(1, n // 5) if n >= 3 else 0
        assert (test[:, 0] == user).sum() == n_test
        assert (validation[:, 0] == user).sum() == (max(1, (n - n_test) // 8) if n >= 3 else 0)


def test_skew_draws_with_the_stated_weights():
    # 900 users have items 0, 1 and 2. Short histories bring the counts to 900, 1800 and 2700.
    pairs = [(u, v) for u in range(900) for v in range(3)]
    pairs += [(u, 1) for u in range(900, 1800)] + [(u, 2) for u in range(900, 2700)]
    test = split(np.array(pairs), "skew", np.random.default_rng(0))[2]
    weights = np.array([0.9, 0.9, 900 / 1800])
    assert chisquare(np.bincount(test[:, 1]), 900 * weights / weights.sum()).pvalue > 0.01


def test_hold_out_spares_short_histories():
    held = hold_out(np.array([0, 1, 1]), 0.2, np.ones(3), np.random.default_rng(0), fewest=2)
    assert not held[0] and held.sum() == 1


@pytest.mark.parametrize("seed", range(5))
def test_unseen_numbers_exactly_the_unseen_items(seed):
    seen = np.random.default_rng(seed).random((12, 9)) < np.linspace(0, 1, 12)[:, None]
    unseen = Unseen(matrix(seen))
    for user, row in enumerate(seen):
        numbers = np.arange(unseen.counts[user])
        assert unseen.item(np.full_like(numbers, user), numbers).tolist() == list(*np.where(~row))


def test_the_last_unseen_item_of_a_huge_catalogue_is_found_at_once():
    pairs = np.column_stack([np.full(99_999, 50_000), np.delete(np.arange(100_000), 777)])
    unseen = Unseen(as_matrix(pairs.astype(np.int32), (50_001, 100_000)))
    assert set(unseen.draw(np.full(50, 50_000), np.random.default_rng(0))) == {777}


def test_real_plus_n_adds_distinct_unseen_items_or_all_that_are_left():
    seen = np.arange(10) < np.array([[3], [8], [10], [2]])
    held, rng = np.array([[0, 0], [0, 1], [1, 0], [2, 0]]), np.random.default_rng(0)
    lists = real_plus_n(held, matrix(seen), 4, rng)
    pool = lists.pool.toarray()
    assert pool.sum(1).tolist() == [6, 3, 1, 0]
    assert as_set(np.argwhere(pool & seen)) == as_set(held)
    scores = scorer(rng.normal(size=seen.shape))
    everything, full = (real_plus_n(held, matrix(seen), n, rng) for n in (10, None))
    assert evaluate_lists(scores, everything) == evaluate_lists(scores, full)


def test_metrics_by_hand():
    # User 0 hits ranks 1 and 3 once item 0 is barred. User 1 has two candidates, user 2 no hit.
    relevant = [[0, 1, 0, 1, 0, 1], [0, 0, 0, 0, 0, 1], [0] * 6]
    pool = [[0, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 1], [1] * 6]
    got = evaluate_lists(
        scorer([[6, 5, 4, 3, 2, 1]] * 3), Lists(matrix(relevant), matrix(pool)), k=3
    )
    second = 1 / np.log2(3)
    ndcg = (1.5 / (1.5 + second) + second) / 2
    assert got == pytest.approx({"ndcg": ndcg, "recall": (2 / 3 + 1) / 2, "precision": 0.5})


@pytest.mark.parametrize("k", [1, 5, 50])
def test_ndcg_matches_scikit_learn(k, monkeypatch):
    monkeypatch.setattr("prsn.arrays.BLOCK_ENTRIES", 200)
    rng = np.random.default_rng(k)
    scores, relevant = rng.normal(size=(40, 30)), rng.random((40, 30)) < 0.2
    relevant[:, 7] = True
    got = evaluate_lists(scorer(scores), Lists(matrix(relevant), matrix(np.ones((40, 30)))), k=k)
    assert got["ndcg"] == pytest.approx(ndcg_score(relevant, scores, k=k))


def test_ties_fall_at_random():
    lists = Lists(matrix([[1] + [0] * 19]), matrix([[1] * 20]))
    recalls = [
        evaluate_lists(scorer([[0] * 20]), lists, seed=seed)["recall"] for seed in range(300)
    ]
    assert np.mean(recalls) == pytest.approx(5 / 20, abs=0.08)


def test_synthetic_lists_hold_only_unlogged_pairs():
    task, test = datasets.synthetic(ConfoundedWorld(0, shape=(30, 400)), 0)
    logged = as_matrix(task.clicked, task.shape)
    assert as_set(task.liked) < as_set(task.clicked)
    assert (logged * test.pool).nnz == (logged * task.validation.pool).nnz == 0
    assert (task.validation.relevant * test.pool).nnz == 0
    assert np.median(test.relevant.sum(1)) == 5 and np.median(test.pool.sum(1)) == 105


def test_coat_drops_overlapping_pairs_and_exposure_features(data):
    task, test = datasets.coat(0)
    assert test.pool.nnz == 290 * 16 - 366 and task.features.shape == (300, 31)
    clicked, held = as_matrix(task.clicked, task.shape), task.validation.relevant
    assert ((clicked + held) * test.pool).nnz == (clicked * held).nnz == 0
    assert (task.groups.sum(1) == 1).all()


def test_amazon_joins_text_by_item_code(data):
    pairs, texts = datasets.amazon_tables()
    assert (len(pairs), *(pairs.max(0) + 1), len(texts)) == (19_568, 2928, 1585, 1585)
    lines = (data / "amazon-scientific/Scientific.text").read_text(encoding="utf-8").split("\n")
    assert texts[0] in next(line for line in lines if line.startswith("B00O47ILVA"))


@pytest.mark.parametrize("k", [1, 4, 9, 70])
def test_sparse_scores_give_the_lists_of_dense_ones(k):
    rng = np.random.default_rng(k)
    left, right, seen = (
        csr_array(rng.integers(3, size=shape) * (rng.random(shape) < 0.2), dtype=np.float32)
        for shape in [(80, 12), (12, 60), (80, 60)]
    )
    scorer = SparseScorer(left, right, 1.5 * rng.random(60, np.float32))
    lists = [*top_items(scorer, np.arange(80), seen, full=True, k=k, seed=0)]
    users, items, values = map(np.concatenate, zip(*lists, strict=True))
    allowed = np.where(seen.toarray(), -np.inf, (left @ right).toarray() + scorer.bonus)[users]
    assert sorted(users) == [*range(80)] and (k > 9 or 0 < len(lists[0][0]) < 80)
    assert np.array_equal(values, -np.sort(-allowed)[:, :k])
    assert np.array_equal(values, np.take_along_axis(allowed, items, 1))


def test_ties_among_sparse_scores_fall_at_random():
    ones, nothing = csr_array(np.ones((1, 5))), csr_array((1, 5))
    scorer, user = SparseScorer(ones[:, :1], ones, np.zeros(5)), np.arange(1)
    lists = (top_items(scorer, user, nothing, full=True, k=1, seed=seed) for seed in range(40))
    assert {next(each)[1].item() for each in lists} == {*range(5)}


@pytest.mark.parametrize("levels", [2, 10**6])
def test_top_items_of_a_large_catalogue(levels):
    rng = np.random.default_rng(0)
    scores = rng.integers(levels, size=(200, 3001)).astype(np.float32)
    seen = csr_array(rng.random(scores.shape) < 0.3)
    lists = top_items(
        lambda u: torch.tensor(scores[u]), np.arange(200), seen, full=True, k=3, seed=0
    )
    ((_, items, values),) = lists
    allowed = np.where(seen.toarray(), -1, scores)
    assert np.array_equal(values, -np.sort(-allowed)[:, :3])
    assert np.array_equal(values, np.take_along_axis(allowed, items.numpy(), 1))
