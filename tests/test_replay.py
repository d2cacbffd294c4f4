"""Our pipeline against the authors' release, their table, and figures from their program."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prsn
from prsn.harness.evaluate import kept_members
from prsn.io.downloads import fetch
from prsn.papers.questions import Replay
from prsn.papers.quoted import quoted_table


@pytest.fixture(scope="module")
def study(data):
    return Replay()


@pytest.fixture(scope="module")
def out(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    prsn.replay(folder)
    return folder


def released(name):
    return np.load(fetch(f"nirec-release/t0_{name}.npy")).squeeze()


def test_every_label(study):
    assert len(study.log) == 71454
    assert len(study.log.exposed_neighbors(study.graph).rows) == 181019
    assert ((study.world.logits(study.log) > 0) == study.log.clicks).all()


def test_the_groups_and_their_adjustment(study):
    groups = study.groups(50, threshold=0)
    assert [group.item for group in groups] == released("items").tolist()
    assert (np.array([group.targets for group in groups]) == released("groups")).all()
    for adjuster in ("oracle", "nirec"):
        kept = kept_members(study, adjuster, groups)
        ours = [group.targets[mask].tolist() for group, mask in zip(groups, kept, strict=True)]
        assert ours == [row[row >= 0].tolist() for row in released(f"kept_by_{adjuster}")]


def test_all_32_cells_of_the_ciao_table(out):
    cells = quoted_table().query("dataset == 'ciao'")
    cells = cells.merge(pd.read_csv(out / "summary.csv"), on=["group_size", "method"])
    assert len(cells) == 32
    tolerance = np.where(cells["group_size"] == 1, 0.008, 0.002)
    assert ((cells["ioip_y"] - cells["ioip_x"]).abs() <= tolerance).all()
    assert cells["dtne_y"].to_numpy() == pytest.approx(cells["dtne_x"].to_numpy(), rel=0.05)


def test_changing_nothing(out):
    none = pd.read_csv(out / "summary.csv").query("method == 'none'")
    assert none["ioip"].tolist() == pytest.approx([0.015, -0.132, -0.176, -0.218], abs=0.001)
    assert (none["dtne"] == 0).all()


def test_single_groups_against_the_authors_program(out):
    expected = pd.read_csv(Path(__file__).with_name("replay-expected.csv"))
    ours = pd.read_parquet(out / "groups.parquet", filters=[("group", "<", 10)])
    both = expected.merge(ours, on=["method", "group_size", "group", "item", "gamma"])
    assert len(both) == len(expected) == 90
    assert (both["ioip_x"] - both["ioip_y"]).abs().max() < 1e-4
    assert (both["dtne_x"] - both["dtne_y"]).abs().max() < 1e-3
