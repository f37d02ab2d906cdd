"""What a moderator is told of a campaign: members, targets, time span and shared evidence."""

from itertools import chain, islice

import numpy as np

from shillwatch.models.alerts.outgoing import iso_times
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import COPY_NODES, COUNTERS, node_keys
from shillwatch.models.schema.ids import mix
from shillwatch.models.schema.messages import Campaign, Target
from shillwatch.models.sentences import filled
from shillwatch.models.state.rows import Rows
from shillwatch.models.state.store import Store

MEMBERS_LISTED = 1_000
_TARGETS_LISTED = 20
_SHARED = {
    "ip": "{0:review} come from {1:shared IP}",
    "subnet": "{0:review} come from {1:subnet}",
    "copy0": "{0:review} are near-copies of another",
    "burst": "{0:review} came in {1:burst} on the same product",
    "user": "{0:review} are by {1:account} that wrote more than one",
}


def describe_campaigns(store: Store, members: Rows) -> dict[int, Campaign]:
    """The details of each campaign, by key, from the rows of all its members."""
    members = members.take(np.lexsort((members["key"], members["time"], members["campaign"])))
    campaigns = Groups(members["campaign"])
    ends = campaigns.sizes.cumsum()
    starts = ends - campaigns.sizes
    listed = np.arange(len(members)) - starts[campaigns.member] < MEMBERS_LISTED
    content = store.content(members["key"][listed])
    ids, users = content["review_id"].to_list(), content["user_id"].to_list()
    bounds = [0, *np.minimum(campaigns.sizes, MEMBERS_LISTED).cumsum().tolist()]
    times = iso_times(members["time"][starts]), iso_times(members["time"][ends - 1])
    targets, evidence = _targets(store, members, campaigns), _evidence(members, campaigns)
    accounts, products = (
        campaigns.distinct(members[kind]).tolist() for kind in ("user", "product")
    )
    return {
        key: Campaign(
            size=int(campaigns.sizes[place]),
            accounts=accounts[place],
            products=products[place],
            reviews=list(filter(None, ids[bounds[place] : bounds[place + 1]])),
            users=list(dict.fromkeys(filter(None, users[bounds[place] : bounds[place + 1]]))),
            targets=targets[place],
            start=times[0][place],
            end=times[1][place],
            evidence=evidence[place],
        )
        for place, key in enumerate(campaigns.keys.tolist())
    }


def _targets(store: Store, members: Rows, campaigns: Groups) -> list[list[Target]]:
    """The products that each campaign reviewed most."""
    aims = Groups(mix(members["product"], members["campaign"]) * (members["product"] != 0))
    first = aims.first_rows()
    chosen: list[list[int]] = [[] for _ in campaigns.keys]
    for aim in np.lexsort((first, -aims.sizes)).tolist():
        if aims.keys[aim] and len(own := chosen[campaigns.member[first[aim]]]) < _TARGETS_LISTED:
            own.append(aim)
    wanted = np.array(list(chain.from_iterable(chosen)), int)
    counts = store.counts(members["product"][first[wanted]])
    rated, stars = counts[:, COUNTERS.index("rated")], counts[:, COUNTERS.index("stars")]
    others = (
        stars - aims.totals(members["rating"])[wanted],
        rated - aims.totals(members["rating"] > 0)[wanted],
    )
    targets = map(
        Target,
        store.content(members["key"][first[wanted]])["product_id"].fill_null(""),
        aims.sizes[wanted].tolist(),
        map(_mean_stars, stars, rated),
        map(_mean_stars, *others),
    )
    return [list(islice(targets, len(own))) for own in chosen]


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
                (-reviews[place], filled(_SHARED[kind], reviews[place], nodes[place]))
            )
    return [[sentence for _, sentence in sorted(shared)] for shared in found]
