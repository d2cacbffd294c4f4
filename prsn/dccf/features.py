"""A user's item table as feature vectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsn.arrays import Floats
from prsn.dccf.text import embed
from prsn.errors import InputError
from prsn.io.table import Table

# Matches "12.5", but also "12,5", "$1,200" and "40 %", which must not pass silently as text.
NUMBER_LIKE = r"[\s$€£(+\-−]*[.,]?\d[\d.,'\s]*(?:[eE][+-]?\d+)?[\s$€£%)]*"
BLANKS = ["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null"]


def as_text(value: Any) -> str:
    """A cell as plain words, flattening the lists and objects of JSON."""
    if isinstance(value, Mapping):
        value = [f"{key}: {as_text(part)}" for key, part in value.items()]
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(filter(None, map(as_text, value)))
    return "" if pd.isna(value) else str(value).strip()


def one_row_each(items: Table) -> Table:
    """The item table as text, sorted by id, without exact repeats. Conflicts are refused."""
    cells = items.cells.astype(object).map(as_text).assign(item=items.ids("item")).drop_duplicates()
    table = Table(cells, items.name, items.unit)
    table.refuse("item", cells["item"].duplicated(), "an earlier row describes it differently")
    return Table(cells.sort_values("item"), items.name, items.unit)


def column_kinds(items: Table) -> tuple[list[str], list[str]]:
    """Text columns and numeric columns. A column is numeric if half its filled cells look so."""
    text: list[str] = []
    numeric: list[str] = []
    for column in sorted(set(items.cells) - {"item"}):
        if len(filled := items.cells[column][~items.cells[column].str.lower().isin(BLANKS)]):
            (numeric if filled.str.fullmatch(NUMBER_LIKE).mean() >= 0.5 else text).append(column)
    return text, numeric


def numeric_features(items: Table, columns: Sequence[str]) -> list[Floats]:
    """Standardised columns. An empty cell takes the mean, and a further column marks it."""
    features = []
    for column in columns:
        cells = items.cells[column]
        values, empty = pd.to_numeric(cells, errors="coerce").to_numpy(float), cells == ""
        rule = "write a plain number such as 1234.5, leave it empty, or name the column in --text"
        items.refuse(column, ~(np.abs(values) < 1e100) & ~empty, rule)
        if not empty.all():
            standard = (values - np.nanmean(values)) / (np.nanstd(values) or 1)
            features += [np.nan_to_num(standard), *([empty.to_numpy(float)] if empty.any() else [])]
    return features


def text_features(items: Table, columns: Sequence[str], model: str, **options: Any) -> list[Floats]:
    """The mean embedding of each item's filled text cells, as in the paper."""
    cells = items.cells[list(columns)].to_numpy(object)
    rows, places = np.nonzero(cells != "")
    if not len(rows):
        return []
    vectors = pd.DataFrame(embed(cells[rows, places].tolist(), model, **options))
    return [vectors.groupby(rows).mean().reindex(range(len(cells)), fill_value=0).to_numpy()]


def require_variety(features: Sequence[Floats], items: Table) -> Floats:
    if not any(np.ptp(block, axis=0).any() for block in features):
        raise InputError(f"{items.name} needs a column of text or numbers that tells items apart.")
    return np.column_stack(features).astype(np.float32)
