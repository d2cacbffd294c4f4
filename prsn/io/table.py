"""A user's table, whose columns become ids, numbers, flags or times, or else a clear error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from prsn.errors import InputError

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class Table:
    """Cells as they were typed, indexed by line. Each method checks and converts one column."""

    cells: pd.DataFrame
    name: str
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def refuse(self, column: str, bad: pd.Series | np.ndarray, rule: str) -> None:
        """Stop at the first row marked `bad`, naming its place, its value and the rule."""
        if np.any(bad):
            at = int(np.argmax(bad))
            place = f"{self.name}, {self.unit} {self.cells.index[at]}"
            value = self.text(column).iloc[at][:60]
            raise InputError(f"{place}: {column} is {repr(value) if value else 'empty'}; {rule}.")

    def text(self, column: str) -> pd.Series:
        """Strings, empty where a value is missing."""
        values = self.cells[column]
        return values.astype(str).where(values.notna(), "")

    def ids(self, column: str) -> pd.Series:
        """Ids as text: ``7``, ``007`` and ``NA`` are three ids."""
        values, ids = self.cells[column], self.text(column)
        self.refuse(column, ids.str.strip() == "", "every row needs an id")
        if pd.api.types.is_float_dtype(values):
            rounded = values.abs() >= 2 ** np.finfo(values.to_numpy().dtype).nmant
            self.refuse(column, rounded | (values % 1 != 0), "store ids as text or integers")
            return values.astype("int64").astype(str)
        self.refuse(column, ids.str.contains("[\r\n]"), "look for a stray quotation mark")
        return ids

    def numbers(self, column: str) -> np.ndarray:
        """Finite floats."""
        values = _to_float(self.text(column))
        self.refuse(column, ~np.isfinite(values), "write a plain number, such as 1234.5")
        return values

    def flags(self, column: str) -> np.ndarray:
        """Booleans, from 1/0, true/false or yes/no in any case."""
        codes, words = pd.factorize(self.text(column))
        digits = pd.Series(words, dtype=str).str.strip().str.lower().replace(TRUTH)
        values = _to_float(digits)[codes]
        self.refuse(column, ~np.isin(values, (0, 1)), "write 1 or 0, true or false, yes or no")
        return values == 1

    def times(self, column: str) -> np.ndarray:
        """Integer ranks in time order, from numbers in any one unit or from ISO 8601 dates."""
        text = self.text(column).str.strip()
        rule = "write all times as numbers, or all as ISO 8601, such as 2024-01-31 09:30:00"
        if np.isfinite(_to_float(text[:1])).all():
            times = pd.to_numeric(text, errors="coerce")
            self.refuse(column, ~np.isfinite(times), rule)
        else:
            times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            self.refuse(column, times.isna() | ~text.str.match(r"\d{4}"), rule)
            zoned = text.str.contains(r"[T ]\d.*[Z+-]").to_numpy()
            self.refuse(column, zoned != zoned[0], "give a time zone on every row or on none")
        return pd.factorize(times, sort=True)[0]


def _to_float(text: pd.Series) -> np.ndarray:
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
