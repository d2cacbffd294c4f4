"""`prsn rank` on files as users bring them."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from prsn.cli.rank import rank as command
from prsn.dccf.inputs import read_interactions
from prsn.dccf.lists import rank
from prsn.dccf.ranker import Settings
from prsn.dccf.text import embed
from prsn.errors import InputError
from prsn.io.layout import Layout

QUICK = {"settings": Settings(width=4, checks=1, patience=1)}
LOG = "user,item\n7,x\n007,y\nNA,z\nNA,x\n"
ITEMS = "item,price\nx,1\ny,2\nz,4\n=w,8\n"


@pytest.fixture
def run(tmp_path):
    def from_text(log=LOG, items=ITEMS, suffix="csv", **options):
        paths = [tmp_path / f"{name}.{suffix}" for name in ("log", "items")]
        for path, text in zip(paths, (log, items), strict=True):
            path.write_text(text, encoding="utf-8")
        return rank(*paths, **QUICK | options)

    return from_text


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """Replace the text model by one that counts letters, and list the texts it is given."""
    texts = []

    def encode(batch, **_):
        texts.extend(batch)
        return np.array([[len(text), text.count("a")] for text in batch], dtype=np.float32)

    library = SimpleNamespace(SentenceTransformer=lambda *_, **__: SimpleNamespace(encode=encode))
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return texts


def lists(result):
    return result.groupby("user")["item"].agg(set).to_dict()


def test_the_command_finds_each_users_own_kind_of_item(tmp_path):
    rng = np.random.default_rng(0)
    rows = [(u, 2 * v + u % 2) for u in range(10) for v in rng.permutation(10)[:6]]
    pd.DataFrame(rows, columns=["member", "item"]).to_csv(tmp_path / "log.csv", index=False)
    pd.DataFrame({"item": range(20), "odd": [0, 1] * 10}).to_parquet(tmp_path / "items.parquet")
    app = typer.Typer()
    app.command()(command)
    files = [str(tmp_path / name) for name in ["log.csv", "items.parquet", "out"]]
    arguments = [*files[:2], "--out", files[2], "-k", "2", "--column", "user=member"]
    assert "validation pairs" in CliRunner().invoke(app, arguments, catch_exceptions=False).output
    result = pd.read_csv(tmp_path / "out/recommendations.csv")
    assert result["rank"].tolist() == [1, 2] * 10
    assert (result["item"] % 2 == result["user"] % 2).all()
    assert not set(zip(result["user"], result["item"], strict=True)) & set(rows)
    assert json.loads((tmp_path / "out/report.json").read_text())["liked_pairs"] == 60


def test_ids_come_back_as_spelled_and_stay_text_in_a_spreadsheet(run, tmp_path):
    expected = {"7": {"y", "z", "=w"}, "007": {"x", "z", "=w"}, "NA": {"y", "=w"}}
    assert lists(run(out=tmp_path / "out")) == expected
    assert '"\'=w"' in (tmp_path / "out/recommendations.csv").read_text()


def test_order_of_rows_separator_and_repeats_change_nothing(run):
    other = run(
        "item;user\nx;NA\nz;NA\ny;007\nx;7\nx;7\n", "price,item\n8,=w\n4,z\n2,y\n1,x\n1,x\n"
    )
    pd.testing.assert_frame_equal(other, run())
    assert other.attrs["report"]["repeated_rows"] == 2


@pytest.mark.parametrize("column", ["clicked", "rating"])
def test_an_ignored_item_is_neither_liked_nor_recommended(run, column):
    log = f"user,item,{column}\na,x,0\na,x,1\na,y,0\nb,z,0\n"
    result = run(log, min_rating=1 if column == "rating" else None)
    report = result.attrs["report"]
    assert lists(result) == {"a": {"z", "=w"}}
    assert [report[n] for n in ["liked_pairs", "pairs_not_liked", "users_with_no_like"]] == [
        1,
        2,
        1,
    ]


def test_skips_are_counted(run):
    result = run(LOG + "NA,y\nNA,=w\n7,gone\n", skip_unknown=True)
    report = result.attrs["report"]
    assert set(result["user"]) == {"7", "007"}
    assert report["users_with_every_item"] == report["rows_with_unknown_item"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": LOG + "7,gone\n"}, "line 6: item is 'gone'"),
        ({"log": "user,item\n"}, "no liked item"),
        ({"log": "user,item\na,x\n", "items": "item,price\nx,1\n"}, "item left"),
        ({"items": "item,price\n"}, "item is 'x'"),
        ({"items": ITEMS + "x,3\n"}, "line 6.*differently"),
        ({"items": ITEMS + "v,n/a\n"}, "line 6: price is 'n/a'"),
        ({"items": "item,price\nx,NA\ny,NA\nz,3\n"}, "price is 'NA'"),
        ({"items": ITEMS + "Total,15\n"}, "row of totals"),
        ({"items": ITEMS + "v,inf\n"}, "price is 'inf'"),
        ({"items": "item;price\nx;1,5\ny;2,5\nz;3,5\n"}, "price is '1,5'"),
        ({"items": "item\nx\ny\nz\n", "method": "dccf"}, "tells items apart"),
        ({"numeric": ["weight"]}, "no column 'weight'"),
        ({"min_rating": 4}, "no column 'rating'"),
        ({"users": pd.DataFrame({"user": ["07"]})}, "user is '07'"),
        ({"log": "user,item,label\na,x,0\n"}, "--column clicked=label"),
        ({"log": "user,item,is_click\na,x,0\n"}, "--column clicked=is_click"),
        ({"items": 'item,v\nx,"[1, 2]"\ny,[3]\nz,\n'}, "line 3.*same length"),
        ({"choose_on": pd.DataFrame({"user": ["7"], "item": ["x"]})}, "no new like"),
        ({"k": 0}, "k must"),
        ({"method": "best"}, "Unknown method"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_other_results_and_inputs_are_never_replaced(run, tmp_path):
    (tmp_path / "report.json").write_text("{}")
    with pytest.raises(InputError, match="from other work"):
        run(out=tmp_path)
    with pytest.raises(InputError, match="replace an input"):
        rank(tmp_path / "recommendations.csv", tmp_path / "items.csv", tmp_path)
    with pytest.raises(InputError, match="is a file"):
        run(out=tmp_path / "log.csv")


def test_too_many_scores_are_refused(run, monkeypatch):
    monkeypatch.setattr("prsn.dccf.lists.MAX_SCORES", 11)
    with pytest.raises(InputError, match="--users"):
        run()


def test_json_lines_shaped_like_the_amazon_and_yelp_dumps(run, encoded):
    reviews = [{"reviewerID": "a", "asin": "01", "overall": 5.0, "style": {"Size": "L"}}]
    meta = [
        {"asin": "01", "title": "Tape", "feature": ["wide", "grey"], "rank": "3 in Tools"},
        {"asin": "02", "title": "Cafe", "feature": {"WiFi": "free"}},
        {"asin": "03", "feature": []},
    ]
    files = ("\n".join(map(json.dumps, rows)) for rows in (reviews, meta))
    layout = Layout({"user": "reviewerID", "item": "asin", "rating": "overall"})
    result = run(*files, "jsonl", layout=layout, text=["title", "feature"], min_rating=4)
    assert lists(result) == {"a": {"02", "03"}}
    assert encoded == ["Cafe", "Tape", "WiFi: free", "wide, grey"]


def test_columns_are_told_apart_by_their_look(run, encoded):
    report = run(items="item,price,title\nx,1,1984\ny,,Emma\nz,4,Dune\n").attrs["report"]
    assert (report["text"], report["numeric"]) == (["title"], ["price"])


def test_features_as_dataframes_save_them(tmp_path):
    items = pd.DataFrame({"item": list("abcd"), "genre_id": [7, 9, 7, 8], "new": [True, False] * 2})
    items["vector"] = [np.array([n, -n], float) for n in (1, 1, 3, 3)]
    items.to_csv(tmp_path / "items.csv")
    items.reset_index().to_parquet(tmp_path / "items.parquet")
    for source in items, pd.read_csv(tmp_path / "items.csv"), *tmp_path.iterdir():
        data = read_interactions(pd.DataFrame({"user": [1], "item": ["a"]}), source)
        assert data.features(True, "").T.tolist() == [
            [1, -1, 1, -1],  # new
            [-1, -1, 1, 1],  # vector
            [1, 1, -1, -1],
            [1, 0, 1, 0],  # genre 7; the others occur once
        ]


def test_a_changed_text_is_embedded_afresh(run, encoded):
    texts = "item,title\nx,{}\ny,Emma\nz,Dune\n"
    before, after = (run(items=texts.format(title), method="dccf") for title in ("A", "Banana"))
    assert "Banana" in encoded and not before.score.equals(after.score)


def test_text_is_embedded_once_for_each_model(encoded):
    assert embed(["b", "aa", "b"]).tolist() == [[1, 0], [2, 2], [1, 0]]
    assert embed(["aa", "b"]).tolist() == [[2, 2], [1, 0]] and len(encoded) == 2
    embed(["aa", "b"], "another")
    assert len(encoded) == 4


def test_a_missing_text_library_is_named(encoded, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="sentence-transformers"):
        embed(["a"])


GROWTH = """
import resource, numpy as np, pandas as pd
from prsn import rank
from prsn.dccf.ranker import Settings
for ids in np.arange(300), np.arange(30_000):
    log, items = pd.DataFrame({"user": ids, "item": ids}), pd.DataFrame({"item": ids, "x": ids})
    lists = rank(log, items, users=log[:3], settings=Settings(2, batch_size=8192, patience=1))
    print(len(lists), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's unit")
def test_memory_grows_with_rows_not_with_users_times_items():
    # The process's own peak, since tracemalloc does not see torch. A shell in between keeps the
    # child from inheriting this process's peak.
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, GROWTH]
    _, small, rows, large = map(int, subprocess.check_output(command).split())
    assert rows == 30 and 0 < large - small < 300_000  # kB; a byte for each pair would be 900,000
