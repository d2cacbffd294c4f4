"""The notebooks say what the chapters say, and nbval notices when the package goes wrong."""

import os
import re
import shutil
import subprocess
import sys

import pytest

pytest.importorskip("jupyter_book")
import nbformat

from tools import notebooks
from tools.notebooks import NOTEBOOKS, ROOT, chapters, code_cells, convert

each_chapter = pytest.mark.parametrize("page", chapters(), ids=lambda page: page.stem)


def stored(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)


def without_outputs(notebook):
    cells = [(cell.id, cell.cell_type, cell.source, cell.metadata) for cell in notebook.cells]
    return notebook.metadata, cells


def test_every_notebook_has_a_chapter():
    assert {path.stem for path in NOTEBOOKS.glob("*.ipynb")} == {page.stem for page in chapters()}


@each_chapter
def test_notebook_matches_its_source(page):
    fresh, notebook = convert(page), stored(page.stem)
    assert without_outputs(notebook) == without_outputs(fresh), "run tools/notebooks.py"
    # nbval passes a notebook that was never executed, without comparing anything.
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))


@each_chapter
def test_notebook_reads_well_without_myst(page):
    notebook = stored(page.stem)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.findall(r"(?:```|:::)\{.*|\{[a-z:]+\}`.*|\$\$ \(.*|^\(.*\)=$", prose, re.M)
    links = re.findall(r"\]\((?!https?:)([^)\s]+\.(?:md|ipynb))", prose)
    assert [link for link in links if not (NOTEBOOKS / link).exists()] == []
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    text = "".join(o.get("text", "") + o.get("data", {}).get("text/plain", "") for o in outputs)
    assert not re.findall(r"(?<![\w.])/(?:tmp|home|root|work|Users)/\S*", text)


CHAPTER = """\
---
jupytext: {text_representation: {extension: .md, format_name: myst}}
---

# Title

$$
x = 1
$$ (first)

```{note}
:class: tip
See {eq}`first`, [cost](cost.md) and {cite:t}`imbens2015causal`.
```

```python
# not a heading
```

#### Solution

```{code-cell} ipython3
print(1 + 1)
```
"""


def test_conversion_by_hand(tmp_path):
    (tmp_path / "tiny.md").write_text(CHAPTER)
    notebook = convert(tmp_path / "tiny.md")
    install, prose, solution, code, references = notebook.cells
    assert '"pip", "install"' in install.source
    assert prose.source == (
        "# Title\n\n$$\nx = 1\n\\tag{1}\n$$\n\n> **Note**\n>\n"
        "> See (1), [cost](cost.ipynb) and Imbens and Rubin (2015).\n\n"
        "```python\n# not a heading\n```"
    )
    assert notebook.metadata.colab.collapsed_sections == [solution.metadata.id]
    assert code.source == "print(1 + 1)"
    assert "Imbens and Rubin (2015). Causal Inference" in references.source


@pytest.mark.parametrize("myst", ["{glue:text}`x`", "```{figure} a.png\n```"])
def test_myst_that_a_notebook_cannot_show_is_refused(tmp_path, myst):
    (tmp_path / "tiny.md").write_text(f"{CHAPTER}\n{myst}\n")
    with pytest.raises(ValueError, match="a notebook cannot show"):
        convert(tmp_path / "tiny.md")


def test_only_changed_code_is_executed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "NOTEBOOKS", tmp_path)
    page = tmp_path / "tiny.md"

    def printed(chapter):
        page.write_text(chapter)
        notebooks.generate(page)
        return code_cells(nbformat.read(tmp_path / "tiny.ipynb", 4))[-1].outputs[0].text

    clock = CHAPTER.replace("1 + 1", "__import__('time').time_ns()")
    assert printed(clock) == printed(clock.replace("Title", "Another title"))
    assert printed(CHAPTER) == "2\n"


# The chapter, the file, its right and wrong text, and a piece of the cell that has to notice.
MUTATIONS = {
    "wrong sign in the cost": (
        "cost",
        "solve/cost.py",
        "shown, np.abs(",
        "shown, -np.abs(",
        "def prices(k)",
    ),
    "changed simulator constant": (
        "simulation",
        "simulate/world.py",
        "E = 0.25",
        "E = 0.26",
        "Her true rating is",
    ),
    "NIRec ignores its neighbours": (
        "estimation",
        "estimators/nirec.py",
        "return own.scatter_add(0, self.rows, heard)",
        "return own",
        "The two agree",
    ),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_a_broken_package_fails_a_notebook(tmp_path, mutation):
    name, module, right, wrong, witness = MUTATIONS[mutation]
    shutil.copytree(ROOT / "prsn", tmp_path / "prsn")
    path = tmp_path / "prsn" / module
    assert path.read_text("utf-8").count(right) == 1
    path.write_text(path.read_text("utf-8").replace(right, wrong), "utf-8")
    # Cells that list source would notice any edit. The results themselves have to notice this one.
    notebook = stored(name)
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith("source(")]
    nbformat.write(notebook, tmp_path / "mutant.ipynb")

    nbval = ["--nbval", "--nbval-current-env", f"--nbval-sanitize-with={ROOT}/tests/sanitize.cfg"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--exitfirst", *nbval, "mutant.ipynb"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == pytest.ExitCode.TESTS_FAILED, run.stdout
    assert re.search("Cell outputs differ|AssertionError", run.stdout), run.stdout
    failed = re.search(r"^FAILED .*Cell (\d+)", run.stdout, re.M)
    assert witness in code_cells(notebook)[int(failed[1])].source, run.stdout
