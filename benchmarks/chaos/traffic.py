"""The simulated events of a chaos run."""

import polars as pl

from shillwatch.models.schema.events import Erase, Label, Review
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.replay.simulator import SimulationOptions, simulate

_YEAR = 365 * 86_400
_REVIEWS_A_LEAVER = 4


def live_events(count: int, seed: int) -> pl.DataFrame:
    """Reviews and reports, with edits, withdrawn reports and deletions among them."""
    events = simulate(SimulationOptions(reviews=count, seed=seed)).events
    reviews, labels = (events.filter(pl.col("type") == name) for name in ("review", "label"))
    later = pl.col("time") + 3600
    deleted = pl.lit("delete", events.schema["type"])
    extras = [
        reviews.gather_every(50).with_columns(later, text=pl.col("text") + " Edited."),
        labels.gather_every(10).with_columns(later, label=pl.lit("none")),
        labels.gather_every(7).with_columns(later, type=deleted, label=None, source=None),
    ]
    return pl.concat([events, *extras], how="vertical_relaxed").sort("time").head(count)


def old_reviews(events: pl.DataFrame, name: str) -> pl.DataFrame:
    """Others than those of `events`, from years before them. Every second one is undated."""
    return (
        events.filter(type="review")
        .head(100)
        .with_columns(
            review_id=f"{name}-" + pl.col("review_id"),
            time=pl.col("time") - 3 * _YEAR,
            undated=pl.int_range(pl.len()) % 2 == 0,
        )
    )


class Leaver:
    """A user who will be erased. Their id is part of all that must then be gone."""

    def __init__(self, number: int) -> None:
        self.id = f"leaver-{number}-x"
        self.review_ids = [f"{self.id}-{n}" for n in range(_REVIEWS_A_LEAVER)]

    def events(self, time: float, bystander: str) -> pl.DataFrame:
        """Reported reviews, and a note on someone else's review that names the user."""
        text = f"Words that only {self.id} wrote"
        events: list[Review | Label] = []
        for id_ in self.review_ids:
            events.append(Review(review_id=id_, user_id=self.id, text=text, time=time))
            events.append(Label(review_id=id_, label="fake", note=text, time=time + 1))
        note = f"Written with {self.id}"
        events.append(Label(review_id=bystander, label="fake", note=note, time=time + 1))
        return event_frame(Schema(), events, None)

    def erasure(self, time: float) -> pl.DataFrame:
        return event_frame(Schema(), [Erase(user_id=self.id, time=time)], None)
