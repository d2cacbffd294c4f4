"""Top-k lists for a user's own interactions and items, in their own ids."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from prsn.arrays import Ints
from prsn.dccf.choice import Contest
from prsn.dccf.inputs import Interactions, read_interactions, read_likes
from prsn.dccf.methods import METHODS, USES_FEATURES
from prsn.dccf.metrics import Scorer, top_items
from prsn.dccf.ranker import Settings
from prsn.dccf.text import TEXT_MODEL
from prsn.errors import InputError, require_known, require_seed
from prsn.io.files import check_folder, csv_bytes, to_json, write_together
from prsn.io.layout import Layout
from prsn.io.reading import Source, read_table
from prsn.training.loop import pick_device

FORMAT = 1
MAX_SCORES, MAX_LISTED = 10**11, 10**8


def rank(
    interactions: Source,
    items: Source | None = None,
    out: Path | str | None = None,
    *,
    k: int = 10,
    method: str = "auto",
    choose_on: Source | None = None,
    users: Source | None = None,
    text: Sequence[str] = (),
    numeric: Sequence[str] = (),
    category: Sequence[str] = (),
    min_rating: float | None = None,
    skip_unknown: bool = False,
    layout: Layout | None = None,
    text_model: str = TEXT_MODEL,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> pd.DataFrame:
    """Choose and fit a ranker, and list each user's best `k` items among those new to them.

    Args:
        interactions: Columns user and item; optionally clicked, and rating with `min_rating`.
        items: Column item, and columns of text or numbers that describe what the item is.
            Without it, DCCF is left out.
        out: A folder for `recommendations.csv` and `report.json`.
        k: The length of each list.
        method: ``"auto"`` takes the best on held-out likes. Or name one, such as ``"dccf"``.
        choose_on: A later or randomised test, like `interactions`, to choose on instead.
        users: A table whose column user names who gets a list; by default all who like something.
        text, numeric, category: The item columns to use. By default all are, by their look.
        min_rating: A lower rating counts as tried and not liked.
        skip_unknown: Drop and count the rows whose item is not in `items`, instead of stopping.
        settings: For a method that is named, or for DCCF. By default they suit the data.
        layout: Other column names, a separator or an encoding.
        text_model: The sentence model that embeds text.
        seed: Fixes the held-out likes and the training.
        device: ``"auto"`` takes CUDA if there is one.
        progress: Show progress bars.

    Returns:
        Columns user, rank, item and score. ``attrs["report"]`` holds what was read, merged and
        skipped, the method, and how it and its rivals did on held-out likes.

    >>> liked = pd.DataFrame({"user": [*"aabbc"], "item": [*"xyxyx"]})
    >>> prsn.rank(liked, method="popularity")[["user", "item"]].to_numpy().tolist()
    [['c', 'y']]
    """
    require_known("method", method, ["auto", *METHODS])
    require_seed(seed)
    if choose_on is not None and method != "auto":
        raise InputError("--choose-on chooses the method, so leave --method out.")
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    device, layout = str(pick_device(device)), layout or Layout()
    if out is not None:
        names, inputs = (
            ["recommendations.csv", "report.json"],
            [interactions, items, users, choose_on],
        )
        check_folder(Path(out), names, inputs, lambda report: names * ("method" in report))
    data = read_interactions(
        interactions, items, text, numeric, min_rating, skip_unknown, layout, category
    )
    wanted = None if users is None else read_table(users, "users", ["user"], layout=layout)
    listed, n_items = data.listed(wanted), len(data.items)
    if len(listed) * n_items > MAX_SCORES or len(listed) * min(k, n_items) > MAX_LISTED:
        raise InputError(
            f"Lists for {len(listed):,} users pass the limit of {MAX_SCORES:,} scores or "
            f"{MAX_LISTED:,} rows. Name fewer users with --users, or lower k."
        )

    test = None
    if choose_on is not None:
        test = data.held_out(read_likes(choose_on, "test", min_rating, layout), min_rating)
    features = data.features(method in USES_FEATURES, text_model, device=device, progress=progress)
    contest = Contest(data, features, seed=seed, device=device, progress=progress)
    choice = contest.settle(method, settings, test)
    result = _lists(choice.scorer, data, listed, k, seed, progress)

    report: dict[str, Any] = {
        "format": FORMAT,
        "method": choice.method,
        "seed": seed,
        **data.counts,
    }
    report |= data.kinds | {"settings": asdict(choice.ranker.settings), **choice.report}
    if out is not None:
        files = {Path(out, "report.json"): to_json(report, indent=2).encode()}
        write_together(files | {Path(out, "recommendations.csv"): csv_bytes(result)})
    result.attrs["report"] = report
    return result


def _lists(
    scorer: Scorer, data: Interactions, users: Ints, k: int, seed: int, progress: bool
) -> pd.DataFrame:
    parts = []
    with tqdm(desc="lists", total=len(users), disable=not progress, leave=False) as bar:
        for who, best, scores in top_items(scorer, users, data.seen, full=True, k=k, seed=seed):
            listed = row, place = np.nonzero(np.isfinite(scores.numpy()))
            parts.append((who[row], place + 1, best.numpy()[listed], scores.numpy()[listed]))
            bar.update(len(who))
    columns = [*map(np.concatenate, zip(*parts, strict=True))]
    order = np.argsort(columns[0], kind="stable")
    user, place, item, score = (each[order] for each in columns)
    user, item = data.users.names[user], data.items.names[item]
    return pd.DataFrame({"user": user, "rank": place, "item": item, "score": score})
