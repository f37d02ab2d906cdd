"""What ties a campaign together, by name."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.alerts.campaign_details import describe_campaigns
from shillwatch.models.arrays import Array
from shillwatch.models.coordination.rewordings import text_families
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.fields import IP
from shillwatch.models.schema.messages import Campaign
from shillwatch.stream_app.web.queries.cases import Case

_IPS_NAMED = 5
_TEXTS_NAMED = 3


class Shared(NamedTuple):
    reviews: int
    id: str  # of the IP, or of one review with the text
    text: str | None = None


def campaign_details(case: Case) -> Campaign | None:
    if case.kind != "campaign":
        return None
    rows = case.view.rows(case.members)
    rows["campaign"] = case.key  # those of a closed one have left it
    return describe_campaigns(case.view.store, rows)[case.id]


def shared_ips(case: Case) -> list[Shared]:
    examples, sizes = _commonest(case.column(IP.column), _IPS_NAMED)
    return list(map(Shared, sizes, case.view.link_ids(IP, case.members[examples])))


def shared_texts(case: Case) -> list[Shared]:
    """Near-copies and rewordings."""
    rows = case.view.rows(case.members)
    ways = (_commonest(keys, _TEXTS_NAMED) for keys in (text_families(rows), *rows["copies"].T))
    examples, sizes = max(ways, key=lambda found: sum(found[1]))
    content = case.view.store.content(rows["key"][examples])
    return list(map(Shared, sizes, content["review_id"].fill_null(""), content["text"]))


def _commonest(keys: Array, count: int) -> tuple[Array, list[int]]:
    """Where the keys that are shared most widely first stand, and how many have each."""
    groups = Groups(keys)
    shared = np.flatnonzero((groups.keys != 0) & (groups.sizes > 1))
    chosen = shared[np.argsort(-groups.sizes[shared], kind="stable")[:count]]
    return groups.first_rows()[chosen], groups.sizes[chosen].tolist()
