"""What a model has found out about the site's filter and data, in sentences for its operators."""

import numpy as np

from shillwatch.models.alerts.outgoing import iso_times
from shillwatch.models.learning.blind_spots import BlindGroups, traits
from shillwatch.models.learning.model import Model
from shillwatch.models.schema.fields import Schema
from shillwatch.models.sentences import counted, filled, plural

_SILENT_BY_CHANCE = 0.1
_GROUPS = {
    "subnet": "subnets",
    "season": "{field}s' seasons of three months",
    "burst": "{field}s' three-day windows",
    "category": "values of {field}",
}


def blind_spot_lines(schema: Schema, model: Model) -> list[str]:
    """Where the filter seems not to look. None of it holds anything that a reviewer wrote."""
    spots, kinds = model.blind_spots, {trait.name: trait.kinds for trait in traits(schema)}
    nouns = {field.column: field.noun for field in schema.fields}
    lines = [
        f"Reviews {kinds[spot.trait][spot.kind]}: "
        + filled("{0} of {1} {0:was/were} reported.", spot.reports, spot.reviews)
        for spot in spots.kinds
        if spot.trait in kinds
    ]
    lines += [
        f"About {spot.share:.0%} of the {_groups(spot, nouns[spot.scope])} that should draw "
        "reports draw next to none."
        for spot in spots.groups
    ]
    if spots.silent_campaigns > _SILENT_BY_CHANCE * spots.campaigns:
        lines.append(
            f"{spots.silent_campaigns:,} of {counted(spots.campaigns, 'larger group')} of reviews "
            "that act together drew next to no reports."
        )
    if spots.strangeness:
        lines.append(
            "The reports leave out much of what behaviour finds suspect. Until audits show that it "
            "is innocent, scores rest more on behaviour than on them."
        )
    return lines


def _groups(spot: BlindGroups, noun: str) -> str:
    name = _GROUPS.get(spot.node, "{field}s")
    return name.replace("{field}s", plural(noun)).replace("{field}", noun)


def data_cautions(schema: Schema, model: Model) -> list[str]:
    """What was left out of the evidence or the learning, and why."""
    lines = []
    for link in schema.links:
        if reviews := model.commonplace.reviews.get(link.column):
            values = counted(len(model.commonplace.links[link.column]), link.noun)
            cause = "a guest account" if link.kind == "author" else "behind a proxy"
            lines.append(
                f"{reviews:,} reviews share {values}, as "
                f"{'with ' * (link.kind == 'author')}{cause}. They are scored as if they had no "
                f"{link.noun}. Send each reviewer's own, if the site has it."
            )
    if reviews := model.commonplace.reviews.get("text"):
        lines.append(
            f"{reviews:,} reviews hold {counted(len(model.commonplace.texts), 'text')} that "
            "unrelated people leave, such as the site's default. That is not counted as copying."
        )
    if model.flood:
        start, end = (time[:10] for time in iso_times(np.array(model.flood)))
        lines.append(
            f"Between {start} and {end} the filter at times reported reviews of every sort. Those "
            "reports stand, but nothing is learned from them. Check the filter."
        )
    return lines
