"""One Ciao group of 50 at all 91 gammas: the kernel against the plain reference greedy."""

import numpy as np
import pandas as pd

from benchmarks.timing import side_by_side
from prsn.harness.evaluate import Task, evaluate
from prsn.papers.questions import Replay
from prsn.solve.greedy import GAMMAS, greedy
from prsn.teaching.plain_greedy import reference_greedy

REFERENCE_GROUPS = 10


def measure() -> pd.DataFrame:
    """Both sides build the same groups' problems, search, and score the plans."""
    study = Replay()
    groups, nirec = study.groups(50, items=REFERENCE_GROUPS), study.method("nirec")
    copies = 50  # enough work for the fast side to be timed

    def reference() -> None:
        for group in groups:
            task = Task(study, group)
            problem = task.problem(nirec)
            plans = np.array([reference_greedy(problem, gamma) for gamma in GAMMAS])
            task.score(plans)
            assert (plans == greedy(problem)).all()

    ours, peer = side_by_side(
        lambda: evaluate(study, ["nirec"], groups * copies), reference, rounds=3
    )
    row = {
        "work": "Steer one Ciao group of 50 at 91 gammas",
        "seconds": ours / (copies * len(groups)),
        "peer": "reference greedy",
        "peer_seconds": peer / len(groups),
    }
    return pd.DataFrame([row])
