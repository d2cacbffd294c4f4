import numpy as np
import pandas as pd
import pyfixest as pf
import pytest

from benchmarks.logs import draw
from prsn import Layout
from prsn.advise.inputs import read_records
from prsn.advise.regression import Regression, Slope, mean
from prsn.advise.sample import Sample

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest
PLAIN = pf.ssc(k_adj=False, G_adj=True)  # G / (G − 1) alone


@pytest.fixture(scope="module")
def rows():
    drawn = draw("skewed timed trend view", 0)
    records = read_records(drawn.log, drawn.edges, Layout(), None)
    log, sample, rng = records.log, Sample(records.log, records.graph), np.random.default_rng(0)
    table = pd.DataFrame(dict(zip(["cell", "period", "user"], sample.effects, strict=True)))
    return table.assign(
        y=1.0 * log.clicks,
        dose=sample.dose,
        z=sample.dose + rng.normal(size=len(log)),
        control=sample.clicked_dose,
        item=log.items,
    )


@pytest.mark.parametrize("instrumented", [False, True])
@pytest.mark.parametrize("cluster", ["item", "user"])
def test_slopes_and_clustered_errors_agree_with_pyfixest(rows, instrumented, cluster):
    column = {name: values.to_numpy() for name, values in rows.items()}
    effects = [column[name] for name in ("cell", "period", "user")]
    fit = Regression(column["y"], effects, [column["control"]], [column[cluster]])
    ours = fit.slope(fit.net(column["z" if instrumented else "dose"]), fit.net(column["dose"]))
    formula = "y ~ control | cell + period + user | dose ~ z"
    formula = formula if instrumented else "y ~ dose + control | cell + period + user"
    theirs = pf.feols(formula, rows, vcov={"CRV1": cluster}, ssc=PLAIN, fixef_rm="none")
    assert ours.value == pytest.approx(theirs.coef()["dose"], rel=1e-5)
    assert ours.error == pytest.approx(theirs.se()["dose"], rel=1e-5)


def test_a_column_that_the_effects_explain_has_no_slope(rows):
    fit = Regression(rows.y.to_numpy(), [rows.user.to_numpy()], clusters=[rows.user.to_numpy()])
    assert np.isnan(fit.slope(fit.net(np.sqrt(rows.user.to_numpy()))).value)


def test_a_clustered_mean_by_hand():
    totals, counts = np.array([10.0, 30.0]), np.array([20.0, 20.0])
    assert mean(totals, counts, np.arange(2)) == pytest.approx((1, 0.5, 1))


def test_few_clusters_widen_the_interval():
    assert Slope(0, 1, 1e9).interval[1] == pytest.approx(1.645, abs=1e-3)
    assert Slope(0, 1, 5).interval[1] == pytest.approx(2.015, abs=1e-3)
    assert Slope(2.015, 1, 5).z == pytest.approx(1.645, abs=1e-3)
