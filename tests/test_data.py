import hashlib
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from prsn.errors import InputError
from prsn.io import downloads as fetching
from prsn.network.graph import Graph
from prsn.network.log import TEST, TRAIN, VALIDATION, Log, random_split
from prsn.network.ratings import Ratings
from prsn.papers.sizes import statistics
from prsn.simulate.communities import village

CONTENT = b"1 2 3\n" * 1000


def test_the_papers_dataset_table(data):
    assert statistics("ciao", "epinions", "filmtrust").to_numpy().tolist() == [
        [2541, 3019, 71670, 48282, 0.748, 179727],
        [12168, 11283, 352598, 123187, 0.083, 55029],
        [1208, 406, 31668, 1270, 0.087, 13992],
    ]


def test_cleaning_by_hand():
    # Dropping item 9 leaves user 30 with one rating, so the core needs a second round.
    rows = [(20, 7, 5), (20, 7, 1), (20, 8, 4), (10, 7, 3), (10, 8, 2), (30, 8, 1), (30, 9, 1)]
    trust = [(20, 10), (20, 10), (10, 10), (10, 30), (99, 10)]
    clean = Ratings.clean(
        pd.DataFrame(rows, columns=["user", "item", "stars"]),
        pd.DataFrame(trust, columns=["user", "neighbor"]),
        core=2,
    )
    assert np.column_stack([clean.users, clean.items, clean.stars]).tolist() == [
        [1, 0, 5],
        [1, 1, 4],
        [0, 0, 3],
        [0, 1, 2],
    ]
    assert (clean.graph.users.tolist(), clean.graph.neighbors.tolist()) == ([1], [0])
    assert clean.influential() == 2


@pytest.mark.parametrize("timed", [False, True])
def test_exposed_neighbors_against_brute_force(timed):
    rng = np.random.default_rng(0)
    graph = Graph.from_edges(*rng.integers(12, size=(2, 50)), 13)
    users, items = np.divmod(rng.choice(13 * 6, 40, replace=False), 6)
    times = rng.integers(4, size=40) if timed else None
    log = Log(13, 6, users, items, np.zeros(40, bool), np.zeros(40, int), times)
    expected = [
        (row, source, edge)
        for row in range(40)
        for edge, (u, v) in enumerate(zip(graph.users, graph.neighbors, strict=True))
        for source in range(40)
        if (users[row], users[source], items[row]) == (u, v, items[source])
        and (not timed or times[source] < times[row])
    ]
    assert expected
    assert list(zip(*log.exposed_neighbors(graph), strict=True)) == expected


def test_the_split_and_blinding():
    split = random_split(1000, np.random.default_rng(0))
    assert [(split == part).sum() for part in (TRAIN, VALIDATION, TEST)] == [800, 100, 100]
    log = Log(1000, 1, np.arange(1000), np.zeros(1000, int), np.ones(1000, bool), split)
    assert (log.blind().clicks == (split != TEST)).all()


def test_village_has_communities_and_skewed_degrees():
    ratings = village()
    graph = ratings.graph
    assert (graph.users // 100 == graph.neighbors // 100).mean() > 0.7
    assert graph.degree.max() > 5 * graph.degree.mean()
    assert set(ratings.stars) == {1, 2, 3, 4, 5}
    assert (village().stars == ratings.stars).all()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/once" and not hasattr(self.server, "dropped"):
            self.server.dropped, self.path = True, "/cut"
        body = {"/cut": CONTENT[:100], "/wrong": CONTENT[::-1]}.get(self.path, CONTENT)
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Fetch toy/file.txt into an empty data folder, from a path on a loopback server."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
    monkeypatch.setenv("PRSN_DATA", str(tmp_path))
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between retries
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def fetch(path):
        entry = hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}{path}"
        monkeypatch.setitem(fetching.REGISTRY, "toy/file.txt", entry)
        return fetching.fetch("toy/file.txt")

    yield fetch
    server.shutdown()
    server.server_close()


def test_a_download_is_retried_and_kept(download, tmp_path):
    assert download("/once").read_bytes() == CONTENT
    (tmp_path / "ordinary").touch()
    assert download("/good").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    assert download("/missing").read_bytes() == CONTENT


@pytest.mark.parametrize("path", ["/cut", "/wrong", "/missing"])
def test_a_bad_download_is_explained_and_leaves_nothing(download, tmp_path, path):
    with pytest.raises(InputError, match=rf"toy/file\.txt.*127\.0\.0\.1:\d+{path}.*PRSN_DATA"):
        download(path)
    assert not [each for each in tmp_path.rglob("*") if each.is_file()]


def test_an_altered_file_is_refused_and_kept(download):
    path = download("/good")
    path.write_bytes(b"edited")
    with pytest.raises(InputError, match="wrong checksum"):
        download("/good")
    assert path.read_bytes() == b"edited"
