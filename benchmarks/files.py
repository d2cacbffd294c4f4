"""Whole commands on large files, beside the first release and beside other libraries.

Usage for one row: python -m benchmarks.files NAME FOLDER
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import process, side_by_side

RELEASED, PATIENCE = "9c5ef19", 6
STEER = "steer log.csv edges.csv --item 0 --targets targets.csv --costs costs.csv --budget 100"


def files(size: str, root: Path) -> Path:
    if not (root / size / "truth.npz").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.large", size, root / size], check=True)
    return root / size


def command(
    words: str, folder: Path, released: bool = False, before: str = "", limit: float = 0
) -> tuple[float, float, Path]:
    """Seconds, peak megabytes and the output's folder, in a new process with nothing compiled."""
    scratch, start = Path(tempfile.mkdtemp(dir=folder)), "import sys; "
    if released:
        archive = subprocess.check_output(["git", "archive", RELEASED, "prsn"])
        subprocess.run(["tar", "xC", scratch], input=archive, check=True)
        start += f"sys.path.insert(0, {str(scratch)!r}); "
    arguments = ["-c", f"{start}{before}from prsn.cli import main; main()", *words.split()]
    out = scratch / "out"
    return *process(
        [*arguments, "--out", str(out)], str(folder), str(scratch / "numba"), limit
    ), out


def steer(size: str, root: Path, beside: bool) -> dict:
    folder = files(size, root)
    seconds, peak, out = command(STEER, folder)
    theirs, _, old = command(STEER, folder, released=True) if beside else (None, None, None)
    from benchmarks.large import true_gain

    outcome = f"wins {true_gain(folder, out / 'plan.csv'):.1f} of {true_gain(folder):.1f} clicks"
    outcome += f", against {true_gain(folder, old / 'plan.csv'):.1f}" if old else ""
    row = dict(seconds=seconds, peak_mb=peak, outcome=outcome)
    return row | dict(peer="0.1.0", peer_seconds=theirs) if beside else row


def spillover(root: Path) -> dict:
    seconds, peak, out = command("spillover log.csv edges.csv", files("3m-timed", root))
    verdict = json.loads((out / "report.json").read_bytes())["verdict"]
    return dict(seconds=seconds, peak_mb=peak, outcome=verdict)


def rank(root: Path) -> dict:
    """The release takes so long that it is stopped at `PATIENCE` times our time."""
    words, folder = "rank log.csv items.csv", files("3.7m", root)
    seconds, peak, out = command(words, folder)
    report = json.loads((out / "report.json").read_bytes())
    scores = "nDCG@10 {ndcg:.4f}, popularity {popularity_ndcg:.4f}".format(**report["validation"])
    theirs, _, old = command(words, folder, released=True, limit=PATIENCE * seconds)
    stopped = "; the peer was stopped unfinished" * (not (old / "report.json").exists())
    outcome = f"{report['method']}, {scores}{stopped}"
    return dict(seconds=seconds, peak_mb=peak, outcome=outcome, peer="0.1.0", peer_seconds=theirs)


def paper(root: Path) -> dict:
    """One seed of the four experiments on three datasets. Every model takes 400 steps."""
    fixed = (
        "import prsn.{}.mf as m; "
        "m.train = lambda *a, train=m.train, **k: train(*a, **k | dict(epochs=40, patience=40)); "
    )
    worlds = "import prsn; [prsn.Study(name).world for name in ['ciao', 'epinions', 'filmtrust']]"
    subprocess.run([sys.executable, "-c", worlds], check=True)
    seconds, peak, _ = command("run paper", root, before=fixed.format("estimators"))
    theirs = command("run paper", root, released=True, before=fixed.format("models"))[0]
    return dict(seconds=seconds, peak_mb=peak, peer="0.1.0", peer_seconds=theirs)


def together(words: str, root: Path) -> dict:
    """Two runs at once take twice the time of one at most, unless their threads stall."""
    alone, peak, _ = command(words, folder := files("1m", root))
    with ThreadPoolExecutor() as pool:
        seconds = max(run[0] for run in pool.map(command, [words] * 2, [folder] * 2))
    return dict(seconds=seconds, peak_mb=peak, peer="one after the other", peer_seconds=2 * alone)


def regression(root: Path) -> dict:
    """Clicks on a given dose, with three sets of fixed effects and errors clustered by item."""
    import pyfixest

    from prsn import Layout
    from prsn.advise.inputs import read_records
    from prsn.advise.regression import Regression
    from prsn.advise.sample import Sample

    folder = files("3m-timed", root)
    records = read_records(folder / "log.csv", folder / "edges.csv", Layout(), None)
    log, sample, slopes = records.log, Sample(records.log, records.graph), []
    table = pd.DataFrame(dict(zip("abc", sample.effects, strict=True)))
    table = table.assign(y=1.0 * log.clicks, dose=sample.dose.astype(float), item=log.items)

    def ours() -> None:
        fit = Regression(log.clicks, sample.effects, clusters=[log.items])
        slopes.append(fit.slope(fit.net(sample.dose)).value)

    def theirs() -> None:
        fit = pyfixest.feols("y ~ dose | a + b + c", table, vcov={"CRV1": "item"})
        slopes.append(fit.coef()["dose"])

    seconds, peer = side_by_side(ours, theirs, rounds=2)
    assert np.allclose(slopes, slopes[0], rtol=1e-4)
    return dict(seconds=seconds, peer="pyfixest", peer_seconds=peer, outcome="the same slope")


def quick_lists(root: Path) -> dict:
    """Fit, and list ten items for every user, with a tenth of the likes held out."""
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    import prsn
    from prsn.dccf import Settings

    likes = pd.read_csv(files("3.7m", root) / "log.csv").query("clicked == 1")[["user", "item"]]
    held = np.random.default_rng(0).random(len(likes)) < 0.1
    train, test = likes[~held], likes[held & likes["user"].isin(likes["user"][~held])]

    def ours() -> pd.DataFrame:
        return prsn.rank(train, method="item-knn", settings=Settings(penalty=10))

    def theirs() -> pd.DataFrame:
        matrix, users = (
            csr_matrix((np.ones(len(train)), train.to_numpy().T)),
            train["user"].unique(),
        )
        model = AlternatingLeastSquares(64, 30, 10, random_state=0)
        model.fit(matrix, show_progress=False)
        items = model.recommend(users, matrix[users], 10)[0].ravel()
        ranks = np.tile(np.arange(1, 11), len(users))
        return pd.DataFrame({"user": users.repeat(10), "rank": ranks, "item": items})

    def judged(make) -> tuple[float, float]:
        started, lists = time.perf_counter(), make()
        seconds, worth = time.perf_counter() - started, 1 / np.log2(np.arange(10) + 2)
        hits, sizes = (
            lists.astype({"user": int, "item": int}).merge(test),
            test["user"].value_counts(),
        )
        perfect = worth.cumsum()[sizes[hits["user"]].clip(upper=10) - 1]
        return seconds, np.sum(worth[hits["rank"] - 1] / perfect) / len(sizes)

    (seconds, ndcg), (peer, other) = judged(ours), judged(theirs)
    outcome = f"nDCG@10 {ndcg:.4f} against {other:.4f}"
    return dict(seconds=seconds, peer="implicit's ALS", peer_seconds=peer, outcome=outcome)


# Commands come first, since a new process inherits its parent's peak memory.
ROWS = {
    "steer, 30 million rows": partial(steer, "30m", beside=False),
    "spillover, 3 million timed rows": spillover,
    "rank, 3.7 million rows": rank,
    "steer, 1 million rows": partial(steer, "1m", beside=True),
    "run paper, 400 steps a model": paper,
    "Two of steer at once": partial(together, STEER),
    "Two of run rq1 at once": partial(together, "run rq1 --dataset filmtrust --group-size 50"),
    "One regression, 3 million rows": regression,
    "Item neighbours, 3.7 million rows": quick_lists,
}
COLUMNS = ["work", "seconds", "peak_mb", "outcome", "peer", "peer_seconds"]


def measure() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as root:
        rows = [{"work": work} | row(Path(root)) for work, row in ROWS.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


if __name__ == "__main__":
    print(json.dumps({"work": sys.argv[1]} | ROWS[sys.argv[1]](Path(sys.argv[2]))))
