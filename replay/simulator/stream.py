"""A whole simulated stream: the events that a site would see, and the truth that it would not."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.frames import EVENT_SCHEMA
from shillwatch.replay.filters import report_chances
from shillwatch.replay.simulator.campaigns import KINDS, fake_reviews
from shillwatch.replay.simulator.crowds import CROWD_KINDS, CROWD_SHARE, honest_crowds
from shillwatch.replay.simulator.honest import OPENING_SHARE, everyday_reviews, openings
from shillwatch.replay.simulator.names import opaque_ids, written_addresses
from shillwatch.replay.simulator.options import SimulationOptions
from shillwatch.replay.simulator.site_fields import site_values
from shillwatch.replay.simulator.text import review_texts
from shillwatch.replay.simulator.world import DAY, Columns, World, stacked

START = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
SHORTEST_DELAY = 60


@dataclass(frozen=True)
class Simulation:
    """`events` is in time order, with the columns of EVENT_SCHEMA and one for each declared field.

    `truth` has a row for each review, in the same order: review_id, the booleans fake and
    reported, and campaign and campaign_kind, which are null outside campaigns. With `crowds` it
    also has crowd, the kind of honest crowd that a review is part of.
    """

    events: pl.DataFrame
    truth: pl.DataFrame
    declared: tuple[Field, ...] = ()


def simulate(options: SimulationOptions) -> Simulation:
    """The same options give the same stream, and `text` changes nothing but the texts.

    >>> simulate(SimulationOptions(reviews=500, fake_share=0.1)).truth["fake"].sum()
    50
    """
    rng, text_rng = np.random.default_rng(options.seed).spawn(2)
    numbers = _reviews(World(rng, options.reviews, options.days), options)
    reviews = pl.DataFrame(
        {
            "time": START + numbers["time"],
            "review_id": opaque_ids(rng, "r", np.arange(options.reviews)),
            "user_id": opaque_ids(rng, "u", numbers["user"]),
            "ip": written_addresses(rng, numbers["address"]),
            "product_id": opaque_ids(rng, "p", numbers["product"]),
            "rating": numbers["rating"],
            "text": review_texts(text_rng, options.text, numbers),
        }
    )
    given = Schema(options.declared).given
    reviews = reviews.with_columns(
        site_values(field, options.seed, START, numbers).alias(field.frame_column)
        for field in given
    )
    fake = numbers["fake"] == 1
    delay = rng.uniform(SHORTEST_DELAY, options.max_delay_days * DAY, len(fake)).round()
    in_time = numbers["time"] + delay <= numbers["time"][-1]
    truth = reviews.select("review_id", fake=fake, reported=False, **_campaign_columns(numbers))
    known = truth.hstack(reviews.select("user_id", "product_id", "rating"))
    chances = report_chances(options.filter, known, options.reported, options.seed)
    reported = fake & in_time & (rng.random(len(fake)) < chances)
    reports = reviews.select("review_id", time=pl.col("time") + delay).filter(reported)
    truth = truth.with_columns(reported=reported)
    if options.crowds:
        truth = truth.with_columns(
            crowd=pl.Series([None, *CROWD_KINDS]).gather(numbers["crowd"] + 1)
        )
    return Simulation(_events(reviews, reports), truth, given)


def _reviews(world: World, options: SimulationOptions) -> Columns:
    fakes = int(options.reviews * options.fake_share + 1e-6)
    at_openings = int((options.reviews - fakes) * OPENING_SHARE)
    in_crowds = int((options.reviews - fakes) * CROWD_SHARE * options.crowds)
    everyday = everyday_reviews(world, options.reviews - fakes - at_openings - in_crowds)
    parts = [everyday, *openings(world, everyday, at_openings)]
    parts += honest_crowds(world, everyday, in_crowds)
    reviews = stacked(parts + fake_reviews(world, everyday, fakes))
    reviews["fake"] = np.arange(options.reviews) >= options.reviews - fakes
    for name in ("campaign", "kind", "template", "crowd"):
        reviews.setdefault(name, np.full(options.reviews, -1))
    # Ties are shuffled, or the fakes would always come last within a second.
    order = np.argsort(reviews["time"] + world.rng.random(options.reviews))
    return {name: column[order] for name, column in reviews.items()}


def _campaign_columns(numbers: Columns) -> dict[str, pl.Series]:
    ids = [None, *(f"c{number + 1}" for number in range(numbers["campaign"].max() + 1))]
    kinds = [None, *(kind.name for kind in KINDS)]
    return {
        "campaign": pl.Series(ids, dtype=pl.String).gather(numbers["campaign"] + 1),
        "campaign_kind": pl.Series(kinds).gather(numbers["kind"] + 1),
    }


def _events(reviews: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    kind = EVENT_SCHEMA["type"]
    parts = [
        pl.DataFrame(schema=EVENT_SCHEMA),
        reviews.with_columns(type=pl.lit("review", kind)),
        reports.with_columns(
            type=pl.lit("label", kind), label=pl.lit("fake"), source=pl.lit("filter"), audit=False
        ),
    ]
    return pl.concat(parts, how="diagonal").sort("time", maintain_order=True)
