"""Delimited text. Arrow reads it, and a slow second pass finds the line of any fault."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow

from prsn.errors import InputError
from prsn.io.layout import Layout, Wanted
from prsn.io.streams import Stream, check_bytes, check_rows
from prsn.io.table import TEXT, Table

HEAD_LINES = 100  # the header lies among these
LONGEST_FIELD = 1 << 22
END = "\uffff"  # a last line, which an unclosed quotation mark would swallow
NAMED = {"\\t": "\t", "tab": "\t", "space": r"\s+", " ": r"\s+"}


def read_delimited(stream: Stream, wanted: Wanted, layout: Layout) -> Table:
    """The header is the first line that names our columns. Every value stays text."""
    with stream.text(layout.encoding) as text:
        head = [*islice(iter(lambda: text.readline(LONGEST_FIELD), ""), HEAD_LINES + 1)]
    if "\0" in "".join(head[:2]):
        raise UnicodeError
    hint = re.match(r'"?sep=(.)"?\s*$', head[0]) if head else None
    given = layout.separator or (hint and hint[1])
    separators = [NAMED.get(given, given) if given else max(",;\t", key=s.count) for s in head]
    lines = [_split(line, each) for line, each in zip(head, separators, strict=True)]
    if layout.header:
        header, full = list(layout.header), [len(line) == len(layout.header) for line in lines]
        rows = (n for n, line in enumerate(head) if full[n] or line.strip()[:1] not in "#")
        at = skip = next(rows, 0)
        if not head or wanted.matches(lines[at]) == len(wanted.required):  # it has one after all
            return read_delimited(stream, wanted, Layout({}, layout.separator, layout.encoding))
        if head[at].startswith("# "):
            raise InputError(
                f"{wanted.name}, line {at + 1} may be a comment or a row. Remove it, or if it "
                "names the columns, use --column in place of --header."
            )
    else:
        at = wanted.find_header(lines)
        header, skip = lines[at], at + 1
    chosen, separator = wanted.choose(header), separators[at]
    file = _File(stream, layout.encoding, separator, skip, len(header), wanted.name)
    # Only a header written "user, item" shows that the spaces after separators are padding.
    padded = head[at].count(f"{separator} ") == head[at].count(separator) > 0
    if len(head) <= HEAD_LINES and not "".join(head[skip:]).strip():
        table = Table(pd.DataFrame(columns=list(chosen), dtype=TEXT), wanted.name)
    else:
        table = (file.read_loosely if padded or len(separator) > 1 else file.read)(chosen)
    return table.refuse_header({ours: header[j] for ours, j in chosen.items()})


def _split(line: str, separator: str) -> list[str]:
    line = line.rstrip("\r\n")
    if len(separator) > 1:
        return re.split(_pattern(separator), line.strip())
    if separator in '"\r\n':
        raise InputError(f"The separator cannot be {separator!r}.")
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _pattern(separator: str) -> str:
    return separator if separator == NAMED["space"] else re.escape(separator)


class _File:
    """The rows, each of `width` fields, that follow the first `skip` lines."""

    def __init__(
        self, stream: Stream, encoding: str, separator: str, skip: int, width: int, name: str
    ) -> None:
        self.stream, self.encoding, self.separator = stream, encoding, separator
        self.skip, self.width, self.name = skip, width, name
        self.lines, self.quoted, size = -skip, False, 0
        with stream.bytes() as raw:
            for chunk in iter(lambda: raw.read(1 << 20), b""):
                self.lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                self.quoted, ended = self.quoted or b'"' in chunk, chunk.endswith(b"\n")
                check_rows(self.lines, name)
                check_bytes(size := size + len(chunk), name)
        self.lines += not ended

    def read(self, chosen: dict[str, int]) -> Table:
        table = self._arrow(list(chosen.values()))
        if self.quoted and len(table) != self.lines:  # some row may have swallowed others
            self._inspect()
        cells = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(list(chosen), axis=1)
        if (blank := cells.iloc[:, 0].str.isspace() | (cells.iloc[:, 0] == "")).any():
            whole = self._arrow(list(range(self.width))).filter(blank.to_numpy(bool)).to_pandas()
            cells = cells.drop(cells.index[blank][whole.sum(axis=1).str.strip() == ""])
        return Table(cells, self.name, lambda n: f"line {next(islice(self._rows(), n, None))}")

    def read_loosely(self, chosen: dict[str, int]) -> Table:
        """For padding, runs of spaces and ``::``, which Arrow lacks. Each line is one row."""
        with self.stream.text(self.encoding) as text:
            rows = [_split(line, self.separator) for line in islice(text, self.skip, None)]
        filled = {n: row for n, row in enumerate(rows, self.skip + 1) if "".join(row).strip()}
        for line, row in filled.items():
            self._require_width(line, row)
        cells = pd.DataFrame(filled.values(), list(filled), range(self.width), dtype=TEXT)
        cells = cells[list(chosen.values())].set_axis(list(chosen), axis=1)
        return Table(cells, self.name, "line {}".format)

    def _arrow(self, columns: list[int]) -> pa.Table:
        def ragged(row: arrow.InvalidRow) -> str:
            return "error" if row.text.replace(self.separator, "").strip() else "skip"

        names = [*map(str, range(self.width))]
        try:
            with self.stream.bytes() as raw:
                return arrow.read_csv(
                    raw,
                    arrow.ReadOptions(
                        skip_rows=self.skip,
                        column_names=names,
                        encoding=self.encoding.lower().removesuffix("-sig"),
                        block_size=LONGEST_FIELD,
                    ),
                    arrow.ParseOptions(
                        delimiter=self.separator,
                        newlines_in_values=self.quoted,
                        invalid_row_handler=ragged,
                    ),
                    arrow.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.large_string()),
                        include_columns=[names[j] for j in columns],
                    ),
                )
        except pa.ArrowInvalid:
            self._inspect()
            raise

    def _inspect(self) -> None:
        for _ in self._rows():
            pass

    def _rows(self) -> Iterator[int]:
        """The first line of each row that Arrow keeps. Raises at the first faulty one."""
        csv.field_size_limit(LONGEST_FIELD)
        with self.stream.text(self.encoding) as text:
            lines, line = chain(islice(text, self.skip, None), ["\n", END]), self.skip + 1
            rows = csv.reader(lines, delimiter=self.separator)
            try:
                for row in takewhile([END].__ne__, rows):
                    if self.skip + rows.line_num > line and self._swallows(row):
                        raise csv.Error
                    if len(row) == self.width or "".join(row).strip():
                        self._require_width(line, row)
                        yield line
                    line = self.skip + rows.line_num + 1
            except csv.Error:
                raise InputError(
                    f"{self.name}, line {line}: a stray quotation mark joins this row to later "
                    "ones. Remove it, or put the value inside quotation marks and double it."
                ) from None

    def _swallows(self, row: list[str]) -> bool:
        """Whether a row that spans lines is never closed, or is really a row on each line."""
        lines = [
            each.split(self.separator) for each in self.separator.join(row).splitlines() if each
        ]
        whole = all(len(each) == self.width for each in lines)
        prose = self.separator != "\t" and any(" " in each[0] for each in lines[1:])
        return row[-1].endswith(END) or (whole and not prose and len(lines) > 1)

    def _require_width(self, line: int, row: list[str]) -> None:
        if len(row) != self.width:
            raise InputError(
                f"{self.name}, line {line}: {len(row)} fields under a header of {self.width}. Give "
                "each row every field, and put a value that holds the separator in quotation marks."
            )
