"""What a moderator is told of a campaign: members, targets, time span and shared evidence."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.alerts.campaign_ties import campaign_ties
from shillwatch.models.alerts.outgoing import alert_id, iso_times
from shillwatch.models.alerts.ratings import rating_with_and_without
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import PRODUCT, Field
from shillwatch.models.schema.hashing import mix
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.schema.messages import Alert, Campaign, SharedValue, Target
from shillwatch.models.state.store import Store

MEMBERS_LISTED = 1_000
_VALUES_LISTED = 20


def add_campaign_details(store: Store, alerts: list[Alert], members: Rows) -> None:
    """Fill in `campaign` on the open campaign alerts, from the rows of all their members."""
    details = describe_campaigns(store, members)
    for alert in alerts:
        if alert.status != "retracted":
            alert.campaign = details.get(alert.alert_id)


def describe_campaigns(store: Store, members: Rows) -> dict[str, Campaign]:
    """The details of each campaign, by the id of its alert."""
    if not len(members):
        return {}
    members = members.take(np.lexsort((members["key"], members["time"], members["campaign"])))
    campaigns = Groups(members["campaign"])
    ends = campaigns.sizes.cumsum()
    starts = ends - campaigns.sizes
    listed = np.arange(len(members)) - starts[campaigns.member] < MEMBERS_LISTED
    content = store.content(members["key"][listed])
    ids, users = content["review_id"].to_list(), content["user_id"].to_list()
    bounds = [0, *np.minimum(campaigns.sizes, MEMBERS_LISTED).cumsum().tolist()]
    first, last = iso_times(members["time"][starts]), iso_times(members["time"][ends - 1])
    accounts, products = campaigns.distinct(members["user"]), campaigns.distinct(members["product"])
    targets, evidence = (
        _targets(store, members, campaigns),
        campaign_ties(store.schema, members, campaigns),
    )
    links = _declared_links(store, members, campaigns)
    return {
        alert_id("campaign", key): Campaign(
            size=int(campaigns.sizes[place]),
            accounts=int(accounts[place]),
            products=int(products[place]),
            reviews=list(filter(None, ids[bounds[place] : bounds[place + 1]])),
            users=list(dict.fromkeys(filter(None, users[bounds[place] : bounds[place + 1]]))),
            targets=targets[place],
            start=first[place],
            end=last[place],
            evidence=evidence[place],
            links=links[place],
        )
        for place, key in enumerate(campaigns.keys.tolist())
    }


class _MainValues(NamedTuple):
    """The values of a link that each campaign's reviews have most often, commonest first."""

    groups: Groups  # the members by campaign and value
    chosen: Array  # some of those groups
    examples: Array  # one member of each
    ids: list[str]


def _main_values(store: Store, link: Field, members: Rows, campaigns: Groups) -> _MainValues:
    keys = members[link.column]
    groups = Groups(mix(keys, members["campaign"]) * (keys != 0))
    first = groups.first_rows()
    ranked = np.lexsort((first, -groups.sizes))
    ranked = ranked[groups.keys[ranked] != 0]
    by_campaign = Groups(campaigns.member[first[ranked]] + 1)
    (rank,) = by_campaign.earlier([np.ones(len(ranked), int)], np.arange(len(ranked)))
    chosen = ranked[rank < _VALUES_LISTED]
    ids = store.content(members["key"][first[chosen]])[link.frame_column]
    return _MainValues(
        groups, chosen, first[chosen], canonical_ids(link, ids).fill_null("").to_list()
    )


def _targets(store: Store, members: Rows, campaigns: Groups) -> list[list[Target]]:
    groups, chosen, examples, ids = _main_values(store, PRODUCT, members, campaigns)
    counts = store.counts(members["product"][examples])
    ratings = map(
        rating_with_and_without,
        counts[:, COUNTERS.index("stars")],
        counts[:, COUNTERS.index("rated")],
        groups.totals(members["rating"])[chosen],
        groups.totals(members["rating"] > 0)[chosen],
    )
    targets: list[list[Target]] = [[] for _ in campaigns.keys]
    for place, id_, size, (rating, without) in zip(
        campaigns.member[examples], ids, groups.sizes[chosen].tolist(), ratings, strict=True
    ):
        targets[place].append(Target(id_, reviews=size, rating=rating, rating_without=without))
    return targets


def _declared_links(
    store: Store, members: Rows, campaigns: Groups
) -> list[dict[str, list[SharedValue]]]:
    links: list[dict[str, list[SharedValue]]] = [{} for _ in campaigns.keys]
    for link in (field for field in store.schema.declared if field.is_link):
        groups, chosen, examples, ids = _main_values(store, link, members, campaigns)
        sizes = groups.sizes[chosen].tolist()
        for place, id_, size in zip(campaigns.member[examples], ids, sizes, strict=True):
            links[place].setdefault(link.name, []).append(SharedValue(id_, size))
    return links
