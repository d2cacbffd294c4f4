"""Tables in every form that users bring them."""

import csv
import json
import zipfile
from decimal import Decimal
from uuid import UUID

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import prsn
from prsn import InputError, Layout
from prsn.cli import app
from prsn.io.reading import read_table

LOG = pd.DataFrame({"user": list("abcd"), "item": "x", "clicked": [1, 0, 1, 0]})
EDGES = pd.DataFrame({"user": list("abc"), "neighbor": list("bad")})
PIECES = ["a", "B", "7", "007", "NA", "é", "名", " x", ",", ";", "\t", '"', "'", "#", "=", "-", ":"]


def read(source, layout=None):
    table = read_table(source, "log", ["user", "item", "clicked"], layout=layout)
    return [*zip(table.ids("user"), table.ids("item"), table.flags("clicked"), strict=True)]


def words(pieces, rng):
    return ["".join(rng.choice(pieces, 2)) + "." for _ in range(6)]


def save_somehow(frame, folder, rng):
    """Returns the source, and the layout that its user would give."""

    def pick(*options):
        return options[rng.integers(len(options))]

    way = pick("text", "text", "text", "jsonl", "parquet", "parts", "xlsx", "memory")
    path, layout = folder / f"table.{'csv' if way == 'text' else way}", Layout()
    if way == "memory":
        arrow = pa.Table.from_pandas(frame)
        return pick(
            arrow, pl.from_arrow(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype)
        ), layout
    if way == "parts":
        frame.to_parquet(path, partition_cols=pick(["item"], ["clicked"]))
    elif way == "parquet":
        frame.to_parquet(path)
    elif way == "xlsx":
        frame.to_excel(path, startrow=pick(0, 3), startcol=pick(0, 2))
    elif way == "jsonl":
        frame.to_json(path, orient="records", lines=True, force_ascii=pick(True, False))
    else:
        layout = Layout(encoding=pick("utf-8", "utf-8", "utf-16"), header=pick((), (), [*frame]))
        options = dict(sep=pick(",", ";", "\t"), lineterminator=pick("\n", "\r\n"), index=False)
        options |= dict(quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), header=not layout.header)
        above = "" if layout.header else pick("", "Export\n\n", "# a comment\n")
        path.write_bytes((above + frame.to_csv(**options) + pick("", "\n")).encode(layout.encoding))
    if way in ("text", "jsonl") and (packing := pick("", "gz", "bz2", "zst", "zip")):
        plain, path = path, path.with_name(f"{path.name}.{packing}")
        if packing == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.write(plain, plain.name)
        else:
            with pa.output_stream(path) as packed:
                packed.write(plain.read_bytes())
    return path, layout


def test_a_random_table_reads_back_the_same_or_is_refused(tmp_path):
    refused = []
    for seed in range(400):
        rng, folder = np.random.default_rng(seed), tmp_path / str(seed)
        folder.mkdir()
        frame = pd.DataFrame({"user": words(PIECES, rng), "item": words(PIECES, rng)})
        frame = frame.assign(clicked=rng.integers(2, size=6), note=words([*PIECES, "\n"], rng))
        frame = frame.replace("^=", "e", regex=True)[rng.permutation(frame.columns)]
        try:
            rows = read(*save_somehow(frame, folder, rng))
        except InputError as error:
            refused.append((seed, str(error)))
        else:
            assert sorted(rows) == sorted(
                zip(frame.user, frame.item, frame.clicked == 1, strict=True)
            ), seed
    assert len(refused) < 8, refused


@pytest.mark.parametrize(
    ("values", "ids"),
    [
        (pa.array([Decimal("7.00"), Decimal(10**25)]), ["7", str(10**25)]),
        (pa.array([b"007", "é".encode()]), ["007", "é"]),
        (pa.array([UUID(int=1).bytes], pa.uuid()), [str(UUID(int=1))]),
        (pa.array([UUID(int=1).bytes], pa.binary(16)), [str(UUID(int=1))]),
        (pa.array([2**63 + 1], pa.uint64()), [str(2**63 + 1)]),
    ],
)
def test_typed_ids_in_parquet(values, ids, tmp_path):
    pq.write_table(pa.table({"user": values}), tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet", "targets", ["user"]).ids("user")) == ids


def test_a_workbook_that_rounded_its_ids_is_refused(tmp_path):
    LOG.assign(user=[1, 2, 3, 1234567890123456789]).to_excel(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"row 5.*rounded"):
        read(tmp_path / "t.xlsx")


@pytest.mark.parametrize(("text", "separator"), [("a::x::1::9\n", "::"), (" a  x\t1 9\n", "space")])
def test_files_without_a_header(text, separator, tmp_path):
    (tmp_path / "t.dat").write_text("# comment\n" + text * 2)
    layout = Layout(separator=separator, header=["user", "item", "clicked", "other"])
    assert read(tmp_path / "t.dat", layout) == [("a", "x", True)] * 2


@pytest.mark.parametrize(
    ("record", "names"),
    [
        (
            {"user_id": "a", "business_id": "01", "stars": 5.0, "text": "\ud83d"},
            "user_id business_id stars",
        ),
        (
            {"reviewerID": "a", "asin": "01", "helpful": [0, 1], "overall": 5.0},
            "reviewerID asin overall",
        ),
        (
            {"rating": 5.0, "images": [{}], "parent_asin": "01", "user_id": "a"},
            "user_id parent_asin rating",
        ),
    ],
)
def test_review_dumps(record, names, tmp_path):
    with pa.output_stream(path := tmp_path / "reviews.json.gz") as file:
        file.write(f"{json.dumps(record)}\n{json.dumps(record | {'style': {'a': 1}})}\n".encode())
    columns = dict(zip(["user", "item", "rating"], names.split(), strict=True))
    table = read_table(path, "interactions", list(columns), ["clicked"], layout=Layout(columns))
    assert table.cells.to_numpy().tolist() == [["a", "01", "5.0"]] * 2


@pytest.mark.parametrize("friends", ["b; c; d", "['b', 'c']", "b c", ["b", "c"]])
def test_several_ties_in_one_row_are_refused(friends):
    with pytest.raises(InputError, match="in each row"):
        prsn.spillover(LOG, pd.DataFrame({"user": ["b", "a"], "neighbor": ["a", friends]}))


def test_ties_listed_once_need_a_word():
    with pytest.raises(InputError, match=r"--ties mutual.*--ties one-way"):
        prsn.spillover(LOG, EDGES[1:])
    assert prsn.spillover(LOG, EDGES[1:], ties="one-way").counts["edges"] == 2


def test_graphs_and_lists():
    friends = prsn.Advisor(LOG, nx.Graph([("a", "b"), ("c", "a")]))
    assert friends.records.counts["edges"] == 4
    assert prsn.Advisor(LOG, nx.DiGraph([*EDGES.to_numpy()])).records.counts["edges"] == 3
    costs = [("b", 1), ("c", 2)]
    assert friends.plan("x", ["a", "d"], 1, costs=costs).counts["targets"] == 2
    with pytest.raises(InputError, match="--column shown=shown_today"):
        friends.plan(
            "x", ["a"], 1, costs=pd.DataFrame({"user": ["b"], "cost": 1, "shown_today": 1})
        )


def test_each_file_has_its_own_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOG.assign(date="x").rename(columns={"user": "member_id"}).to_csv(
        "log.csv", sep="|", index=False
    )
    EDGES.to_csv("edges.txt", sep="\t", index=False, header=False, encoding="utf-16")
    words = (
        "spillover log.csv edges.txt --out out --column log.user=member_id --separator log=| "
        "--column time= --encoding edges=utf-16 --header edges=follower,neighbor "
        "--column edges.user=follower"
    )
    assert "users 4, items 1, log rows 4, edges 3" in CliRunner().invoke(app, words.split()).output


def test_numpy_settings_are_saved(tmp_path):
    study = prsn.Study()
    study.train("mf", {"epochs": np.int64(1), "rate": np.float32(0.5)}).save(tmp_path / "model")
    assert prsn.MF.load(tmp_path / "model").settings["epochs"] == 1
