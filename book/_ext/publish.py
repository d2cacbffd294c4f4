"""Point the notebooks and the Colab buttons at the repository that publishes the book.

The build writes a copy of each notebook, with that address in its install cell, to notebooks/
beside the pages. Colab opens notebooks only from GitHub, so the workflow pushes those copies to a
branch, and sets PRSN_REPOSITORY. Only then is there anything for a Colab button to open.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

BRANCH = "colab"
TOOLTIPS = {"colab": "Run in Colab", "notebook": "Save the notebook", "source": "Source"}


def repository() -> str:
    return os.environ.get("PRSN_REPOSITORY", "").rstrip("/")


def remote(clone: Path | str) -> str:
    """The https address of a clone's origin, without any login. Empty if it has none."""
    ask = ["git", "-C", str(clone), "remote", "get-url", "origin"]
    url = subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    forms = r"https://(?:[^/]*@)?([^/]+)/(.+)|(?:ssh://)?git@([\w.-]+)(?::\d+/|[:/])(.+)"
    found = re.fullmatch(forms, url)
    return "https://" + "/".join(filter(None, found.groups())) if found else ""


def colab_url(address: str, name: str) -> str | None:
    """Where Colab opens a notebook, if the address is on GitHub."""
    if found := re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+?)(\.git)?", address):
        return f"https://colab.research.google.com/github/{found[1]}/blob/{BRANCH}/{name}.ipynb"
    return None


def stamp(path: Path, address: str, commit: str) -> nbformat.NotebookNode:
    """The notebook, installing the very commit that the book was built from."""
    notebook = nbformat.read(path, 4)
    install = notebook.cells[0]
    install.source = install.source.replace('SOURCE = ""', f'SOURCE = "git+{address}@{commit}"')
    if colab_url(repository(), path.stem):
        sources = f"{address.removesuffix('.git')}/blob/{commit}/book/"
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                text = cell.source.replace("](../book/", f"]({sources}")
                link = r"\]\(([\w-]+)\.ipynb\)"
                cell.source = re.sub(link, lambda m: f"]({colab_url(address, m[1])})", text)
    return notebook


def write_notebooks(app: Sphinx, error: Exception | None) -> None:
    address, folder = repository() or remote(app.srcdir), Path(app.outdir, "notebooks")
    folder.mkdir(parents=True, exist_ok=True)
    head = ["git", "-C", str(app.srcdir), "rev-parse", "HEAD"]
    commit = subprocess.check_output(head, text=True).strip() if address else ""
    for path in Path(app.srcdir, "notebooks").glob("*.ipynb"):
        notebook = stamp(path, address, commit) if address else nbformat.read(path, 4)
        nbformat.write(notebook, folder / path.name)


def add_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    name, pathto = page.removeprefix("book/"), context["pathto"]
    colab, buttons = colab_url(repository(), name), []
    if Path(app.srcdir, "notebooks", f"{name}.ipynb").exists():
        saved = pathto(f"notebooks/{name}.ipynb", 1)
        buttons += [dict(label="colab", url=colab, text="Colab", icon="fas fa-play")] * bool(colab)
        buttons += [dict(label="notebook", url=saved, icon="fas fa-download")]
    if colab:
        buttons += [dict(label="source", url=repository(), icon="fab fa-github")]
    # Jupyter Book always loads sphinx-thebe, which we do not use, and whose script can throw.
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]
    context["header_buttons"] = [
        {"type": "link", "tooltip": TOOLTIPS[button["label"]], **button} for button in buttons
    ]


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", add_buttons, priority=900)  # after the theme's own
    app.connect("build-finished", write_notebooks)
