"""Campaigns: suspicious reviews that are tied together by addresses, texts, accounts or timing."""

import numpy as np
import polars as pl

from models.counters import COPY_NODES, COUNTERS, node_keys
from models.graph import Groups
from models.hindsight import Hindsight
from models.identity import mix
from models.messages import Campaign, Target
from models.outgoing import counted, iso_times
from models.records import Array, Keys, Rows
from models.store import Store

FEWEST_REVIEWS = 5
FEWEST_ACCOUNTS = 3
MEMBERS_LISTED = 1_000
_TARGETS_LISTED = 20
# A node ties its suspicious reviews together if it has this many, and they are half of all it has.
_TIES = {"user": 2, "ip": 2, "subnet": 3, "burst": 3} | dict.fromkeys(COPY_NODES, 2)
_SHARED = {
    "ip": "{0:review} share {1:IP} with another",
    "subnet": "{0:review} come from {1:subnet}",
    "copy0": "{0:review} are near-copies of another",
    "burst": "{0:review} came in {1:burst} on the same product",
    "user": "{0:review} are by {1:account} that wrote more than one",
}


def find_campaigns(graph: Hindsight, reviews: Rows, suspicious: Array) -> Keys:
    """Each review's campaign key, or 0. A campaign keeps the key that most members had before."""
    rows = np.flatnonzero(suspicious)
    ties = []
    for kind, fewest in _TIES.items():
        if groups := graph.groups.get(kind):
            nodes = groups.member[rows]
            count = np.bincount(nodes, minlength=len(groups.keys))
            tying = (count >= fewest) & (2 * count >= groups.sizes) & (groups.keys != 0)
            trusted = graph.trusted.get("ip" if kind == "subnet" else kind)
            ties.append(
                (nodes + 1) * (tying[nodes] if trusted is None else tying[nodes] & ~trusted[rows])
            )
    rings = Groups(_components(len(rows), ties) + 1)
    authors = np.where(reviews["user"][rows] != 0, reviews["user"][rows], reviews["key"][rows])
    accounts = rings.totals(1 / (Groups(mix(authors, rings.member)).other_rows() + 1))
    large = (rings.sizes >= FEWEST_REVIEWS) & (np.rint(accounts) >= FEWEST_ACCOUNTS)
    members = rows[large[rings.member]]
    campaigns = np.zeros(len(reviews), np.uint64)
    campaigns[members] = _lasting_keys(
        rings.member[large[rings.member]], reviews["campaign"][members], reviews["key"][members]
    )
    return campaigns


def _components(size: int, ties: list[Array]) -> Array:
    """The lowest row that each row is tied to, through any chain of equal non-zero ties."""
    leaders = []
    for tie in ties:
        groups = Groups(tie)
        leaders.append(np.where(tie != 0, groups.first_rows()[groups.member], np.arange(size)))
    root = np.arange(size)
    while any((root != root[leader]).any() for leader in leaders):
        for leader in leaders:
            np.minimum.at(root, np.maximum(root, root[leader]), np.minimum(root, root[leader]))
            while (root != root[root]).any():
                root = root[root]
    return root


def _lasting_keys(rings: Array, previous: Keys, review_keys: Keys) -> Keys:
    members = pl.DataFrame({"ring": rings, "previous": previous})
    claims = members.filter(pl.col("previous") != 0).group_by("ring", "previous").len()
    kept: dict[int, int] = {}
    taken: set[int] = set()
    for ring, key, _ in claims.sort("len", "previous", "ring", descending=True).iter_rows():
        if ring not in kept and key not in taken:
            kept[ring] = key
            taken.add(key)
    keys = np.full(rings.max(initial=0) + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(keys, rings, mix(review_keys, previous))
    keys[list(kept)] = np.array(list(kept.values()), np.uint64)
    return keys[rings]


def describe_campaigns(store: Store, members: Rows) -> dict[int, Campaign]:
    """The details of each campaign, by key, from the rows of all its members."""
    members = members.take(np.lexsort((members["key"], members["time"], members["campaign"])))
    content = store.content(members["key"])
    ids, users, products = (
        content[name].to_list() for name in ("review_id", "user_id", "product_id")
    )
    campaigns = Groups(members["campaign"])
    ends = campaigns.sizes.cumsum()
    starts = ends - campaigns.sizes
    times = iso_times(members["time"][starts]), iso_times(members["time"][ends - 1])
    targets, evidence = _targets(store, members, campaigns, products), _evidence(members, campaigns)
    return {
        key: Campaign(
            size=end - start,
            reviews=list(filter(None, ids[start:end]))[:MEMBERS_LISTED],
            users=list(dict.fromkeys(filter(None, users[start:end])))[:MEMBERS_LISTED],
            targets=targets[place][:_TARGETS_LISTED],
            start=times[0][place],
            end=times[1][place],
            evidence=evidence[place],
        )
        for place, (key, start, end) in enumerate(
            zip(campaigns.keys.tolist(), starts.tolist(), ends.tolist(), strict=True)
        )
    }


def _targets(
    store: Store, members: Rows, campaigns: Groups, names: list[str]
) -> list[list[Target]]:
    aims = Groups(mix(members["product"], members["campaign"]) * (members["product"] != 0))
    first = aims.first_rows()
    counts = store.counts(members["product"][first])
    rated, stars = counts[:, COUNTERS.index("rated")], counts[:, COUNTERS.index("stars")]
    own_rated, own_stars = aims.totals(members["rating"] > 0), aims.totals(members["rating"])
    targets: list[list[Target]] = [[] for _ in campaigns.keys]
    for aim in np.lexsort((first, -aims.sizes)).tolist():
        if name := aims.keys[aim] and names[first[aim]]:
            rating = _mean_stars(stars[aim], rated[aim])
            without = _mean_stars(stars[aim] - own_stars[aim], rated[aim] - own_rated[aim])
            targets[campaigns.member[first[aim]]].append(
                Target(name, int(aims.sizes[aim]), rating, without)
            )
    return targets


def _mean_stars(tenths: float, count: float) -> float | None:
    return round(float(tenths / count / 10), 2) if count > 0 else None


def _evidence(members: Rows, campaigns: Groups) -> list[list[str]]:
    """What each campaign's reviews share, most widely shared first."""
    company = {
        kind: Groups(mix(keys, members["campaign"]) * (keys != 0)).other_rows()
        for kind, keys in node_keys(members).items()
    }
    if "copy0" in company:
        company["copy0"] = np.maximum.reduce([company[band] for band in COPY_NODES])
    if "subnet" in company:  # only what the IPs do not tell already
        company["subnet"] = company["subnet"] * (company["subnet"] > company["ip"])
    found: list[list[tuple[float, str]]] = [[] for _ in campaigns.keys]
    for kind in (kind for kind in _SHARED if kind in company):
        sharing = company[kind] > 0
        reviews = campaigns.totals(sharing)
        nodes = np.rint(campaigns.totals(np.where(sharing, 1 / (company[kind] + 1), 0)))
        for place in np.flatnonzero(4 * reviews >= campaigns.sizes).tolist():
            found[place].append(
                (-reviews[place], counted(_SHARED[kind], reviews[place], nodes[place]))
            )
    return [[sentence for _, sentence in sorted(shared)] for shared in found]
