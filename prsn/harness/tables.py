"""Result tables as text: for a notebook, Markdown and LaTeX."""

import re
from pathlib import Path

import pandas as pd

from prsn.harness.figures import in_order
from prsn.harness.style import dataset_label, label
from prsn.io.files import write_text

LATEX = {
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "½": "1/2",
    "\\": r"\textbackslash{}",
}
LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {sign: f"{{{sign}}}" for sign in "[*"}
LATEX |= {sign: f"${sign}$" for sign in "<>|"} | {"~": r"\~{}", "^": r"\^{}"}


def with_interval(rows: pd.DataFrame, digits: int = 3) -> pd.Series:
    """Columns mean and high as ``0.123 ± 0.004``, or as the bare mean for a single seed."""
    number = f"{{:z.{digits}f}}".format
    half = rows["high"] - rows["mean"]
    return rows["mean"].map(number) + (" ± " + half.map(number)).where(half.notna(), "")


def by_method(
    rows: pd.DataFrame, across: str, *, digits: int = 3, by: str = "method"
) -> pd.DataFrame:
    """Intervals with a row per dataset and method, and a column per value of `across`.

    If `rows` has a `paper` column, the quoted value follows ours in brackets.
    """
    text = with_interval(rows, digits)
    if "paper" in rows:
        text += rows["paper"].map(f" [{{:.{digits}f}}]".format).where(rows["paper"].notna(), "")
    wide = rows.assign(text=text).pivot(index=["dataset", by], columns=across, values="text")
    order = pd.MultiIndex.from_product([rows["dataset"].unique(), in_order(rows[by])])
    wide = wide.loc[order[order.isin(wide.index)]].fillna("")
    wide = wide.rename(index=dataset_label, level=0).rename(index=label, level=1)
    if pd.api.types.is_numeric_dtype(wide.columns):
        wide.columns = [f"{across.removeprefix('group_')} {value:g}" for value in wide.columns]
    return wide.rename_axis(["dataset", by])


def markdown(table: pd.DataFrame) -> str:
    """A pipe table in which every cell stays plain text."""
    rows = [table.columns, *table.itertuples(index=False)]
    cells = [[_plain(cell) for cell in row] for row in rows]
    cells.insert(1, ["---"] * table.shape[1])
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def latex(table: pd.DataFrame) -> str:
    """A tabular that needs the booktabs package."""
    styled = table.astype(str).style.format(_escape).format_index(_escape, axis=1)
    return styled.hide().to_latex(hrules=True)


def write_table(table: pd.DataFrame, caption: str, stem: Path) -> None:
    """Write `stem`.md and `stem`.tex."""
    write_text(f"{_plain(caption)}\n\n{markdown(table)}", Path(f"{stem}.md"))
    write_text(f"% {_escape(caption)}\n{latex(table)}", Path(f"{stem}.tex"))


def write_document(folder: Path) -> None:
    """Write tables.tex: a whole LaTeX document of the folder's tables, with their captions."""
    parts = [r"\documentclass{article}\usepackage{booktabs,graphicx}\pagestyle{empty}"]
    parts.append(r"\usepackage[a4paper,margin=15mm]{geometry}\begin{document}\raggedright")
    for path in sorted(set(folder.glob("*.tex")) - {folder / "tables.tex"}):
        caption, table = path.read_text("utf-8").removeprefix("% ").split("\n", 1)
        parts.append(rf"\sbox0{{{table}}}{caption}\par\nopagebreak\medskip")
        parts.append(r"\ifdim\wd0>\textwidth\sbox0{\resizebox{\textwidth}{!}{\usebox0}}\fi")
        parts.append(r"\ifdim\dimexpr\ht0+\dp0>24cm\sbox0{\resizebox*{!}{24cm}{\usebox0}}\fi")
        parts.append(r"\usebox0\par\bigskip")
    write_text("\n".join([*parts, r"\end{document}", ""]), folder / "tables.tex")


def _plain(text: object) -> str:
    return re.sub(r"([\\|<>*_`$&]|\](?=\())", r"\\\1", str(text))


def _escape(text: object) -> str:
    """A letter that plain LaTeX may lack is given by its code point."""
    other = {c: f"(U+{ord(c):04X})" for c in str(text) if not " " <= c <= "~"}
    return str(text).translate(str.maketrans(other | LATEX))
