"""A user's table, whose columns become ids, numbers, flags or times, or else a clear error."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from prsn.arrays import number
from prsn.errors import InputError
from prsn.io.layout import fold

TEXT = pd.StringDtype("pyarrow")
TRUTH = dict.fromkeys(["true", "t", "yes", "y"], "1") | dict.fromkeys(
    ["false", "f", "no", "n"], "0"
)
# What cannot be an id, and the cure.
NOT_IDS = {
    r"\s*": "every row needs an id",
    r"[^\r\n]*[\r\n][\s\S]*": "look for a stray quotation mark",
    r"\\N|NULL|null|NaN|nan|None|<NA>|#N/A": "that marks a missing id. Drop such rows",
    r"\d([.,]\d+)?[eE]\+\d+": "a spreadsheet has rounded this id. Export the column again as text",
}


@dataclass(frozen=True)
class Table:
    """Cells as they were typed. Each method checks and converts one column."""

    cells: pd.DataFrame
    name: str
    place: Callable[[int], str] = field(default=lambda row: f"row {row + 1}")  #: from the index

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def refuse(self, column: str, bad: pd.Series | np.ndarray, rule: str) -> None:
        """Stop at the first row marked `bad`, naming its place, its value and the rule."""
        if np.any(bad):
            at = int(np.argmax(bad))
            place = f"{self.name}, {self.place(self.cells.index[at])}"
            value = _as_text(self.cells[column].iloc[at])[:60]
            raise InputError(f"{place}: {column} is {repr(value) if value else 'empty'}; {rule}.")

    def refuse_header(self, header: Mapping[str, object]) -> "Table":
        """Refuse a row that repeats the header, as where two exports were joined."""
        first, *rest = header
        again = (
            self.cells[first].str.endswith(str(header[first]).strip("# ")).to_numpy(bool, copy=True)
        )
        for column in [first, *rest] * bool(again.any()):
            again[again] = self.cells[column][again].map(fold) == fold(header[column])
        self.refuse(first, again, "the header is repeated here. Remove this line")
        return self

    def text(self, column: str) -> pd.Series:
        """Strings, empty where a value is missing."""
        values = self.cells[column]
        if not (isinstance(values.dtype, pd.StringDtype) or values.dtype in (np.int64, np.int32)):
            try:
                codes, distinct = pd.factorize(values)
            except (TypeError, NotImplementedError):
                nested = values.astype(object).map(pd.api.types.is_list_like)
                self.refuse(column, nested, "put one value in each row, such as one tie")
                raise
            words = pd.array([*map(_as_text, distinct), ""], TEXT)
            return pd.Series(words.take(codes), values.index, name=column)
        text = pa.array(values).cast(pa.large_string()).to_pandas(types_mapper=lambda _: TEXT)
        return text.fillna("").set_axis(values.index).rename(column)

    def ids(self, column: str) -> pd.Series:
        """Ids as text: ``7``, ``007`` and ``NA`` are three ids."""
        values, ids = self.cells[column], self.text(column)
        if pd.api.types.is_float_dtype(values):
            self.refuse(column, values.isna(), NOT_IDS[r"\s*"])
            rounded = values.abs() >= 2 ** np.finfo(values.to_numpy().dtype).nmant
            self.refuse(
                column, rounded | (values.to_numpy() % 1 != 0), "store ids as text or integers"
            )
        distinct = pd.Series(ids.unique())
        for pattern, cure in NOT_IDS.items():
            if len(bad := distinct[distinct.str.fullmatch(f"(?:{pattern})")]):
                self.refuse(column, ids.isin(bad), cure)
        return ids

    def numbers(self, column: str) -> np.ndarray:
        """Finite floats."""
        values = self._numeric(column).to_numpy(float, na_value=np.nan)
        self.refuse(column, ~np.isfinite(values), "write a plain number, such as 1234.5")
        return values

    def flags(self, column: str) -> np.ndarray:
        """Booleans, from 1/0, true/false, t/f, yes/no or y/n in any case."""
        codes, words = pd.factorize(self.text(column))
        digits = pd.Series(words).str.strip().str.lower().replace(TRUTH)
        values = pd.to_numeric(digits, errors="coerce").to_numpy(float, na_value=np.nan)[codes]
        self.refuse(column, ~np.isin(values, (0, 1)), "write 1 or 0, true or false, yes or no")
        return values == 1

    def times(self, column: str) -> np.ndarray:
        """Integer ranks in time order, from numbers in any one unit or from ISO 8601 dates."""
        rule = "write all times as numbers, or all as ISO 8601, such as 2024-01-31 09:30:00"
        if pd.api.types.is_datetime64_any_dtype(times := self.cells[column]):
            self.refuse(column, times.isna(), rule)
        elif Table(self.cells[:1], self.name)._numeric(column).notna().all():
            times = self._numeric(column)
            self.refuse(column, ~np.isfinite(times.to_numpy(float, na_value=np.nan)), rule)
        else:
            text = self.text(column).str.strip().str.replace(r" ?(UTC|GMT)$", "Z", regex=True)
            times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            self.refuse(column, times.isna() | ~text.str.match(r"\d{4}"), rule)
            zoned = text.str.contains(r"[T ]\d.*[Z+-]").to_numpy(bool)
            self.refuse(column, zoned != zoned[0], "give a time zone on every row or on none")
        return number(times.to_numpy("M8[ns]" if times.dtype.kind == "M" else None))

    def _numeric(self, column: str) -> pd.Series:
        """Whole numbers stay exact. What is no number is missing."""
        if (values := self.cells[column]).dtype.kind in "iuf":
            return values
        text = self.text(column).str.strip()
        for kind in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                return pa.array(text).cast(kind).to_pandas()
        return pd.to_numeric(text, errors="coerce")


def _as_text(value: object) -> str:
    """A typed value as it would be written in a text file."""
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        if text.isprintable() and "\ufffd" not in text:
            return text
        return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
    if isinstance(value, float | np.floating) and abs(float(value)) < 2**53 and value % 1 == 0:
        return str(int(value))
    if isinstance(value, Decimal) and value == value.to_integral():
        return f"{value.to_integral():f}"
    return "" if pd.isna(value) is True else str(value)
