"""The API page explains every argument, and its examples run."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prsn
from prsn.teaching import SIX_PEOPLE

PAGE = (Path(__file__).parents[1] / "book" / "reference" / "api.md").read_text("utf-8")
LISTED = {}
for name, members in re.findall(r":: prsn\.(\w+)\n(?:   :[\w-]*members:(.*))?", PAGE):
    LISTED[name] = getattr(prsn, name)
    LISTED |= {f"{name}.{m}": getattr(LISTED[name], m, None) for m in re.findall(r"\w+", members)}
CALLED = [name for name, each in LISTED.items() if callable(each) and name != "InputError"]


@pytest.mark.parametrize("name", CALLED)
def test_every_argument_is_explained(name):
    thing, text = LISTED[name], inspect.getdoc(LISTED[name])
    entries = " ".join(re.findall(r"^    ([*\w, ]+): ", text, re.M))
    source = inspect.getsource(thing)
    fields = re.findall(r"^    (\w+): .*#: ", source, re.M) + re.findall(
        r"#: .*\n    (\w+):", source
    )
    explained = {*re.findall(r"\w+", entries), *re.findall(r"`(\w+)`", text), *fields}
    assert set(inspect.signature(thing).parameters) - explained <= {"self", "args", "kwargs"}


@pytest.mark.parametrize("name", [name for name in CALLED if ">>>" in (LISTED[name].__doc__ or "")])
def test_the_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = dict(prsn=prsn, np=np, pd=pd, SIX_PEOPLE=SIX_PEOPLE)
    example = doctest.DocTestParser().get_doctest(LISTED[name].__doc__, names, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
