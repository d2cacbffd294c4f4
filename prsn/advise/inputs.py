"""A user's files as a log, a graph and a request, counting all that is merged or dropped."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from prsn.arrays import Bools, Floats, Ints, number
from prsn.errors import InputError, require_known
from prsn.io.files import ESCAPED
from prsn.io.ids import Ids, read_ties
from prsn.io.layout import Layout
from prsn.io.reading import Source, read_table
from prsn.io.table import Table
from prsn.network.graph import Graph
from prsn.network.log import TEST, TRAIN, Log

TIES = ["one-way", "mutual"]
MAX_TRIPLES = 50_000_000  # pairs of a log row and a neighbour who was shown its item
MAX_TARGETS = 10_000  # a user counts once for each item
MAX_ITEMS = 200
MAX_TARGET_EDGES = 500_000


class Coins(NamedTuple):
    """For each row: its chance of being shown, and a number that rows drawn together share."""

    propensity: Floats
    cluster: Ints


@dataclass(frozen=True, eq=False)
class Records:
    """A cleaned log and graph, the ids behind their numbers, and `counts` of the cleaning."""

    users: Ids
    items: Ids
    log: Log
    graph: Graph
    counts: dict[str, int]
    coins: Coins | None  #: if the log is an experiment
    columns: list[str]  #: those that the log has

    def digest(self) -> str:
        """A checksum of everything that a fit depends on."""
        log, graph = self.log, self.graph
        total = hashlib.sha256(ascii([list(self.users.names), list(self.items.names)]).encode())
        times = [] if log.times is None else [log.times]
        for array in log.users, log.items, log.clicks, graph.users, graph.neighbors, *times:
            total.update(array.astype("<i8").tobytes())
        if log.shown is not None:
            for column in log.shown, log.split, *(self.coins or ()):
                total.update(column.astype("<f8").tobytes())
        return total.hexdigest()


class Prices(NamedTuple):
    """For each candidate: today's exposure, and the cost of changing it (NaN if unknown)."""

    shown: Bools
    cost: Floats


def read_records(
    log: Source, edges: Source, layout: Layout, ties: str | None, elsewhere: Sequence[str] = ()
) -> Records:
    """Rows of one user and item become one, clicked if any was, unless their times differ."""
    records = _read_records(log, edges, layout, ties, elsewhere)
    pa.default_memory_pool().release_unused()  # the text can be larger than all that follows
    return records


def _read_records(
    log: Source, edges: Source, layout: Layout, ties: str | None, elsewhere: Sequence[str]
) -> Records:
    if ties is not None:
        require_known("kind of ties", ties, TIES)
    columns = ["user", "item", "clicked"], ["time", "shown", "propensity", "cluster"]
    rows = read_table(log, "log", *columns, layout=layout, elsewhere=elsewhere)
    links = read_table(edges, "edges", ["user", "neighbor"], layout=layout)
    who, what = rows.ids("user"), rows.ids("item")
    ends = read_ties(links, who)
    if "propensity" in rows:  # experiment.csv puts an apostrophe before ids that look like formulas
        plain = who.str.removeprefix("'")
        who = plain.where(plain.isin(pd.concat(ends)) & plain.str.match(ESCAPED), who)
    users, items = Ids("user", who, *ends), Ids("item", what)
    cleaned, coins = _merge(rows, users.find(who), items.find(what), len(users), len(items))

    listener, speaker = map(users.find, ends)
    listed = Graph.from_edges(listener, speaker, len(users))
    graph = listed.mutual() if ties == "mutual" else listed
    logged = np.bincount(cleaned.users, minlength=len(users)) > 0
    matched = logged[graph.users] & logged[graph.neighbors]
    if not matched.any():
        sample = f"ids like {ends[0].iloc[0]!r}" if len(links) else "no rows"
        raise InputError(
            f"No edge matches the log: {links.name} has {sample}, and {rows.name} has users like "
            f"{who.iloc[0]!r}. An edge must join two different users of the log."
        )
    both_ways = listed.mutual()
    if ties is None and len(both_ways) == 2 * len(listed):
        raise InputError(
            f"No tie in {links.name} has its reverse. If they are friendships listed once each, "
            "pass --ties mutual. If each user only follows the neighbor, pass --ties one-way."
        )
    triples = max(_estimate_triples(cleaned, graph), _estimate_triples(cleaned, both_ways) // 2)
    if triples > MAX_TRIPLES:
        raise InputError(
            f"The log's rows have about {triples:,} exposed neighbours in all, over the limit of "
            f"{MAX_TRIPLES:,}. Keep fewer items."
        )
    loops = int(np.sum(listener == speaker))
    counts = {
        "users": len(users),
        "items": len(items),
        "log rows": len(cleaned),
        "edges": len(graph),
        "repeated log rows merged": len(rows) - len(cleaned),
        "repeated edges merged": len(links) - loops - len(listed),
        "self loops dropped": loops,
        "edges kept although an end has no log rows": int(np.sum(~matched)),
    }
    if ties == "mutual":
        counts["reverse edges added"] = len(graph) - len(listed)
    if cleaned.shown is not None:
        counts["rows not shown"] = int(np.sum(~cleaned.shown))
        counts["rows without an outcome"] = int(np.sum(cleaned.split != TRAIN))
    return Records(users, items, cleaned, graph, counts, coins, list(rows.cells))


def _merge(
    rows: Table, users: Ints, items: Ints, n_users: int, n_items: int
) -> tuple[Log, Coins | None]:
    """The log in order of user, item and time. A row without an outcome is not for training."""
    shown = rows.flags("shown") if "shown" in rows else np.ones(len(rows), bool)
    known = np.ones(len(rows), bool)
    if randomised := "propensity" in rows and not shown.all():
        known = (rows.text("clicked").str.strip() != "").to_numpy()
        if not known.any():
            raise InputError(f"{rows.name} has no outcomes yet. Fill in its column clicked.")
    clicked = np.zeros(len(rows), bool)
    clicked[known] = replace(rows, cells=rows.cells[["clicked"]][known]).flags("clicked")
    if clicked[known].all() or not clicked.any():
        raise InputError(f"{rows.name} needs rows that were clicked and rows that were not.")
    if not shown.any():
        raise InputError(f"{rows.name} has no row in which the item was shown.")
    times: np.ndarray = rows.times("time") if "time" in rows else np.zeros(len(rows), np.int8)
    row = number(number(users * n_items + items) * np.int64(len(rows)) + times)
    first = np.full(row.max() + 1, len(row), np.int32)
    np.minimum.at(first, row, np.arange(len(row), dtype=np.int32))
    log = Log(
        n_users,
        n_items,
        users[first],
        items[first],
        clicks=np.bincount(row, clicked) > 0,
        split=np.where(np.bincount(row, known) > 0, TRAIN, TEST).astype(np.int8),
        times=times[first] if "time" in rows else None,
        shown=None if shown.all() else np.bincount(row, shown) > 0,
    )
    if not randomised:
        return log, None
    chance = rows.numbers("propensity")
    rows.refuse("propensity", (chance < 0) | (chance > 1), "a chance lies between 0 and 1")
    rows.refuse("propensity", chance == ~shown, "this contradicts whether the row was shown")
    cluster = log.pairs[row]
    if "cluster" in rows:  # a row without one was drawn alone
        named = (rows.text("cluster").str.strip() != "").to_numpy()
        labels = replace(rows, cells=rows.cells[named]).ids("cluster")
        cluster[named] = len(log) + Ids("cluster", labels).find(labels)
    for name, values in {"shown": shown, "propensity": chance, "cluster": cluster}.items():
        rule = "another row of this user and item has another value"
        rows.refuse(name, values != values[first][row], rule)
    return log, Coins(chance[first], number(cluster[first]))


def read_targets(
    source: Source, item: str | None, records: Records, layout: Layout, counts: dict[str, int]
) -> dict[int, Ints]:
    """Each item's distinct targets. Like the readers below, it adds what it notices to `counts`."""
    columns = ["user", "item"] if item is None else ["user"]
    table = read_table(source, "targets", columns, layout=layout)
    named = table.ids("item") if item is None else [item]
    items = records.items.positions(named, "the log")
    users = records.users.positions(table.ids("user"), "the log or the edges")
    items, targets = np.divmod(np.unique(items * len(records.users) + users), len(records.users))
    degree = records.graph.degree[targets]
    if not 0 < len(targets) <= MAX_TARGETS or degree.sum() > MAX_TARGET_EDGES:
        raise InputError(
            f"{table.name} has {len(targets):,} targets with {degree.sum():,} edges. A plan takes "
            f"1 to {MAX_TARGETS:,} targets with at most {MAX_TARGET_EDGES:,} edges."
        )
    if len(distinct := np.unique(items).tolist()) > MAX_ITEMS:
        raise InputError(
            f"{table.name} has {len(distinct):,} items, over the limit of {MAX_ITEMS}."
        )
    counts["targets"] = len(targets)
    counts["repeated targets merged"] = len(table) - len(targets)
    counts["targets without neighbours"] = int(np.sum(degree == 0))
    return {each: targets[items == each] for each in distinct}


def read_prices(
    source: Source,
    records: Records,
    candidates: dict[int, Ints],
    campaign: bool,
    layout: Layout,
    counts: dict[str, int],
) -> list[Prices]:
    """For each item's candidates. A candidate is shown today only if the file says so.

    In a campaign, a file without a column item holds for every item.
    """
    users, columns = records.users, (["user", "cost"], ["shown", *["item"] * campaign])
    table = read_table(source, "costs", *columns, layout=layout, elsewhere=records.columns)
    keys = {name: table.ids(name) for name in ("user", "item") if name in table}
    shown = table.flags("shown") if "shown" in table else False
    listed = pd.DataFrame(keys | {"cost": table.numbers("cost"), "shown": shown})
    table.refuse("cost", listed["cost"] < 0, "a cost cannot be negative")
    repeated = listed.duplicated([*keys])
    table.refuse("user", repeated & ~listed.duplicated(), "an earlier row has other values")
    listed["user"] = users.find(listed["user"])
    counts["cost rows for unknown users ignored"] = int(np.sum(listed["user"] < 0))
    listed = listed[~repeated & (listed["user"] >= 0)].set_index("user")
    items = records.items.find(listed["item"]) if "item" in keys else None
    prices = []
    for item, near in candidates.items():
        found = (listed if items is None else listed[items == item]).reindex(near)
        if len(found) and found["cost"].isna().all():
            of = f" of the item {records.items.names[item]!r}" * campaign
            first = users.names[near[0]]
            raise InputError(f"{table.name} lists no neighbour of a target{of}, such as {first!r}.")
        prices.append(Prices(found["shown"].eq(True).to_numpy(bool), found["cost"].to_numpy(float)))
    counts["neighbours without a cost left alone"] = sum(
        int(np.isnan(p.cost).sum()) for p in prices
    )
    return prices


def read_protected(source: Source, users: Ids, layout: Layout, counts: dict[str, int]) -> Ints:
    """The do-not-touch list. It may name strangers, but not a likely misspelling of a user."""
    table = read_table(source, "protect", ["user"], layout=layout)
    names = table.ids("user")
    found = users.find(names)
    mangled = (found < 0) & _loosely(names).isin(_loosely(users.names.to_series()))
    table.refuse("user", mangled, "the log spells this id with other zeros or capitals")
    if (found < 0).all():
        table.refuse("user", found < 0, "nobody on this list is in the log or the edges")
    counts["unknown protected users ignored"] = int(np.sum(found < 0))
    return found[found >= 0]


def _loosely(names: pd.Series) -> pd.Series:
    return names.str.lstrip("'0").str.removesuffix(".0").str.casefold()


def _estimate_triples(log: Log, graph: Graph, samples: int = 100_000) -> int:
    """Try one random neighbour for each of a sample of rows, since listing them all is the cost."""
    rng = np.random.default_rng(0)
    tries = np.cumsum(graph.degree[log.users])
    rows = np.searchsorted(tries, np.sort(rng.integers(tries[-1], size=samples)), "right")
    users, keys = log.users[rows], log.users * log.n_items + log.items  # the keys are sorted
    neighbors = graph.neighbors[graph.starts[users] + rng.integers(graph.degree[users])]
    wanted = neighbors * log.n_items + log.items[rows]
    return int(tries[-1] * np.mean(keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted))
