"""A user's item table as feature vectors."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import Floats
from prsn.dccf.text import embed
from prsn.errors import InputError
from prsn.io.table import Table

Kinds = dict[str, list[str]]  # the columns that are text, numeric and categories
# Matches "12.5", but also "12,5", "$1,200" and "40 %", which must not pass silently as text.
NUMBER_LIKE = r"[\s$€£(+\-−]*[.,]?\d[\d.,'\s]*(?:[eE][+-]?\d+)?[\s$€£%)]*"
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
VECTOR = rf"\[\s*{NUMBER}(?:[,\s]+{NUMBER})*\s*\]"
BLANKS = ["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"]
BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
SAVED_INDEX = r"unnamed: ?\d+|index|level_\d+|__index_level_\d+__|row.?(number|id)?"
CODE = r"(.*[_ ])?(id|code|cat|category|genre|brand|type|class|group|zip)|.*category.*"
MOST_CATEGORIES = 200


def as_text(value: Any) -> str:
    """A cell as plain words, flattening the lists and objects of JSON. A vector keeps brackets."""
    if isinstance(value, Mapping):
        value = [f"{key}: {as_text(part)}" for key, part in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        words = ", ".join(filter(None, map(as_text, value)))
        return f"[{words}]" if re.fullmatch(VECTOR, f"[{words}]") else words
    return "" if pd.isna(value) else str(value).encode(errors="replace").decode().strip()


def one_row_each(items: Table, named: Sequence[str]) -> Table:
    """The item table as text, sorted by id, without exact repeats or a saved index."""
    index = [c for c in items.cells if re.fullmatch(SAVED_INDEX, c, re.I) and c not in named]
    cells = items.cells.drop(columns=index).astype(object).map(as_text)
    cells = cells.assign(item=items.ids("item")).drop_duplicates()
    rule = "an earlier row describes it differently"
    replace(items, cells=cells).refuse("item", cells["item"].duplicated(), rule)
    return replace(items, cells=cells.sort_values("item"))


def column_kinds(items: Table) -> Kinds:
    """A column is numeric if half its filled cells look so.

    Whole numbers that repeat may be codes, so they are categories too, or only that if the
    column's name says so.
    """
    kinds: Kinds = {"text": [], "numeric": [], "category": []}
    for column in sorted(set(items.cells) - {"item"}):
        filled = items.cells[column].str.lower()[lambda cells: ~cells.isin(BLANKS)]
        whole = filled.str.fullmatch(r"-?\d+(?:\.0)?").all()
        code = whole and re.fullmatch(CODE, re.sub("(?<=[a-z])(?=[A-Z])", "_", column), re.I)
        if len(filled) and (code or (whole and 2 < filled.nunique() <= len(filled) / 2)):
            kinds["category"].append(column)
        if len(filled) and not code:
            numbers = filled.replace(BOOLEANS).str.fullmatch(f"(?:{NUMBER_LIKE}|{VECTOR})")
            kinds["numeric" if numbers.mean() >= 0.5 else "text"].append(column)
    return kinds


def item_features(items: Table, kinds: Kinds, text_model: str, **options: Any) -> Floats:
    """Every column's features side by side, shape (items, features)."""
    features = [block for column in kinds["numeric"] for block in _numeric(items, column)]
    for cells in (items.cells[column] for column in kinds["category"]):
        common = cells[cells != ""].value_counts()[lambda n: n > 1][:MOST_CATEGORIES]
        features.append(cells.to_numpy(object)[:, None] == common.index.to_numpy(object))
    words = items.cells[kinds["text"]].to_numpy(object)
    rows, places = np.nonzero(words != "")
    if len(rows):  # the mean embedding of each item's filled cells, as in the paper
        vectors = pd.DataFrame(embed(words[rows, places].tolist(), text_model, **options))
        features.append(vectors.groupby(rows).mean().reindex(range(len(words)), fill_value=0))
    together = np.column_stack([np.empty((len(items), 0)), *features]).astype(np.float32)
    if not np.ptp(together, axis=0).any():
        raise InputError(f"{items.name} needs a column of text or numbers that tells items apart.")
    return together


def _numeric(items: Table, column: str) -> list[Floats]:
    """Numbers, booleans or vectors, standardised. An empty cell takes the mean, and is marked."""
    cells = items.cells[column].str.lower().replace(BOOLEANS)
    empty, parts = (cells == "").to_numpy(bool), cells.to_frame()
    rule = "write a plain number such as 1234.5, leave it empty, or name the column in --text"
    if cells.str.fullmatch(VECTOR).any():
        parts = cells.str.strip("[] \n").str.split(r"[,\s]+", regex=True, expand=True)
        rule = "give every item a vector of the same length, or leave it empty"
    values = parts.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    items.refuse(column, ~(np.abs(values) < 1e100).all(axis=1) & ~empty, rule)
    if empty.all():
        return []
    centred = values - np.nanmean(values, axis=0)
    return [np.nan_to_num(centred / (np.nanstd(centred) or 1)), *[1.0 * empty] * bool(empty.any())]
