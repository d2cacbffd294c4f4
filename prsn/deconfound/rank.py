"""Top-k lists for a user's own interactions and items, in their own ids."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from prsn.arrays import Floats, Ints
from prsn.data.reading import Layout, Source, read_table
from prsn.deconfound import features
from prsn.deconfound.inputs import Interactions, interactions_of
from prsn.deconfound.methods import METHODS, fit
from prsn.deconfound.metrics import Scorer, evaluate_lists, top_items, user_blocks
from prsn.deconfound.ranker import Settings
from prsn.deconfound.task import RankingTask, as_pairs, positions, real_plus_n
from prsn.deconfound.text import TEXT_MODEL
from prsn.errors import InputError, require_known, require_seed
from prsn.files import check_folder, csv_bytes, write_together
from prsn.models.training import pick_device

FORMAT = 1
MAX_SCORES, MAX_LISTED, MAX_HELD_OUT = 10**11, 10**8, 2000


def rank(
    interactions: Source,
    items: Source,
    out: Path | str | None = None,
    *,
    k: int = 10,
    method: str = "dccf",
    users: Source | None = None,
    text: Sequence[str] = (),
    numeric: Sequence[str] = (),
    min_rating: float | None = None,
    skip_unknown: bool = False,
    layout: Layout | None = None,
    text_model: str = TEXT_MODEL,
    settings: Settings | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> pd.DataFrame:
    """Fit a ranker, and list each user's best `k` items among those they have no row for.

    Args:
        interactions: Columns user and item; optionally clicked, and rating with `min_rating`.
        items: Column item, and columns of text or numbers that describe what the item is.
        out: A folder for `recommendations.csv` and `report.json`.
        users: A table whose column user names who gets a list; by default all who like something.
        text, numeric: The item columns to use. If neither is given, all are, by their look.
        skip_unknown: Drop and count the rows whose item is not in `items`, instead of stopping.

    Returns:
        Columns user, rank, item and score. ``attrs["report"]`` holds what was read, merged and
        skipped, and the validation nDCG@5 of the method and of popularity.
    """
    require_known("method", method, METHODS)
    require_seed(seed)
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    device, layout = str(pick_device(device)), layout or Layout()
    if out is not None:
        names, inputs = ["recommendations.csv", "report.json"], [interactions, items, users]
        check_folder(Path(out), names, inputs, lambda report: names * ("method" in report))
    needed = ["user", "item"] + ["rating"] * (min_rating is not None)
    log = read_table(interactions, "the interactions", needed, ["clicked"], layout=layout)
    named = list(dict.fromkeys([*text, *numeric]))
    rows = read_table(items, "the items", ["item", *named], layout=layout, others=not named)
    catalogue = features.one_row_each(rows)
    data = interactions_of(log, catalogue, min_rating, skip_unknown)
    wanted = None if users is None else read_table(users, "the users", ["user"], layout=layout)
    listed, n_items = data.listed(wanted), len(data.items)
    if len(listed) * n_items > MAX_SCORES or len(listed) * min(k, n_items) > MAX_LISTED:
        raise InputError(
            f"Lists for {len(listed):,} users pass the limit of {MAX_SCORES:,} scores or "
            f"{MAX_LISTED:,} rows. Name fewer users with --users, or lower k."
        )

    text, numeric = (text, numeric) if named else features.column_kinds(catalogue)
    vectors = features.numeric_features(catalogue, numeric)
    vectors += features.text_features(catalogue, text, text_model, device=device, progress=progress)
    task = _task(data, features.require_variety(vectors, catalogue), seed)
    settings = settings or sized_settings(len(task.liked))
    scorer = fit(method, task, settings, seed=seed, device=device, progress=progress).scorer()
    result = _lists(scorer, data, listed, k, seed, progress)

    report: dict[str, Any] = {"format": FORMAT, "method": method, "seed": seed, **data.counts}
    report["repeated_rows"] += len(rows) - len(catalogue)
    report |= {"text": list(text), "numeric": list(numeric), "settings": asdict(settings)}
    report["validation"] = {"pairs": task.validation.relevant.nnz}
    if task.validation.relevant.nnz:
        popularity = fit("popularity", task, settings).scorer()
        for name, each in {"ndcg": scorer, "popularity_ndcg": popularity}.items():
            report["validation"][name] = evaluate_lists(each, task.validation)["ndcg"]
    if out is not None:
        files = {Path(out, "report.json"): json.dumps(report, indent=2).encode()}
        write_together(files | {Path(out, "recommendations.csv"): csv_bytes(result)})
    result.attrs["report"] = report
    return result


def sized_settings(n_pairs: int) -> Settings:
    """A pass has 25 batches until they would outgrow the cache, and then more.

    The penalty falls with their number, so that it keeps its weight against the data.
    """
    batch_size = int(np.clip(n_pairs // 25, 8, 4096))
    excess = max(1, n_pairs / (25 * 4096))
    passes = int(np.clip(12 / excess, 1, 3))
    return Settings(32, 0.004, 0.01 / excess, batch_size, passes, checks=16, patience=4)


def _task(data: Interactions, vectors: Floats, seed: int) -> RankingTask:
    """Validate on one like each from users with three or more: a tenth of all likes at most."""
    rng, liked = np.random.default_rng([seed, 4]), as_pairs(data.liked)
    users = liked[:, 0]
    one_each = (positions(users, rng.random(len(users))) == 0) & (np.bincount(users)[users] >= 3)
    held = rng.permutation(liked[one_each])[: min(MAX_HELD_OUT, len(liked) // 10)]
    validation = real_plus_n(held, data.seen, 1000, rng)
    liked, seen = (as_pairs(part > validation.relevant) for part in (data.liked, data.seen))
    return RankingTask(vectors, liked, seen, validation)


def _lists(
    scorer: Scorer, data: Interactions, users: Ints, k: int, seed: int, progress: bool
) -> pd.DataFrame:
    parts, n_blocks = [], len(user_blocks(len(users), len(data.items)))
    lists = top_items(scorer, users, data.seen, full=True, k=k, seed=seed)
    for who, best, scores in tqdm(lists, "lists", n_blocks, disable=not progress, leave=False):
        row, place = np.nonzero(np.isfinite(scores.numpy()))
        parts.append((who[row], place + 1, best.numpy()[row, place], scores.numpy()[row, place]))
    user, place, item, score = map(np.concatenate, zip(*parts, strict=True))
    user, item = data.users.names[user], data.items.names[item]
    return pd.DataFrame({"user": user, "rank": place, "item": item, "score": score})
