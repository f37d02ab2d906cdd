"""Which campaigns, links and products deserve an alert after a sweep."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.fields import PRODUCT
from shillwatch.models.state.rows import FAKE, SUBJECT, Kind, blank_rows, is_open, join_rows
from shillwatch.models.sweep.run import Sweep


def wanted_subjects(sweep: Sweep, stored: Rows) -> Rows:
    """Rows for the subjects that deserve an alert (`flagged`), or have one and no longer do."""
    schema, everything = sweep.graph.schema, np.arange(len(sweep.reviews))
    alerted = stored.compress(is_open(stored["verdict"]))
    spared = stored["key"][stored["until"] > sweep.clock].tolist()
    spared += [key for keys in sweep.ground.commonplace.links.values() for key in keys]
    groups = {(Kind.CAMPAIGN, 0): Groups(sweep.campaigns)}
    for link, members in sweep.graph.links.items():
        if link.actionable:
            groups[Kind.LINK, schema.position(link)] = members
    parts = [_surging_products(sweep)]
    for (kind, field), members in groups.items():
        deserving = _are_suspect(sweep, members) | (kind == Kind.CAMPAIGN)
        deserving &= ~np.isin(members.keys, np.array([0, *spared], np.uint64))
        chosen = np.flatnonzero(deserving | np.isin(members.keys, alerted["key"]))
        parts.append(rows := _summaries(sweep, members, everything, chosen))
        rows["kind"], rows["field"], rows["verdict"]["flagged"] = kind, field, deserving[chosen]
    found = np.concatenate([part["key"] for part in parts])
    gone = alerted.compress(~np.isin(alerted["key"], found))
    gone["verdict"]["flagged"], gone["verdict"]["score"] = False, 0
    return join_rows([*parts, gone])


def _are_suspect(sweep: Sweep, groups: Groups) -> Array:
    # With one flagged review, it would only repeat the alert on that review.
    several = groups.totals(sweep.flagged) >= 2
    return several & (groups.totals(sweep.scores) >= sweep.policy.threshold * groups.sizes)


def _surging_products(sweep: Sweep) -> Rows:
    """Each with its latest surge, of which alone the figures tell."""
    surging, surges = sweep.ground.coordination.surging, sweep.ground.coordination.surges
    products = np.zeros(len(surges), np.uint64)
    products[surging.group] = sweep.reviews["product"][surging.rows]
    newest_first = np.argsort(-surges["end"], kind="stable")
    latest = newest_first[np.unique(products[newest_first], return_index=True)[1]]
    inside = surging.rows[np.isin(surging.group, latest)]
    members = Groups(sweep.reviews["product"][inside])
    rows = _summaries(sweep, members, inside, np.arange(len(latest)))
    rows["kind"], rows["field"] = Kind.LINK, sweep.graph.schema.position(PRODUCT)
    rows["surge"], rows["verdict"]["flagged"] = surges[latest], True
    rows["verdict"]["score"] = rows["reported"] = rows["flagged"] = 0  # it accuses nobody
    return rows


def _summaries(sweep: Sweep, groups: Groups, reviews: Array, chosen: Array) -> Rows:
    """Of some groups of some reviews. A score is the share that is expected to be fake."""
    rows = blank_rows(SUBJECT, groups.keys[chosen])
    rows["size"] = groups.sizes[chosen]
    rows["example"] = sweep.reviews["key"][reviews[groups.first_rows()[chosen]]]
    rows["reported"] = groups.totals(sweep.labels[reviews] == FAKE)[chosen]
    rows["flagged"] = groups.totals(sweep.flagged[reviews])[chosen] - rows["reported"]
    rows["verdict"]["score"] = groups.totals(sweep.scores[reviews])[chosen] / rows["size"]
    return rows
