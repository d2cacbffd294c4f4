"""Turn the chapters in book/ into the executed notebooks in notebooks/.

A notebook is executed again only when its code has changed, or on --force, so an unchanged
chapter regenerates byte for byte. Run as `python tools/notebooks.py [NAME ...] [--force]`.
"""

import argparse
import base64
import io
import re
import sys
import tempfile
import time
from functools import cache
from itertools import pairwise
from pathlib import Path

import jupytext
import nbformat
import numpy as np
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image
from pybtex.database import Entry, parse_file
from pybtex.richtext import Text
from scipy.spatial import KDTree

ROOT = Path(__file__).resolve().parents[1]
BOOK, NOTEBOOKS = ROOT / "book", ROOT / "notebooks"

# book/_ext/publish.py fills in SOURCE. pip keeps whatever torch and numpy are already there.
INSTALL = """\
# Install prsn, unless it is already here.
import importlib.metadata
import subprocess
import sys
from pathlib import Path

SOURCE = ""  # the repository's address, filled in when the book is published
if not list(importlib.metadata.distributions(name="prsn")):
    nearby = [Path.cwd(), Path.cwd().parent, *Path.cwd().glob("*")]
    clones = [str(folder) for folder in nearby if list(folder.glob("prsn/harness/study.py"))]
    if not (SOURCE or clones):
        raise ModuleNotFoundError("Put a clone of prsn in this folder, then run all cells again.")
    subprocess.check_call([sys.executable, "-m", "pip", "install", "-q", SOURCE or clones[0]])
    importlib.invalidate_caches()"""

FENCE = re.compile(r"^(`{3,}|:{3,})(?:\{([\w-]+)\})? *(.*)\n((?s:.*?))^\1 *$", re.M)
EQUATION_LABEL = re.compile(r"\$\$ \(([\w:-]+)\)$", re.M)
BOXES = {"admonition", "note", "tip", "hint", "important", "warning", "seealso", "dropdown"}


def chapters() -> list[Path]:
    """The pages that hold code."""
    return [page for page in sorted(BOOK.glob("*.md")) if "{code-cell}" in page.read_text("utf-8")]


@cache
def bibliography() -> dict[str, Entry]:
    return dict(parse_file(BOOK / "refs.bib").entries)


def authors(key: str) -> str:
    names = [" ".join(person.last_names) for person in bibliography()[key].persons["author"]]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)


def reference(key: str) -> str:
    fields = bibliography()[key].fields
    venue = fields.get("booktitle") or fields.get("journal") or fields["publisher"]
    return f"- {authors(key)} ({fields['year']}). {Text.from_latex(fields['title'])}. *{venue}*."


class Plain:
    """Rewrites one chapter's MyST as the plain Markdown that Jupyter and Colab show."""

    def __init__(self, page: Path) -> None:
        self.page = page
        self.equations = EQUATION_LABEL.findall(page.read_text("utf-8"))
        self.cited: set[str] = set()

    def __call__(self, text: str) -> str:
        parts, done = [], 0
        for fence in FENCE.finditer(text):
            parts += [self.inline(text[done : fence.start()]), self.block(fence)]
            done = fence.end()
        return "".join([*parts, self.inline(text[done:])])

    def block(self, fence: re.Match[str]) -> str:
        _, kind, title, body = fence.groups()
        if kind is None:
            return fence[0]
        if kind not in BOXES:
            raise ValueError(f"{self.page.name}: a notebook cannot show the {{{kind}}} directive")
        body = re.sub(r"\A(:[\w-]+:.*\n)*", "", body).strip()
        lines = self(f"**{title or kind.capitalize()}**\n\n{body}").splitlines()
        return "\n".join(f"> {line}".rstrip() for line in lines)

    def inline(self, text: str) -> str:
        text = EQUATION_LABEL.sub(lambda m: f"\\tag{{{self.equations.index(m[1]) + 1}}}\n$$", text)
        text = re.sub(r"\{([a-z:]+)\}`([^`]+)`", lambda m: self.role(m[1], m[2]), text)
        return re.sub(r"\]\(([\w/-]+)\.md(#[\w-]+)?\)", lambda m: f"]({self.link(m[1])})", text)

    def role(self, name: str, target: str) -> str:
        if name == "eq":
            return f"({self.equations.index(target) + 1})"
        if name not in ("cite:p", "cite:t"):
            raise ValueError(f"{self.page.name}: a notebook cannot show the {{{name}}} role")
        keys = [key.strip() for key in target.split(",")]
        self.cited.update(keys)
        works = [(authors(key), bibliography()[key].fields["year"]) for key in keys]
        if name == "cite:t":
            return ", ".join(f"{who} ({year})" for who, year in works)
        return "(" + "; ".join(f"{who}, {year}" for who, year in works) + ")"

    @staticmethod
    def link(name: str) -> str:
        return f"../book/{name}.md" if name.startswith("reference/") else f"{name}.ipynb"


def split_at_headings(text: str) -> list[str]:
    """One cell for each section, since a notebook folds whole cells only."""
    fenced = [range(*fence.span()) for fence in FENCE.finditer(text)]
    starts = [m.start() for m in re.finditer(r"^#+ ", text, re.M)]
    cuts = [0, *(at for at in starts if not any(at in span for span in fenced)), len(text)]
    return [piece for a, b in pairwise(cuts) if (piece := text[a:b].strip())]


def convert(page: Path) -> NotebookNode:
    """The chapter as a notebook without outputs."""
    source, plain = jupytext.read(page), Plain(page)
    cells = [new_code_cell(INSTALL)]
    for cell in source.cells:
        if cell.cell_type == "code":
            cells.append(new_code_cell(cell.source, metadata=cell.metadata))
        else:
            cells += [new_markdown_cell(piece) for piece in split_at_headings(plain(cell.source))]
    if plain.cited:
        works = "\n".join(sorted(reference(key) for key in plain.cited))
        cells.append(new_markdown_cell(f"## References\n\n{works}"))
    folded = []
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
        if cell.cell_type == "markdown" and re.match(r"#+ Solution$", cell.source, re.M):
            cell.metadata.update({"id": cell.id, "jp-MarkdownHeadingCollapsed": True})
            folded.append(cell.id)
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
        "colab": {"collapsed_sections": folded},
        "needs_data": source.metadata.get("needs_data", False),
    }
    return new_notebook(cells=cells, metadata=metadata)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shrink(png: str) -> str:
    """The same picture in its 256 commonest colours, at about half the size."""
    rgb = np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"))
    packed = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1])
    _, first, pixels, counts = np.unique(packed, True, True, True)
    colours = rgb.reshape(-1, 3)[first]
    palette = colours[np.argsort(-counts, kind="stable")[:256]]
    nearest = KDTree(palette).query(colours)[1].astype(np.uint8)
    image, small = Image.fromarray(nearest[pixels].reshape(packed.shape)), io.BytesIO()
    image.putpalette(palette.tobytes())
    image.save(small, "PNG", optimize=True)
    return base64.b64encode(small.getvalue()).decode()


def execute(notebook: NotebookNode) -> NotebookNode:
    """Run a copy in an empty folder, as a reader would."""
    notebook = nbformat.from_dict(notebook)
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=600, coalesce_streams=True).execute(cwd=folder)
    for cell in code_cells(notebook):
        noise = [output for output in cell.outputs if output.get("name") == "stderr"]
        if noise and "remove-stderr" not in cell.metadata.get("tags", []):
            raise ValueError(f"This cell wrote to stderr:\n{cell.source}\n\n{noise[0].text}")
        cell.outputs = [output for output in cell.outputs if output not in noise]
        for output in cell.outputs:
            if "image/png" in output.get("data", {}):
                output.data["image/png"] = shrink(output.data["image/png"])
    return notebook


def generate(page: Path, force: bool = False) -> None:
    """Write the chapter's notebook, keeping the stored outputs if its code is unchanged."""
    notebook, path = convert(page), NOTEBOOKS / f"{page.stem}.ipynb"
    cells = code_cells(notebook)
    ran = code_cells(nbformat.read(path, 4)) if path.exists() and not force else []
    if [cell.source for cell in ran] != [cell.source for cell in cells]:
        start = time.perf_counter()
        ran = code_cells(execute(notebook))
        print(f"{page.stem}: executed in {time.perf_counter() - start:.0f} s")
    for cell, done in zip(cells, ran, strict=True):
        cell.update(outputs=done.outputs, execution_count=done.execution_count)
    nbformat.write(notebook, path)


def main() -> None:
    known = {page.stem: page for page in chapters()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="chapters (default: all)")
    parser.add_argument("--force", action="store_true", help="execute unchanged code too")
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(known)):
        sys.exit(f"No chapter with code is called {', '.join(unknown)}. Try: {', '.join(known)}")
    for name in options.names or known:
        generate(known[name], options.force)


if __name__ == "__main__":
    main()
