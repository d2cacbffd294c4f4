import numpy as np
import pandas as pd
import pytest

import prsn
from prsn import dccf
from prsn.dccf.ranker import Settings
from prsn.dccf.recommenders import Recommender

KINDS = [getattr(dccf, name) for name in dccf.__all__]
KINDS = [each for each in KINDS if isinstance(each, type) and Recommender in each.__bases__]
QUICK = Settings(width=4, rate=0.05, checks=3)


@pytest.fixture(scope="module")
def tables():
    """Even users like even items, and odd users odd ones."""
    users, items = np.nonzero(np.random.default_rng(0).random((40, 30)) < 0.5)
    log = pd.DataFrame({"user": users, "item": items})[users % 2 == items % 2]
    return log, pd.DataFrame({"item": range(30), "odd": np.arange(30) % 2, "size": range(30)})


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_recommender_scores_the_same(kind, tables, tmp_path):
    model = kind(QUICK).fit(*tables, device="cpu")
    model.save(tmp_path / "model")
    scores = kind.load(tmp_path / "model").score([3, 0])
    pd.testing.assert_frame_equal(scores, model.score(["3", "0"]))
    assert scores.shape == (2, 30) and scores.iloc[0].nunique() > 3


def test_scores_are_those_behind_the_lists_and_follow_tastes(tables):
    model, lists = (
        prsn.DCCF().fit(*tables),
        prsn.rank(*tables, k=3, method="dccf").query("user == '0'"),
    )
    assert model.score([0], lists.item).iloc[0].tolist() == pytest.approx(lists.score.tolist())
    assert model.score([0], range(0, 30, 2)).mean(axis=None) > model.score([0]).mean(axis=None)


def test_mistakes_are_named(tables, tmp_path):
    model = dccf.BPR(QUICK).fit(tables[0])
    with pytest.raises(prsn.InputError, match="'99' is not in"):
        model.score([99])
    with pytest.raises(prsn.InputError, match="needs a table of items"):
        prsn.DCCF().fit(tables[0])
    model.save(tmp_path / "model")
    with pytest.raises(prsn.InputError, match="not Recommender dccf"):
        prsn.DCCF.load(tmp_path / "model")
