"""Identities that the front door, FastDCCF and the baselines must satisfy."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import ks_2samp, kstest, norm

from prsn.dccf import baselines
from prsn.dccf.exposure import Exposure, RandomExposure
from prsn.dccf.frontdoor import FrontDoor
from prsn.dccf.methods import METHODS, fit
from prsn.dccf.metrics import evaluate_lists
from prsn.dccf.network import ND, NS, FastDCCF
from prsn.dccf.ranker import PAPER, Settings
from prsn.dccf.task import RankingTask, as_matrix, real_plus_n, split
from prsn.dccf.worlds import ConfoundedWorld
from prsn.errors import InputError
from prsn.teaching.plain_dccf import NaiveDCCF

SMALL = Settings(width=4, samples=3, noise=0.5)
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def checkerboard(n_features=6):
    """Each user likes 12 of the 15 items of their own parity, which feature 0 reveals."""
    rng = np.random.default_rng(0)
    pairs = np.array([(u, 2 * v + u % 2) for u in range(24) for v in rng.permutation(15)[:12]])
    features = rng.normal(0, 0.3, (30, n_features))
    features[:, 0] = 2.0 * (np.arange(30) % 2) - 1
    train, *held = split(pairs, "rand", rng)
    validation, test = (real_plus_n(p, as_matrix(pairs, (24, 30)), None, rng) for p in held)
    return RankingTask(features, train, train, validation, in_time_order=True), test


TASK, TEST = checkerboard()


def scrambled(form, settings=SMALL, task=TASK, device="cpu"):
    """A model with weights of ordinary size, the same for every form of DCCF."""
    needs = issubclass(form, FastDCCF | NS)
    extra = {"exposure": Exposure(scrambled(baselines.MF, device=device))} if needs else {}
    model = form(task, settings, 0, device, **extra).eval().requires_grad_(False)
    for weights in model.parameters():
        weights *= 70
    return model


def repeated(model, n=4000):
    """User 1's score for item 2, n times over, as the second user of a batch."""
    return model(model.index([0, 1]), model.index(np.full((2, n), 2)))[1].cpu().numpy()


def every_pair(model):
    return model(torch.arange(24), torch.arange(30).expand(24, 30))


@pytest.mark.parametrize("alignment", [0, 0.8])
def test_front_door_formula_equals_the_truth_on_sd1_only(alignment):
    sd1, sd2 = (ConfoundedWorld(0, direct=direct, alignment=alignment) for direct in (0, 0.5))
    for user in range(3):
        assert np.abs(sd1.front_door(user) - sd1.truth(user)).max() < 1e-12
        assert np.abs(sd1.observational(user) - sd1.truth(user)).max() > 0.2
        assert np.abs(sd2.front_door(user) - sd2.truth(user)).max() > 0.05


def test_without_confounding_seeing_equals_doing():
    world = ConfoundedWorld(0, confounding=0)
    assert world.observational(0) == pytest.approx(world.truth(0))


def test_the_log_follows_the_stated_probabilities():
    world = ConfoundedWorld(1, direct=0.5, shape=(3, 4))
    log = world.log(60_000, np.random.default_rng(0))
    for user, (items, liked) in enumerate(zip(log.items, log.liked, strict=True)):
        shares = np.bincount(items) / len(items)
        assert shares == pytest.approx(world.p_context[user] @ world.p_item(user), abs=0.01)
        rates = np.bincount(items, liked) / np.bincount(items)
        assert rates == pytest.approx(world.observational(user), abs=0.03)


def test_fitted_front_door_recovers_the_truth_and_naive_the_observed_rates():
    world = ConfoundedWorld(0, shape=(40, 30))
    model = FrontDoor(world.log(2000, np.random.default_rng(0)), world.features)

    def distance(one, other):
        return np.mean([np.abs(one(user) - other(user)) for user in range(40)])

    assert distance(model.adjusted, world.truth) < 0.035
    assert distance(model.naive, world.observational) < 0.035
    assert distance(world.observational, world.truth) > 0.1


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("n_features", [3, 9])
@pytest.mark.parametrize(
    "settings",
    [
        SMALL,
        replace(SMALL, samples=0),
        replace(SMALL, include_target=False),
        replace(PAPER, width=4),
    ],
)
@pytest.mark.parametrize("training", [False, True])
def test_fast_and_naive_scores_have_one_distribution(settings, n_features, training, device):
    task = checkerboard(n_features)[0]
    fast, naive = (
        scrambled(f, settings, task, device).train(training) for f in (FastDCCF, NaiveDCCF)
    )
    naive.generator.manual_seed(1)
    assert ks_2samp(repeated(fast), repeated(naive)).pvalue > 0.001


@pytest.mark.parametrize("form", [FastDCCF, NaiveDCCF])
def test_mean_score_matches_the_closed_form(form):
    model = scrambled(form, replace(SMALL, samples=1))
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    a = weights["items"] @ weights["w_q"].T + weights["w_m"] @ TASK.features[2] + weights["biases"]
    t = 0.5 * np.linalg.norm(weights["w_m"], axis=1)
    f = (a * norm.cdf(a / t) + t * norm.pdf(a / t)) @ weights["users"][1]
    e = (model.exposure.items @ model.exposure.users[1]).numpy()
    exact = np.mean([softmax(e[[2, other]]) @ f[[2, other]] for other in range(30)])
    scores = repeated(model, 40_000)
    assert scores.mean() == pytest.approx(exact, abs=4 * float(scores.std()) / 200)


def test_fast_and_naive_gradients_agree_on_average():
    gradients = []
    for form in (FastDCCF, NaiveDCCF):
        model = scrambled(form, replace(SMALL, noise=2)).requires_grad_().train()
        model(torch.tensor([1]), torch.full((1, 30_000), 2)).mean().backward()
        gradients.append(model.w_m.grad)
    assert (gradients[0] - gradients[1]).norm() < 0.03 * gradients[1].norm()


def test_users_who_share_their_noise_do_not_share_their_errors():
    """Without the signs, the mean over 64 equal users would be as noisy as one of them."""
    model = scrambled(FastDCCF, replace(SMALL, samples=0, noise=0.05))
    scores = model(torch.full((64,), 1), torch.full((64, 2000), 2))
    assert (scores.mean(0).var() / scores.var()).item() == pytest.approx(1 / 64, rel=0.2)


@pytest.mark.parametrize("settings", [SMALL, replace(PAPER, width=4)])
def test_whole_catalogue_scores_are_seeded_and_distributed_as_single_ones(settings):
    model, user, scores = scrambled(FastDCCF, settings), np.array([1]), []
    assert torch.equal(model.scorer()(user), model.scorer()(user))
    for model.seed in range(400):
        scores.append(model.scorer()(user)[0, 2].item())
    assert ks_2samp(scores, repeated(scrambled(NaiveDCCF, settings))).pvalue > 0.001


def test_without_samples_or_noise_dccf_is_nd():
    plain = scrambled(FastDCCF, replace(SMALL, samples=0, noise=0))
    torch.testing.assert_close(every_pair(plain), every_pair(scrambled(ND)))


@pytest.mark.parametrize(
    "form", [baselines.BiasedMF, baselines.ScoreIPW, baselines.DMF, baselines.DCF, ND, NS]
)
def test_catalogue_and_pair_scores_agree(form):
    model = scrambled(form)
    torch.testing.assert_close(model.scorer()(np.arange(24)), every_pair(model))


def test_dropout_keeps_the_stated_share_and_the_mean():
    hidden = scrambled(ND).train().activate(torch.tensor([1.0, -1.0]).repeat(50_001, 1))
    assert set(hidden[:, 0].tolist()) == {0, 1.25} and not hidden[:, 1].any()
    assert hidden[:, 0].mean().item() == pytest.approx(1, abs=0.01)


def test_random_exposure_is_a_fixed_uniform_matrix():
    users, cpu = torch.arange(24), torch.device("cpu")
    exposure = RandomExposure(TASK, 0, cpu)
    scores = exposure(users, torch.arange(30).expand(24, 30))
    torch.testing.assert_close(scores, exposure.of_all_items(users).T)
    assert kstest(scores.ravel(), "uniform").pvalue > 0.01
    assert not RandomExposure(TASK, 0, cpu, high=0).of_all_items(users).any()


def test_inverse_propensities_divide_the_score_or_the_loss():
    plain, score, loss = map(scrambled, [baselines.BiasedMF, baselines.ScoreIPW, baselines.LossIPW])
    pi = torch.tensor(TASK.counts / TASK.counts.max()).sqrt().float()
    g = plain.users @ plain.items.T + plain.user_bias + plain.item_bias.T + plain.offset
    torch.testing.assert_close(every_pair(score), g / pi)
    bpr = -(g[0, 3] - g[0, 4]).sigmoid().log()
    torch.testing.assert_close(loss.loss(torch.tensor([0]), torch.tensor([[3, 4]]))[0], bpr / pi[3])


def test_decrs_is_the_sum_of_all_pairwise_products():
    groups = np.random.default_rng(0).dirichlet(np.ones(3), 30)
    model = scrambled(baselines.DecRS, task=replace(TASK, groups=groups))

    def bi(*vectors):
        return sum(a * b for a, b in combinations(vectors, 2))

    p, member = model.users[1], model.member[2]
    m_u = bi(p, *(model.share * model.confounders))
    score = bi(p, model.items[2], *(member[:, None] * model.groups), m_u).sum()
    score = (
        score + model.user_bias[1] + model.item_bias[2] + member @ model.group_bias + model.offset
    )
    torch.testing.assert_close(every_pair(model)[1, 2], score[0])


def test_drift_is_zero_for_a_steady_user_and_one_for_the_most_changed():
    liked = np.array([[0, 0], [1, 0], [0, 2], [1, 1]])
    rho = baselines.drift(replace(TASK, liked=liked), np.eye(2)[np.arange(30) % 2])
    assert rho[:3].tolist() == [0, 1, 0]


def test_poisson_factors_reconstruct_the_blocks():
    theta, beta = baselines.poisson_factors(TASK.liked, TASK.shape, np.random.default_rng(0))
    rates, same = theta @ beta.T, np.add.outer(range(24), range(30)) % 2 == 0
    assert rates[same].mean() > rates[~same].mean()
    # At the fixed point, an item's Gamma shapes add up to 20 priors plus its count.
    assert beta @ (0.3 + theta.sum(0)) == pytest.approx(20 * 0.3 + TASK.counts, rel=0.01)


def test_extreme_scores_give_a_finite_loss_and_gradient():
    model = baselines.MF(TASK, replace(SMALL, width=1), 0)
    model.users.data[0], model.items.data[:2] = 1, torch.tensor([[-200.0], [200.0]])
    loss = model.loss(torch.tensor([0, 0]), torch.tensor([[0, 1], [1, 0]])).sum()
    loss.backward()
    assert loss.item() == 400 and model.items.grad[:2, 0].tolist() == [-1, 1]


def test_a_user_with_every_item_is_skipped():
    everything = np.column_stack([np.zeros(30, int), np.arange(30)])
    task = replace(TASK, liked=np.vstack([everything, [[1, 0]]]))
    (loss,) = baselines.MF(task, SMALL, 0).epoch()
    assert loss.item() == pytest.approx(np.log(2), abs=0.01)
    with pytest.raises(InputError, match="every item"):
        fit("mf", replace(TASK, liked=everything), SMALL)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", METHODS[1:])
def test_every_method_learns_the_checkerboard(method, device):
    settings = Settings(16, 0.02, 0.01, 128, passes=12, checks=4, samples=3, dropout=0.1)
    scores = fit(method, TASK, settings, device=device).scorer()(np.arange(24)).cpu().numpy()
    unseen = ~as_matrix(TASK.liked, TASK.shape).toarray()
    best = np.where(unseen, scores, -np.inf).argmax(1)
    assert np.mean(best % 2 == np.arange(24) % 2) > 0.8  # a blind choice gives 0.3


def test_a_fit_follows_its_seed_and_leaves_the_global_generator_alone():
    state, settings = torch.get_rng_state(), replace(SMALL, checks=2)
    one, same, other = (fit("dccf", TASK, settings, seed=seed) for seed in (0, 0, 1))
    assert torch.equal(one.w_m, same.w_m) and not torch.equal(one.w_m, other.w_m)
    assert evaluate_lists(one.scorer(), TEST) == evaluate_lists(same.scorer(), TEST)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("bad", [{"width": 0}, {"dropout": 1}, {"samples": -1}, {"rate": np.nan}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Settings(**bad)
