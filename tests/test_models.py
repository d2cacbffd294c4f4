import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import coo_array
from sklearn.metrics import roc_auc_score

from prsn.errors import InputError
from prsn.harness.methods import MODELS, estimator_class
from prsn.harness.study import Study
from prsn.network.graph import Graph
from prsn.network.log import TEST, TRAIN, VALIDATION, Log, random_split
from prsn.network.prediction import accuracy, auc, predict
from prsn.training.loop import pick_device
from prsn.training.sparse import Sparse

each_model = pytest.mark.parametrize("name", MODELS)


def toy(seed=0, n_users=14, n_items=9, n_rows=70):
    """A log in no particular order, with one user who has no edges and no rows."""
    rng = np.random.default_rng(seed)
    graph = Graph.from_edges(*rng.integers(n_users - 1, size=(2, 40)), n_users)
    users, items = np.divmod(rng.choice((n_users - 1) * n_items, n_rows, replace=False), n_items)
    clicks = rng.random(n_rows) < 0.5
    return Log(n_users, n_items, users, items, clicks, random_split(n_rows, rng)), graph


def built(name, **settings):
    model = estimator_class(name)(**settings)
    model.build(*toy(), torch.Generator().manual_seed(0))
    return model


def assert_same_values_and_gradients(model, fast, naive):
    torch.testing.assert_close(fast, naive)
    weights = torch.linspace(-1, 2, len(fast))
    gradients = [
        torch.autograd.grad(each @ weights, [*model.parameters()]) for each in (fast, naive)
    ]
    torch.testing.assert_close(*gradients)


def test_sparse_products_match_dense_ones():
    log, _ = toy()
    values = np.linspace(-1, 1, len(log), dtype=np.float32)
    matrix = coo_array((values, (log.users, log.items)), (log.n_users, log.n_items))
    model = built("mf")
    fast = (Sparse(matrix) @ model.items * model.users).sum(dim=1)
    naive = (torch.tensor(matrix.toarray()) @ model.items * model.users).sum(dim=1)
    assert_same_values_and_gradients(model, fast, naive)


@pytest.mark.parametrize("width", [3, 6, 20, 64, 300])
def test_dots_of_unsorted_entries_match_dense_ones(width):
    generator, where = torch.Generator().manual_seed(0), ([4, 0, 2, 0], [1, 2, 1, 0])
    vectors = torch.nn.ParameterList(torch.rand(n, width, generator=generator) for n in (5, 3))
    matrix = Sparse(coo_array((np.ones(4), where), (5, 3)))
    naive = (vectors[0] @ vectors[1].T)[where]
    assert_same_values_and_gradients(vectors, matrix.dots(*vectors), naive)
    with pytest.raises(ValueError, match="cannot pair"):
        matrix.dots(vectors[1], vectors[0])


def test_the_loss_is_the_mean_cross_entropy_of_the_training_rows():
    log, model = toy()[0], built("mf")
    rows, clicks = log.split == 0, torch.tensor(log.clicks).float()
    naive = torch.nn.functional.binary_cross_entropy_with_logits(model()[rows], clicks[rows])
    assert_same_values_and_gradients(model, model.loss(0)[None], naive[None])


def test_nirec_equals_its_equations_written_out():
    (log, graph), model = toy(), built("nirec")
    shown, e, naive = set(zip(log.users, log.items, strict=True)), model.users, []
    for u, i in zip(log.users, log.items, strict=True):
        neighbors = graph.neighbors[graph.users == u]
        scores = {v: torch.exp(model.w @ torch.cat([e[v], e[u]])) for v in neighbors}
        heard = torch.zeros(20)
        for v in neighbors:
            attention = scores[v] / (1 + sum(scores.values()))
            heard = heard + ((v, i) in shown) * attention * (e[v] * model.items[i])
        naive.append(torch.cat([e[u] * model.items[i], model.W @ heard]).sum())
    assert_same_values_and_gradients(model, model(), torch.stack(naive))


@pytest.mark.parametrize("links", ["shown", "clicked"])
def test_lightgcn_equals_its_dense_form(links):
    (log, _), model = toy(), built("lightgcn", links=links)
    linked = torch.zeros(log.n_users, log.n_items)
    weights = np.ones(len(log)) if links == "shown" else log.clicks & (log.split == TRAIN)
    linked[log.users, log.items] = torch.tensor(weights, dtype=torch.float32)
    a = linked / (linked.sum(1, keepdim=True) * linked.sum(0)).clamp(min=1).sqrt()
    users = model.users + a @ model.items + a @ a.T @ model.users
    items = model.items + a.T @ model.users + a.T @ a @ model.items
    assert_same_values_and_gradients(model, model(), (users @ items.T)[log.users, log.items])


def test_diffnet_equals_its_dense_form():
    (log, graph), model = toy(), built("diffnet", layers=3)
    trusts = torch.tensor(graph.matrix().toarray())
    mean = trusts / trusts.sum(1, keepdim=True).clamp(min=1)
    users = sum(torch.linalg.matrix_power(mean, layer) for layer in range(4)) @ model.users
    assert_same_values_and_gradients(model, model(), (users @ model.items.T)[log.users, log.items])


@each_model
def test_own_and_effect_add_up_to_the_forward_pass(name):
    model = built(name).freeze()
    assert predict(model, *toy()) == pytest.approx(model().detach().numpy(), abs=1e-5)


@each_model
def test_extreme_scores_give_a_finite_loss_and_gradient(name):
    model = built(name)
    with torch.no_grad():
        for weights in model.parameters():
            weights *= 60
    loss = model.loss(TRAIN)
    loss.backward()
    assert model().abs().max() > 200
    assert loss.isfinite() and all(each.grad.isfinite().all() for each in model.parameters())


def test_a_diverging_loss_stops_with_an_error():
    with pytest.raises(InputError, match="not finite"):
        estimator_class("mf")(rate=1e30).fit(*toy(), seed=0)


def test_early_stopping_restores_the_best_weights():
    model = estimator_class("mf")(epochs=50, patience=3).fit(*toy(), seed=0)
    validation = model.history["validation"]
    assert len(validation) == validation.argmin() + 4
    assert model.loss(VALIDATION).item() == pytest.approx(validation.min())


@each_model
def test_a_fit_depends_on_its_seed_and_its_own_rows_alone(name):
    log, graph = toy()

    def users(model, log, seed=0):
        return model.fit(log, graph, seed=seed, device="cpu").fitted["users"]

    fresh = users(estimator_class(name)(epochs=2), log)
    used = estimator_class(name)(epochs=2).fit(*toy(1, n_users=20), seed=5)
    assert (users(used, log) == fresh).all()
    assert (users(used, replace(log, clicks=log.clicks ^ (log.split == TEST))) == fresh).all()
    assert (users(used, log, seed=1) != fresh).any()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_saved_models_predict_the_same_in_a_new_process_without_a_gpu(device, tmp_path):
    expected = []
    for name, kind in zip(MODELS, map(estimator_class, MODELS), strict=True):
        model = kind(epochs=1).fit(*toy(), seed=0, device=device)
        model.save(tmp_path / name)
        expected += [*model.own(np.arange(5), 3), *model.effect(np.arange(5), 3)]
    script = """
import os
os.environ["CUDA_VISIBLE_DEVICES"] = ""
import numpy as np
from prsn.harness.methods import MODELS, estimator_class
for name, kind in zip(MODELS, map(estimator_class, MODELS), strict=True):
    model = kind.load(name)
    print(*model.own(np.arange(5), 3), *model.effect(np.arange(5), 3))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert [float(each) for each in printed.split()] == pytest.approx(expected, abs=1e-6)


def test_foreign_files_and_unknown_settings_are_refused(tmp_path):
    built("mf").freeze().save(tmp_path / "mf")
    torch.save({"users": torch.zeros(1)}, tmp_path / "pickled")
    with pytest.raises(InputError, match="holds MF, not NIRec"):
        estimator_class("nirec").load(tmp_path / "mf")
    with pytest.raises(InputError, match="cannot be read"):
        estimator_class("mf").load(tmp_path / "pickled")
    with pytest.raises(InputError, match="'lr'"):
        estimator_class("mf")(lr=0.1)
    with pytest.raises(InputError, match="'tpu'"):
        pick_device("tpu")


@each_model
@pytest.mark.cuda
def test_cuda_agrees_with_the_cpu(name):
    def loss_and_gradients(model):
        loss = model.loss(TRAIN)
        return [each.cpu() for each in (loss, *torch.autograd.grad(loss, [*model.parameters()]))]

    on_gpu, on_cpu = loss_and_gradients(built(name).cuda()), loss_and_gradients(built(name))
    torch.testing.assert_close(on_gpu, on_cpu, atol=1e-5, rtol=1e-4)


def test_auc_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores, clicks = rng.integers(5, size=200), rng.random(200) < 0.3
    assert auc(scores, clicks) == pytest.approx(roc_auc_score(clicks, scores))


def test_nirec_trained_afresh_on_the_authors_log(data):
    study = Study("ciao-release")
    assert accuracy(study.model("nirec"), study.log, study.graph).loc["validation", "auc"] >= 0.92
