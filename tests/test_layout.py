import ast
import json
import re
from importlib import import_module
from pathlib import Path

import pytest

import prsn

PACKAGE = Path(prsn.__file__).parent
BOOK = PACKAGE.parent / "book"
BASE = {"io", "network"}
CORE = BASE | {"training", "simulate", "estimators", "solve"}
MAY_USE = {
    "io": set(),
    "network": {"io"},
    "training": BASE,
    "simulate": BASE | {"training"},
    "estimators": BASE | {"training"},
    "solve": BASE,
    "beyond": CORE,
    "harness": CORE | {"beyond"},
    "advise": CORE - {"simulate"},
    "dccf": BASE | {"training"},
    "papers": CORE | {"beyond", "harness", "dccf"},
    "teaching": CORE | {"harness", "dccf"},
}
HOMES = {name: getattr(prsn, name).__module__ for name in prsn.__all__}


def rooms_used(source, package):
    """Every form of import: plain, from, relative, and through a public name."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join([*parent, *filter(None, [node.module])])
            names += [f"{module}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "prsn":
            names.append(f"prsn.{node.attr}")
    below = [name.split(".")[1] for name in names if name.startswith("prsn.")]
    return {HOMES.get(name, f".{name}").split(".")[1] for name in below} & {*MAY_USE, "cli"}


@pytest.mark.parametrize(
    "source",
    [
        "import prsn.simulate.world as w",
        "from prsn import simulate",
        "from prsn import World",
        "from ...simulate import world",
        "def f():\n    import prsn\n    prsn.World",
    ],
)
def test_no_form_of_import_is_missed(source):
    assert rooms_used(source, ["prsn", "estimators", "inner"]) == {"simulate"}


def test_each_room_uses_only_those_beneath_it():
    assert {path.parent.name for path in PACKAGE.glob("*/*.py")} == {*MAY_USE, "cli"}
    for room, allowed in MAY_USE.items():
        for path in (PACKAGE / room).rglob("*.py"):
            package = [*path.relative_to(PACKAGE.parent).parts[:-1]]
            assert rooms_used(path.read_text("utf-8"), package) <= allowed | {room}, path


def test_chapters_import_only_public_names():
    for page in BOOK.glob("*.md"):
        found = re.findall(r"from (prsn[\w.]*) import (\([^)]*\)|.*)", page.read_text("utf-8"))
        for module, names in found:
            public = getattr(import_module(module), "__all__", [])
            assert module.count(".") < 2 and set(re.findall(r"\w+", names)) <= set(public), (
                page.name
            )


def test_the_api_page_lists_every_public_name():
    page = (BOOK / "reference" / "api.md").read_text("utf-8")
    assert [name for name in prsn.__all__ if f":: prsn.{name}\n" not in page] == []
    for room in map(import_module, (f"prsn.{name}" for name in MAY_USE)):
        row = re.search(rf"^\| `{room.__name__}` \|.*", page, re.M)
        for name in getattr(room, "__all__", []):
            assert f"`{name}`" in row[0] and type(getattr(room, name)) is not type(prsn), name


def test_released_names_still_exist():
    released = json.loads((Path(__file__).with_name("format-1") / "expected.json").read_text())
    assert len(released["names"]) == 34 and set(released["names"]) <= set(prsn.__all__)
