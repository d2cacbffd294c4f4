"""Show the outputs stored in notebooks/, so that the build runs no code and needs no data."""

from pathlib import Path

import jupytext
import nbformat
from docutils import nodes
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from sphinx.application import Sphinx
from sphinx.errors import SphinxError


def seed_cache(app: Sphinx, docname: str, source: list[str]) -> None:
    """Put a chapter's stored outputs where MyST-NB looks before it executes anything."""
    if not source[0].startswith("---\njupytext"):
        return
    name = Path(docname).name
    chapter = jupytext.reads(source[0], "myst")
    cells = [cell for cell in chapter.cells if cell.cell_type == "code"]
    path = Path(app.srcdir, "notebooks", f"{name}.ipynb")
    stored = nbformat.read(path, 4).cells[1:] if path.exists() else []  # after the install cell
    stored = [cell for cell in stored if cell.cell_type == "code"]
    if [cell.source for cell in cells] != [cell.source for cell in stored]:
        raise SphinxError(f"{name}.ipynb is out of date: run `python tools/notebooks.py {name}`")
    for cell, done in zip(cells, stored, strict=True):
        cell.update(outputs=done.outputs, execution_count=done.execution_count)
    app.env.note_dependency(str(path))
    get_cache(app.env.mystnb_config.execution_cache_path).cache_notebook_bundle(
        CacheBundleIn(chapter, docname), check_validity=False, overwrite=True
    )


def describe_figures(app: Sphinx, doctree: nodes.document) -> None:
    """A cell's `alt` becomes the alternative text of the figures that it draws."""
    for cell in doctree.findall(lambda node: "cell_metadata" in getattr(node, "attributes", ())):
        for image in cell.findall(nodes.image):
            image["alt"] = cell["cell_metadata"].get("alt", "")


def setup(app: Sphinx) -> None:
    app.connect("source-read", seed_cache)
    app.connect("doctree-read", describe_figures, priority=50)
