import csv
import io

import numpy as np
import pandas as pd
import pytest

from prsn.errors import InputError
from prsn.io import streams
from prsn.io.files import csv_bytes
from prsn.io.ids import Ids
from prsn.io.layout import Layout
from prsn.io.reading import read_table

CLEAN = "user,item,clicked\n7,x,1\n007,x,0\nNA,é,1\n"
EXPECTED = (["7", "007", "NA"], ["x", "x", "é"], [True, False, True])


def read(source, **layout):
    table = read_table(
        source, "log", ["user", "item", "clicked"], ["time"], layout=Layout(**layout)
    )
    return list(table.ids("user")), list(table.ids("item")), list(table.flags("clicked"))


def save(folder, text, name="log.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def column(values):
    return read_table(pd.DataFrame({"x": values, "y": 1}), "test", ["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("user,item", "User ,ITEM"),
        CLEAN.replace(",1", ",TRUE").replace(",0", ",false"),
        CLEAN.replace(",1", ",1.0"),
        CLEAN.replace(",1", ",t").replace(",0", ",f"),
        CLEAN.replace(",1", ",Y").replace(",0", ",N"),
        CLEAN.strip(),
        "Weekly export, by user,\n\n" + CLEAN,
        "# made by a, b, c\n#\n" + CLEAN,
        "# " + CLEAN,
        "sep=|\n" + CLEAN.replace(",", "|"),
        'note,user,item,clicked\n"a, b\n\nand c, d, e, f",7,x,1\n5" wide,007,x,0\n,NA,é,1\n',
        "\n" + CLEAN.replace("0\n", "0\n\n  \n,,\n"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    assert read(save(tmp_path, text)) == EXPECTED


def test_every_format_reads_alike(tmp_path):
    frame = pd.DataFrame(dict(zip(["user", "item", "clicked"], EXPECTED, strict=True)))
    frame.set_index("item").to_parquet(tmp_path / "log.parquet")
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    for source in frame, frame.astype("category"), tmp_path / "log.parquet", tmp_path / "log.jsonl":
        assert read(source) == EXPECTED


def test_layout_names_columns_separator_and_encoding(tmp_path):
    path = save(tmp_path, CLEAN.replace("user", "Member").replace(",", "|"), encoding="cp1252")
    assert read(path, columns={"user": "member"}, separator="|", encoding="cp1252") == EXPECTED
    with pytest.raises(InputError, match="--encoding"):
        read(path, columns={"user": "member"}, separator="|")
    with pytest.raises(InputError, match="no column 'when'"):
        read(save(tmp_path, CLEAN), columns={"time": "when"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("Weekly export\n\n" + CLEAN.replace("item", "thing"), "no column 'item'.*thing"),
        ("8,y,1\n" + CLEAN, "line 1 looks like a row"),
        (CLEAN + CLEAN, "line 5.*header is repeated"),
        (CLEAN + "\ufeff" + CLEAN, "line 5.*header is repeated"),
        (CLEAN + "\\N,x,1\n", "line 5.*missing id"),
        (CLEAN + "NULL,x,1\n", "line 5.*missing id"),
        (CLEAN + "1.23457E+15,x,1\n", "line 5.*spreadsheet has rounded"),
        (CLEAN.replace("clicked", "clicked,Timestamp"), "--column time=Timestamp"),
        ("7,x,1\n8,y,0\n", "--header"),
        (CLEAN.replace(",", "::"), "--separator"),
        ('user,item,clicked,note\n7,x,1,"a\nb"\n\n,x,1,c\n', "line 5: user is empty"),
        ("user,item,clicked,note\n7,x,1,\n,,,forgotten\n", "line 3: user is empty"),
        ('user,item,clicked,note\n7,x,1,"open\n8,x,1,b\n', "line 2: a stray quotation"),
        ('user,item,clicked,note\n7,x,1,"open\n8,x,1,shut"\n', "line 2: a stray quotation"),
        ('note\tuser\titem\tclicked\n"A\t7\tx\t1\nb c\t8\tx\t1\n12"\t9\tx\t1\n', "line 2: a stray"),
        (CLEAN + "\nTotal,,2\n", "line 6: item is empty"),
        (CLEAN + "a,x,2\n", "line 5: clicked is '2'"),
        (CLEAN + "a,x\n", "line 5: 2 fields"),
        (CLEAN + "Smith, J,x,1\n", "line 5: 4 fields"),
        (CLEAN + '"a,x,1\nb,x,0\n', "quotation mark"),
        (CLEAN + '"a,x,1\nb",x,0\n', "stray quotation mark"),
        ("user,item,clicked,User\n", "'user' is used twice"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path, text))


@pytest.mark.parametrize("name", ["log.parquet", "log.jsonl", "log.xlsx"])
def test_a_file_in_the_wrong_format_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(save(tmp_path, CLEAN, name))


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(streams, limit, 2)
    with pytest.raises(InputError, match="over the limit of 2"):
        read(save(tmp_path, CLEAN))


def test_numeric_ids_are_exact_or_refused():
    assert list(column([2**60 + 1, 7]).ids("x")) == [str(2**60 + 1), "7"]
    assert list(column([7.0]).ids("x")) == ["7"]
    for inexact in [2.0**60], [1.5], [1, None]:
        with pytest.raises(InputError):
            column(inexact).ids("x")


@pytest.mark.parametrize("value", ["1,5", "nan", "inf", "", "3 kg"])
def test_numbers_are_finite_and_plain(value):
    with pytest.raises(InputError, match="row 2"):
        column(["1e-3", value]).numbers("x")


def test_times_become_ranks():
    assert list(column(["10", "9", "10"]).times("x")) == [1, 0, 1]
    assert list(column([2**60 + 1, 2**60]).times("x")) == [1, 0]
    assert list(column(["2024-01-01T09:00Z", "2024-01-01T10:00+02:00"]).times("x")) == [1, 0]
    assert list(column(pd.to_datetime(["2024-02-01", "2024-01-02"])).times("x")) == [1, 0]
    assert list(column(["2024-01-02 09:00:00 UTC", "2024-01-01 10:00:00.5 UTC"]).times("x")) == [
        1,
        0,
    ]
    for ambiguous in ["01/02/2024"], ["2024-01-01T09:00Z", "2024-01-01T10:00"], ["3", "2024-01-01"]:
        with pytest.raises(InputError):
            column(ambiguous).times("x")


def test_written_text_is_inert_and_recoverable():
    ids = ["=1+1", "+1", "-2", "@a", "\t=1", "'quoted", "007", "<b>", 'a,"b"', "é"]
    data = csv_bytes(pd.DataFrame({"user": ids, "gain": -1.5}))
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    assert not any(row["user"][0] in "=+-@\t" for row in rows)
    assert [row["user"].removeprefix("'") for row in rows] == ids
    assert {row["gain"] for row in rows} == {"-1.5"}


def test_ids():
    users = Ids("user", ["b", "7"], pd.Series(["007", "b"]))
    assert list(users.names) == ["007", "7", "b"]
    np.testing.assert_array_equal(users.find(["b", "?", "7"]), [2, -1, 1])
    with pytest.raises(InputError, match="user 'zed' is not in the log"):
        users.positions(["b", "zed"], "the log")
    with pytest.raises(InputError, match="white space"):
        Ids("user", ["a", "a "])
    with pytest.raises(InputError, match="some exports add"):
        Ids("user", ["1", "2", "1.0"])
    with pytest.raises(InputError, match="accent"):
        Ids("user", ["Zo\u00eb"]).find(["Zoe\u0308"])
