"""A published notebook installs prsn for itself, as it has to in Colab."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

pytest.importorskip("jupyter_book")
import nbformat

from book._ext.publish import colab_url, remote, stamp
from tools.notebooks import INSTALL, NOTEBOOKS, ROOT

RUN = """
import nbclient, nbformat
notebook = nbformat.read("cost.ipynb", 4)
nbclient.execute(notebook)
nbformat.write(notebook, "cost.ipynb")
"""


@pytest.mark.parametrize("ending", ["", ".git"])
def test_colab_address(ending):
    assert colab_url(f"https://github.com/example/a.b{ending}", "cost") == (
        "https://colab.research.google.com/github/example/a.b/blob/colab/cost.ipynb"
    )
    assert colab_url(f"https://example.org/example/a.b{ending}", "cost") is None


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        ("https://name:secret@example.org/a/b.git", "https://example.org/a/b.git"),
        ("git@example.org:a/b.git", "https://example.org/a/b.git"),
        ("ssh://git@example.org:2222/a/b", "https://example.org/a/b"),
        ("../elsewhere", ""),
    ],
)
def test_the_address_comes_from_the_remote_without_its_login(tmp_path, origin, address):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    assert remote(tmp_path) == ""
    subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", origin], check=True)
    assert remote(tmp_path) == address


def test_with_no_package_and_no_address_a_notebook_says_what_to_do(tmp_path):
    (tmp_path / "prsn").mkdir()
    done = subprocess.run([sys.executable, "-IS", "-c", INSTALL], cwd=tmp_path, capture_output=True)
    assert b"Put a clone of prsn in this folder" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("published", [True, False])
def test_notebook_runs_alone_in_a_fresh_environment(tmp_path, missing, published):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command, cwd=tmp_path):
        return subprocess.check_output(command, cwd=cwd, env=environment, text=True).strip()

    try:
        run(sys.executable, "-m", "pip", "download", "--retries", "0", "setuptools")
    except subprocess.CalledProcessError:
        missing("pip cannot reach its index, which it needs in order to build prsn")

    repository = tmp_path / "repository"
    shutil.copytree(ROOT / "prsn", repository / "prsn")
    for name in ["pyproject.toml", "README.md", ".gitignore"]:
        shutil.copy(ROOT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "prsn")

    # Like Colab, the environment comes with torch and numpy, and without prsn.
    venv.create(tmp_path / "colab", symlinks=True)
    python = tmp_path / "colab" / "bin" / "python"
    [packages] = (tmp_path / "colab").glob("lib/*/site-packages")
    preinstalled = tmp_path / "preinstalled"
    preinstalled.mkdir()
    for entry in os.scandir(sysconfig.get_path("purelib")):
        if "prsn" not in entry.name:
            (preinstalled / entry.name).symlink_to(entry.path)
    (packages / "preinstalled.pth").write_text(str(preinstalled))

    empty = tmp_path / "empty"
    empty.mkdir()
    notebook = stamp(NOTEBOOKS / "cost.ipynb", repository.as_uri(), run(*git, "rev-parse", "@"))
    if not published:  # as committed, beside a clone whose folder has the package's name
        notebook.cells[:] = [nbformat.v4.new_code_cell(INSTALL)]
        repository.rename(empty / "prsn")
    notebook.cells.append(nbformat.v4.new_code_cell("import prsn; print(prsn.__file__)"))
    nbformat.write(notebook, empty / "cost.ipynb")
    run(python, "-c", RUN, cwd=empty)

    assert str(packages) in nbformat.read(empty / "cost.ipynb", 4).cells[-1].outputs[0].text
    assert [path.name.split("-")[0] for path in packages.glob("*.dist-info")] == ["prsn"]
