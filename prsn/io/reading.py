"""Reading a user's file or DataFrame without changing a value."""

import codecs
import csv
import json
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from prsn.errors import InputError
from prsn.io.table import Table

Source: TypeAlias = str | Path | pd.DataFrame
Chooser: TypeAlias = Callable[[Iterable[object]], dict[str, int]]  # a header to the kept columns

MAX_ROWS = 10_000_000
MAX_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Layout:
    """How a user's files are written.

    Attributes:
        columns: Our name for a column mapped to theirs, such as ``{"user": "member_id"}``.
            ``user`` and ``item`` recur across files, so any one file may keep our name for them.
        separator: By default, whichever of comma, semicolon and tab the header uses.
        encoding: Of text files. A byte-order mark is dropped.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None
    encoding: str = "utf-8"


def read_table(
    source: Source,
    what: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    layout: Layout | None = None,
    others: bool = False,
    elsewhere: Sequence[str] = (),
) -> Table:
    """Read CSV, TSV, Parquet, JSON Lines or a DataFrame. Blank rows are skipped.

    Args:
        source: A DataFrame, or a path whose suffix names the format.
        what: What messages call a DataFrame, such as ``"the log"``.
        required: Columns that must exist. Case and outer spaces in the header do not matter.
        optional: Columns to keep if they exist, required once `layout` renames them.
        layout: The user's column names, separator and encoding.
        others: Keep every other named column too, under its own name.
        elsewhere: Optional columns whose renaming may be meant for another file.
    """
    layout = layout or Layout()
    name = f"{what} DataFrame" if isinstance(source, pd.DataFrame) else str(source)

    def choose(header: Iterable[object]) -> dict[str, int]:
        names = [str(h) for h in header]
        folded = {h.strip().casefold() for h in names}
        renamed = {
            ours: theirs
            for ours, theirs in layout.columns.items()
            if ours not in elsewhere or theirs.strip().casefold() in folded
        }
        return _choose_columns(names, name, required, optional, renamed, others)

    if isinstance(source, pd.DataFrame):
        _check_rows(len(source), name)
        return _from_frame(source, choose(source.columns), name)
    try:
        return _read_file(Path(source), name, layout, choose)
    except UnicodeError:
        raise InputError(
            f"{name} is not {layout.encoding} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, LookupError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}."
        ) from None


def _read_file(path: Path, name: str, layout: Layout, choose: Chooser) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".gz", ".zip"):
        raise InputError(f"{name}: save it as plain CSV, TSV, Parquet or JSON Lines.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES:,} bytes.")
    if suffix in (".parquet", ".pq"):
        with pq.ParquetFile(path) as file:
            _check_rows(file.metadata.num_rows, name)
            chosen = choose(header := file.schema_arrow.names)
            frame = file.read([header[j] for j in chosen.values()]).to_pandas(ignore_metadata=True)
        return _from_frame(frame, {column: j for j, column in enumerate(chosen)}, name)
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as raw:
            chunks = iter(lambda: raw.read(1 << 24), b"")
            _check_rows(sum(chunk.count(b"\n") for chunk in chunks) - 1, name)
    encoding = "utf-8-sig" if codecs.lookup(layout.encoding).name == "utf-8" else layout.encoding
    with path.open(encoding=encoding, newline="") as lines:
        if suffix in (".jsonl", ".ndjson", ".json"):
            frame = _read_json_lines(lines, name)
            return _from_frame(frame, choose(frame.columns), name)
        return Table(_read_delimited(lines, name, layout.separator, choose), name)


def _choose_columns(
    header: list[str],
    name: str,
    required: Sequence[str],
    optional: Sequence[str],
    renamed: Mapping[str, str],
    others: bool,
) -> dict[str, int]:
    """Our name for each column to keep, mapped to its position in the header."""
    folded = [h.strip().casefold() for h in header]
    chosen: dict[str, int] = {}
    for ours in (*required, *optional):
        theirs = renamed.get(ours, ours)
        accepted = [theirs.strip().casefold(), *{ours} & {"user", "item"}]
        found = next((column for column in accepted if column in folded), None)
        if found is None and (ours in required or theirs != ours):
            raise InputError(
                f"{name} has no column {theirs!r}: its header reads {str(header)[:200]}. "
                "The header must be the first row, with no title above it. Name the column or "
                "the separator if yours differs."
            )
        if found is not None:
            if folded.count(found) > 1 or folded.index(found) in chosen.values():
                raise InputError(f"{name}: the column name {found!r} is used twice.")
            chosen[ours] = folded.index(found)
    for j, theirs in enumerate(map(str.strip, header)):
        if others and theirs and j not in chosen.values():
            if theirs in chosen:
                raise InputError(f"{name}: the column name {theirs!r} is used twice.")
            chosen[theirs] = j
    return chosen


def _read_delimited(
    lines: Iterator[str], name: str, separator: str | None, choose: Chooser
) -> pd.DataFrame:
    start, first = next(((n, s) for n, s in enumerate(lines) if s.strip(" \t\r\n,;")), (0, ""))
    if not first:
        raise InputError(f"{name} is empty.")
    separator = (separator or max(",;\t", key=first.count)).replace("\\t", "\t")
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, such as ';', not {separator!r}.")
    # Only a header written "user, item" shows that the spaces after separators are padding.
    padded = first.count(f"{separator} ") == first.count(separator) > 0
    rows = csv.reader(
        chain([first], lines), delimiter=separator, skipinitialspace=padded, strict=True
    )
    cells: list[str] = []
    numbers = array("q")
    try:
        header = next(rows)
        chosen, width = choose(header), len(header)
        keep = list(chosen.values())
        for row in rows:
            if not "".join(row).strip():
                continue
            if len(row) < width:
                row += [""] * (width - len(row))
            elif len(row) > width and "".join(row[width:]).strip():
                raise csv.Error(f"{len(row)} fields under a header of {width}")
            cells += [sys.intern(row[j]) for j in keep]
            numbers.append(start + rows.line_num)
            _check_rows(len(numbers), name)
    except csv.Error as error:
        raise InputError(
            f"{name}, line {start + rows.line_num}: {error}. Put a value that holds "
            f"{separator!r} or a quotation mark inside quotation marks, and double those within."
        ) from None
    grid = np.array(cells, dtype=object).reshape(-1, len(keep))
    return pd.DataFrame(grid, index=np.array(numbers), columns=list(chosen))


def _read_json_lines(lines: Iterable[str], name: str) -> pd.DataFrame:
    records = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                records.append({**json.loads(line, parse_int=str, parse_float=str)})
            except (ValueError, TypeError, RecursionError):
                raise InputError(
                    f"{name}, line {number} is not one JSON object (JSON Lines)."
                ) from None
    return pd.DataFrame(records)


def _from_frame(frame: pd.DataFrame, chosen: dict[str, int], name: str) -> Table:
    cells = frame.iloc[:, list(chosen.values())].set_axis(list(chosen), axis=1)
    return Table(cells.set_axis(pd.RangeIndex(1, len(frame) + 1)).dropna(how="all"), name, "row")


def _check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows.")
