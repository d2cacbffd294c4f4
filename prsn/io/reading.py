"""Reading a user's file or table without changing a value."""

import json
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from prsn.errors import InputError
from prsn.io.delimited import HEAD_LINES, read_delimited
from prsn.io.layout import Layout, Wanted, fold
from prsn.io.streams import Stream, check_rows
from prsn.io.table import Table

#: A path, a DataFrame, anything with the Arrow stream interface, a networkx graph, or a list of ids
type Source = Any


def read_table(
    source: Source,
    role: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    layout: Layout | None = None,
    others: bool = False,
    elsewhere: Sequence[str] = (),
) -> Table:
    """Read the wanted columns of a table. Blank rows are skipped.

    Args:
        source: A `Source`. A path's suffix names its format.
        role: The table's part in the command, such as ``"log"``.
        required: Columns that must exist. Case and outer spaces in the header do not matter.
        optional: Columns to keep if they exist, required once `layout` renames them.
        layout: The user's column names, separator and encoding.
        others: Keep every other named column too, under its own name.
        elsewhere: Optional columns whose renaming may be meant for another file.
    """
    layout, is_file = (layout or Layout()).of(role), isinstance(source, str | Path)
    name = str(source) if is_file else f"the {role} table"
    wanted = Wanted(name, required, optional, layout.columns, others, elsewhere)
    try:
        table = _read_file(Path(source), wanted, layout) if is_file else _adopt(source, wanted)
    except UnicodeError:
        raise InputError(
            f"{name} is not {layout.encoding} text. Save it as UTF-8, or name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, LookupError, BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {cause}.") from None
    check_rows(len(table), name)
    return table


def _read_file(path: Path, wanted: Wanted, layout: Layout) -> Table:
    if path.is_dir() or path.suffix.lower() in (".parquet", ".pq"):
        from pyarrow.dataset import dataset

        parts = dataset(path, format="parquet", partitioning=_text_partitions(path))
        check_rows(parts.count_rows(), wanted.name)
        schemas = [part.physical_schema for part in parts.get_fragments()]
        if len({frozenset(schema.names) for schema in schemas}) != 1:
            raise InputError(f"{wanted.name} needs Parquet files that all have the same columns.")
        chosen = wanted.choose(header := parts.schema.names)
        return _from_arrow(parts.to_table([header[j] for j in chosen.values()]), chosen, wanted)
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _read_workbook(path, wanted)
    stream = Stream(path)
    if stream.suffix in (".jsonl", ".ndjson", ".json"):
        with stream.text(layout.encoding) as lines:
            return _adopt(_read_json_lines(lines, wanted), wanted)
    return read_delimited(stream, wanted, layout)


def _text_partitions(path: Path) -> Any:
    """Folders such as item=007 hold a column, whose values must stay as they are typed."""
    from pyarrow.dataset import partitioning

    keys = dict.fromkeys(each.name.split("=")[0] for each in path.rglob("*=*") if each.is_dir())
    return partitioning(pa.schema(dict.fromkeys(keys, pa.string())), flavor="hive")


def _adopt(source: Any, wanted: Wanted) -> Table:
    """A table that is already in memory."""
    if hasattr(source, "is_directed"):  # networkx
        source = pd.DataFrame([*source.to_directed().edges()], columns=wanted.required[:2])
    elif isinstance(source, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        rows = [[*row] if isinstance(row, list | tuple | np.ndarray) else [row] for row in source]
        if any(len(row) != len(wanted.required) for row in rows):
            raise InputError(f"Each entry of {wanted.name} needs: {', '.join(wanted.required)}.")
        source = pd.DataFrame(rows, columns=wanted.required)
    if isinstance(source, pd.DataFrame):
        chosen = wanted.choose(source.columns)
        return _from_frame(source.iloc[:, list(chosen.values())], chosen, wanted)
    if not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"{wanted.name} is a {type(source).__name__}. Give a path or a DataFrame.")
    chosen = wanted.choose((table := pa.table(source)).column_names)
    return _from_arrow(table.select(list(chosen.values())), chosen, wanted)


def _from_arrow(table: pa.Table, chosen: dict[str, int], wanted: Wanted) -> Table:
    frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return _from_frame(frame, chosen, wanted)


def _from_frame(frame: pd.DataFrame, chosen: dict[str, int], wanted: Wanted) -> Table:
    cells = frame.set_axis(list(chosen), axis=1).set_axis(pd.RangeIndex(len(frame)))
    return Table(cells.dropna(how="all"), wanted.name)


def _read_workbook(path: Path, wanted: Wanted) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    def as_text(cell: object) -> str:
        if not isinstance(cell, float) or cell % 1:
            return str(cell)
        return f"{cell:.0f}" if abs(cell) < 1e15 else f"{cell:.15E}"  # a cell keeps 15 digits

    try:
        book = CalamineWorkbook.from_path(str(path))
        opened = (
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        )
        sheets = [sheet.to_python(False) for sheet in opened]
    except CalamineError as error:
        raise InputError(f"Cannot read {wanted.name}: {error}.") from None
    scores = [max(map(wanted.matches, rows[:HEAD_LINES]), default=0) for rows in sheets]
    if scores.count(len(wanted.required)) > 1:
        raise InputError(f"Several sheets of {wanted.name} have these columns. Keep one.")
    rows = sheets[int(np.argmax(scores))]
    chosen = wanted.choose(header := rows[at := wanted.find_header(rows[:HEAD_LINES])])
    body = {n: row for n, row in enumerate(rows) if n > at and any(map(fold, row))}
    cells = [[as_text(row[j]) for j in chosen.values()] for row in body.values()]
    table = Table(pd.DataFrame(cells, list(body), list(chosen), dtype=str), wanted.name)
    return table.refuse_header({ours: header[j] for ours, j in chosen.items()})


def _read_json_lines(lines: TextIOWrapper, wanted: Wanted) -> pd.DataFrame:
    """Python's parser, unlike Arrow's, takes lone surrogates and fields of mixed types."""
    names = {
        each for ours in (*wanted.required, *wanted.optional) for each in wanted.spellings(ours)
    }
    decode, count = json.JSONDecoder(parse_int=str, parse_float=str).decode, 0
    columns: dict[str, list[Any] | None] = {}
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            record = {**decode(line)}
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"{wanted.name}, line {number} is not one JSON object. Save it as JSON Lines."
            ) from None
        if not record.keys() <= columns.keys():
            for key in (key for key in record if key not in columns):
                columns[key] = [None] * count if wanted.others or fold(key) in names else None
        for key, values in columns.items():
            if values is not None:
                values.append(record.get(key))
        check_rows(count := count + 1, wanted.name)
    return pd.DataFrame(columns, range(count), dtype=object)
