"""Invented attacks, and honest crowds that resemble them, to plant in any stream unreported."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from shillwatch.models.schema.frames import EVENT_SCHEMA
from shillwatch.models.text.tokens import words

DAY = 86_400
USUAL = ()  # ratings as the site's own


@dataclass(frozen=True)
class Case:
    name: str
    needs: str  # a column that the stream must have
    days: float
    ratings: tuple[int, ...] = USUAL  # each equally likely
    new_share: float | None = 1  # of its accounts; None for the site's own share
    products: int | None = 1  # None for any; 0 for one that is new
    each: int = 1  # how many of the products an account reviews
    addresses: int | None = None  # None for one of its own for each account
    text: Literal["own", "copied", "reworded"] = "own"
    camouflage: int = 0  # ordinary reviews that each account adds


ATTACKS = (
    Case("farm", "ip", days=4, ratings=(5,), addresses=2),
    Case("slow farm", "ip", days=120, ratings=(5,), addresses=1),
    Case("bomb", "product_id", days=2, ratings=(1,)),
    Case("mild bomb", "product_id", days=4, ratings=(1, 1, 2)),
    Case("boost", "product_id", days=10, ratings=(5,)),
    Case("mild boost", "product_id", days=10, ratings=(5, 5, 4)),
    Case("drip", "product_id", days=90, ratings=(5,)),
    Case("mixed accounts", "product_id", days=3, ratings=(5,), new_share=0.85),
    Case("camouflaged boost", "product_id", days=7, ratings=(5,), camouflage=2),
    Case("ring", "product_id", days=40, ratings=(5,), new_share=0, products=5, each=4),
    Case("damning ring", "product_id", days=20, ratings=(1,), new_share=0, products=3, each=3),
    Case(
        "camouflaged ring",
        "product_id",
        days=40,
        ratings=(5,),
        new_share=0.3,
        products=4,
        each=3,
        camouflage=2,
    ),
    Case("copies", "text", days=20, ratings=(5,), products=None, text="copied"),
    Case("template", "text", days=30, ratings=(5,), products=None, text="reworded"),
    Case(
        "aged template", "text", days=90, ratings=(5,), new_share=0, products=None, text="reworded"
    ),
)
CROWDS = (
    Case("outage", "product_id", days=3, ratings=(1, 1, 2, 3), new_share=None),
    Case("bad outage", "product_id", days=1, ratings=(1,) * 9 + (2,), new_share=None),
    Case("fans", "product_id", days=5, ratings=(5, 5, 5, 4), new_share=None),
    Case("launch", "product_id", days=14, new_share=None, products=0),
    Case("viral launch", "product_id", days=7, new_share=0.9, products=0),
    Case("tour group", "product_id", days=10, new_share=None, products=3, each=3),
    Case("campus", "ip", days=90, new_share=None, products=None, addresses=1),
    Case("conference", "ip", days=3, new_share=None, products=None, addresses=1),
    Case("default text", "text", days=1e6, new_share=None, products=None, text="copied"),
    Case("default praise", "text", 1e6, ratings=(5,), new_share=None, products=None, text="copied"),
)


class Planter:
    """Draws accounts, products, ratings and words from a stream's genuine reviews."""

    def __init__(self, events: pl.DataFrame, truth: pl.DataFrame, seed: int) -> None:
        reviews = events.filter(type="review").join(truth.filter(~pl.col("fake")), on="review_id")
        self._reviews, self._rng, self._count = reviews.sort("time"), np.random.default_rng(seed), 0
        self.columns = [name for name in EVENT_SCHEMA if reviews[name].count()]
        self._times = self._reviews["time"].to_numpy()
        early = self._reviews[: len(reviews) * 4 // 10]
        self._regulars = early.unique("user_id", maintain_order=True).select("user_id", "ip")
        later = self._reviews["user_id"].is_first_distinct()[len(reviews) * 6 // 10 :]
        self._new_share = later.mean()
        known = early.group_by("product_id", maintain_order=True).len().filter(pl.col("len") >= 5)
        self._products = known["product_id"].to_numpy()
        self._words = [words(text) for text in reviews["text"].drop_nulls().head(5_000)]

    def plant(self, case: Case, size: int) -> pl.DataFrame:
        """`size` reviews, and any camouflage, whose `paid` is false."""
        rng, crew = self._rng, max(size // case.each, 6)
        accounts = self._accounts(case, crew)
        paid = accounts[np.tile(np.arange(crew), case.each)]
        usual = self._reviews[rng.integers(len(self._reviews), size=len(paid))]
        start = self._times[int(len(self._times) * rng.uniform(0.6, 0.8))]
        span = start, min(start + case.days * DAY, self._times[-1])
        times = usual["time"] if case.days > 1e4 else rng.uniform(*span, len(paid))
        paid = paid.with_columns(
            product_id=self._targets(case, crew, usual),
            rating=pl.Series(rng.choice(case.ratings, len(paid)) * 1.0)
            if case.ratings
            else usual["rating"],
            time=times,
            text=self._texts(case.text, len(paid)),
            paid=True,
        )
        cover = accounts[np.tile(np.arange(crew), case.camouflage)]
        usual = self._reviews[rng.integers(len(self._reviews), size=len(cover))]
        cover = cover.hstack(usual.select("product_id", "rating")).with_columns(
            time=rng.uniform(span[0] - 5 * DAY, span[1], len(cover)),
            text=self._texts("own", len(cover)),
            paid=False,
        )
        reviews = pl.concat([paid, cover[: len(usual)]])
        reviews = reviews.with_columns(review_id=self._names(len(reviews)))
        kept = [name for name in reviews.columns if name in (*self.columns, "paid")]
        return reviews.select(*kept, type=pl.lit("review", EVENT_SCHEMA["type"]))

    def _names(self, count: int) -> pl.Series:
        self._count += count
        return pl.Series(
            [f"x{n}" for n in range(self._count - count, self._count)], dtype=pl.String
        )

    def _accounts(self, case: Case, crew: int) -> pl.DataFrame:
        share = self._new_share if case.new_share is None else case.new_share
        new = self._rng.binomial(crew, share)
        aged = self._regulars[self._rng.choice(len(self._regulars), crew - new, replace=False)]
        accounts = pl.concat(
            [aged, pl.DataFrame({"user_id": self._names(new), "ip": self._names(new)})]
        )
        if case.addresses:
            shared = self._names(case.addresses).gather(
                self._rng.integers(case.addresses, size=crew)
            )
            accounts = accounts.with_columns(ip=shared)
        return accounts

    def _targets(self, case: Case, crew: int, usual: pl.DataFrame) -> pl.Series:
        if case.products is None or "product_id" not in self.columns:
            return usual["product_id"]
        if not case.products:
            return self._names(1).gather([0] * len(usual))
        chosen = self._rng.choice(self._products, case.products, replace=False)
        turns = self._rng.permuted(np.tile(np.arange(case.products), (crew, 1)), axis=1)
        return pl.Series(chosen[turns[:, : case.each].T.ravel()].tolist())

    def _texts(self, kind: str, count: int) -> pl.Series:
        if not self._words:
            return pl.Series([None] * count, dtype=pl.String)
        if kind == "own":
            texts = [self._patchwork(6) for _ in range(count)]
        else:
            model = np.array(self._patchwork(8))
            changed = self._rng.random((count, len(model))) < (0.12 if kind == "reworded" else 0)
            others = self._rng.choice(self._patchwork(40), changed.shape)
            texts = np.where(changed, others, model).tolist()
        return pl.Series([" ".join(text) for text in texts], dtype=pl.String)

    def _patchwork(self, pieces: int) -> list[str]:
        """Runs of six words from different reviews."""
        texts = (self._words[n] for n in self._rng.integers(len(self._words), size=pieces))
        return [
            word for text in texts for word in text[self._rng.integers(max(len(text) - 5, 1)) :][:6]
        ]


def planted(
    events: pl.DataFrame,
    truth: pl.DataFrame,
    cases: tuple[Case, ...],
    sizes: tuple[int, ...],
    seed: int = 0,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events with each case that they have the fields for, in each size, and a table of the
    planted reviews but for camouflage: review_id, case and size."""
    planter = Planter(events, truth, seed)
    reviews = pl.concat(
        planter.plant(case, size).with_columns(case=pl.lit(case.name), size=size)
        for case in cases
        if case.needs in planter.columns
        for size in sizes
    )
    merged = pl.concat([events, reviews.drop("paid", "case", "size")], how="diagonal")
    listed = reviews.filter("paid").select("review_id", "case", "size")
    return merged.sort("time", maintain_order=True), listed


def marked_shares(scores: pl.DataFrame, listed: pl.DataFrame) -> pl.DataFrame:
    """For each planted case the share of its reviews that end in a campaign, or for an honest
    crowd in a campaign or with a score of 0.5."""
    honest = pl.col("case").is_in([case.name for case in CROWDS])
    marked = pl.col("campaign").is_not_null() | (honest & (pl.col("score") >= 0.5))
    return (
        listed.join(scores, on="review_id")
        .group_by("case", "size", maintain_order=True)
        .agg(honest=honest.first(), marked=marked.mean())
    )
