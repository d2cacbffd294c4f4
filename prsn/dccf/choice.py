"""Choosing a ranker and its settings on held-out likes, and refitting it on all rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from tqdm import tqdm

from prsn.arrays import Floats, stream
from prsn.dccf.inputs import Interactions, make_task
from prsn.dccf.methods import fit
from prsn.dccf.metrics import Scorer, evaluate_lists
from prsn.dccf.plain import with_new_items
from prsn.dccf.ranker import Ranker, Settings, sized_settings
from prsn.dccf.task import Lists, RankingTask, as_matrix, as_pairs, positions

# Each family's settings, with a sound default first.
GRIDS = {
    "item-knn": [
        Settings(neighbors=k, penalty=p)
        for k, p in [(100, 10), (30, 0), (30, 30), (300, 0), (300, 100)]
    ],
    "ease": [Settings(penalty=penalty) for penalty in (300, 10, 30, 100, 1000, 3000)],
    "als": [
        Settings(width, penalty=penalty, confidence=confidence)
        for width, penalty, confidence in [
            *[(64, 30, 10), (64, 10, 3), (64, 100, 10), (64, 100, 30)],
            *[(16, 3, 3), (16, 30, 10), (4, 3, 3), (4, 10, 10)],
        ]
    ],
    "popularity": [Settings()],
}
K, FOLDS, MOST_JUDGED = 10, 5, 4000  # folds are added until about twice this many lists are judged
TRAILING = 0.85  # a candidate below this share of the best is not tried again
LARGE, SAMPLE = 300_000, 50_000  # likes
Candidate = tuple[str, Settings]


@dataclass
class Choice:
    """A fitted ranker, and how it was chosen."""

    method: str
    ranker: Ranker
    scorer: Scorer
    report: dict[str, Any]  #: the fields validation, comparison and notes of report.json


class Contest:
    """Candidates' nDCG@10 on the folds of some interactions, whose items have `features`."""

    def __init__(self, data: Interactions, features: Floats, **options: Any) -> None:
        self.data, self.features, self.options = data, features, options
        self.checks: dict[Candidate, int] = {}

    def settle(self, method: str, settings: Settings | None, test: Lists | None = None) -> Choice:
        """Choose among all methods if `method` is ``"auto"``, or else fit that one."""
        if method == "auto":
            return self.choose([*GRIDS, *["dccf"] * bool(self.features.any())], test, settings)
        if method in GRIDS and method != "popularity" and settings is None:
            return self.choose([method], test)
        task = make_task(self.data.liked, self.data.seen, self.features, self.options["seed"])
        settings = settings or sized_settings(len(task.liked))
        scorer = (ranker := fit(method, task, settings, **self.options)).scorer()
        check = {"measure": "nDCG@5 among 1,001 items", "pairs": task.validation.relevant.nnz}
        if check["pairs"]:
            popularity = fit("popularity", task, settings).scorer()
            for name, each in {"ndcg": scorer, "popularity_ndcg": popularity}.items():
                check[name] = evaluate_lists(each, task.validation)["ndcg"]
        return Choice(method, ranker, scorer, {"validation": check, "comparison": [], "notes": []})

    def choose(
        self, methods: list[str], test: Lists | None, dccf: Settings | None = None
    ) -> Choice:
        """`test` takes the place of the folds. On large data, a family must first earn its grid."""
        liked, seen, notes = self.data.liked, self.data.seen, []
        grids = GRIDS | {"dccf": [dccf or sized_settings(liked.nnz)]}
        field = [(method, each) for method in methods for each in grids[method]]
        folds = [(liked, seen, test)] if test else self._folds(liked, seen)
        scores: dict[Candidate, list[float]] = {each: [] for each in field}
        if liked.nnz > LARGE and folds:
            if "dccf" in methods and not self._dccf_leads_on_a_sample():
                field = field[:-1]
                notes.append(
                    f"DCCF trailed on a sample of about {SAMPLE:,} likes, and was dropped."
                )
            firsts = [each for each in field if each[1] is grids[each[0]][0]]
            leader = self._round(firsts, folds[0], scores)[0][0]
            rest = [each for each in field if each[0] == leader and each not in firsts]
            self._round(rest, folds[0], scores)
            field, folds = sorted(firsts + rest, key=lambda each: -scores[each][0]), folds[:1]
            notes.append(f"The input is large, so only the leader, {leader}, was tuned further.")
        else:
            for fold in folds:
                field = self._round(field, fold, scores)
        if not folds:  # nothing can be held out, so take the safest
            field = [next((each for each in field if each[0] == "dccf"), field[0])]
        method, settings = winner = field[0]
        settings = replace(settings, patience=self.checks.get(winner, settings.patience))
        ranker = self._fit(method, settings, liked, seen, False)
        table = pd.DataFrame(
            [
                (each[0], np.mean(found), len(found), each == winner)
                for each, found in scores.items()
                if found
            ],
            columns=["method", "ndcg", "folds", "won"],
        ).sort_values(["won", "folds", "ndcg"], ascending=False)
        comparison = table.drop_duplicates("method").drop(columns="won").to_dict("records")
        check = {"measure": f"nDCG@{K}", "pairs": sum(lists.relevant.nnz for *_, lists in folds)}
        if folds:
            best = {row["method"]: row["ndcg"] for row in comparison}
            check |= {"ndcg": best[method], "popularity_ndcg": best.get("popularity")}
        report = {"validation": check, "comparison": comparison, "notes": notes}
        return Choice(method, ranker, self._scorer(method, ranker, seen), report)

    def _round(
        self, field: list[Candidate], fold: Any, scores: dict[Candidate, list[float]]
    ) -> list[Candidate]:
        """Score each candidate on one more fold. Returns those who keep up, best first."""
        liked, seen, lists = fold
        for each in tqdm(field, "candidates", disable=not self.options["progress"], leave=False):
            ranker = self._fit(each[0], each[1], liked, seen, True)
            if each[0] == "dccf":
                self.checks[each] = int(ranker.history["validation"].argmin()) + 1
            scores[each].append(
                evaluate_lists(self._scorer(each[0], ranker, seen), lists, k=K)["ndcg"]
            )
        means = {each: np.mean(scores[each]) for each in field}
        ranked = sorted(field, key=lambda each: -means[each])
        return [each for each in ranked if means[each] >= TRAILING * means[ranked[0]]]

    def _fit(
        self, method: str, settings: Settings, liked: csr_array, seen: csr_array, stop_early: bool
    ) -> Ranker:
        nothing = csr_array(liked.shape, dtype=bool)
        task = RankingTask(self.features, as_pairs(liked), as_pairs(seen), Lists(nothing, nothing))
        if stop_early and method == "dccf":
            task = make_task(liked, seen, self.features, self.options["seed"])
        return fit(method, task, settings, **self.options)

    def _scorer(self, method: str, ranker: Ranker, seen: csr_array) -> Scorer:
        if method == "dccf":
            return ranker.scorer()
        return with_new_items(ranker.scorer(), self.features, seen.sum(axis=0))

    def _folds(self, liked: csr_array, seen: csr_array, most: int = MOST_JUDGED) -> list[Any]:
        """Each fold holds out a fifth of some users' likes, and ranks every item that is left."""
        rng, pairs, sizes = (
            stream(self.options["seed"], "split", 1),
            as_pairs(liked),
            np.diff(liked.indptr),
        )
        users, eligible, folds = pairs[:, 0], np.flatnonzero(sizes > 1), []
        part = (
            positions(users, rng.random(len(users))) + rng.integers(FOLDS, size=len(sizes))[users]
        ) % FOLDS
        for fold in range(min(FOLDS, -(-2 * most // max(1, min(most, len(eligible)))))):
            judged = np.isin(users, rng.permutation(eligible)[:most])
            if (held := as_matrix(pairs[judged & (part == fold)], liked.shape)).nnz:
                folds.append((liked > held, seen > held, Lists(held, seen > held, full=True)))
        return folds

    def _dccf_leads_on_a_sample(self) -> bool:
        """A sample of users is sparser than the whole, which favours a model of content."""
        data, rng = self.data, stream(self.options["seed"], "split", 2)
        users = np.flatnonzero(rng.random(data.liked.shape[0]) < SAMPLE / data.liked.nnz)
        items = np.flatnonzero(data.liked[users].sum(axis=0))
        sample = Contest(data, self.features[items], **self.options)
        field = [
            ("dccf", sized_settings(SAMPLE)),
            *((name, grid[0]) for name, grid in GRIDS.items()),
        ]
        folds = sample._folds(data.liked[users][:, items], data.seen[users][:, items], 1000)
        scores: dict[Candidate, list[float]] = {each: [] for each in field}
        return bool(folds) and sample._round(field, folds[0], scores)[0][0] == "dccf"
