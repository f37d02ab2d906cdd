"""What a site's own fields are worth, with 30% of the fakes reported.

    python -m benchmarks.fields [--dianping dianping.csv] [--yelp metadata.gz] [--seeds 3]

It gives a built-in link another name and declares it, and it invents attributes whose worth is
known. The figures are hidden AP, as in benchmarks/quality.py.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.quality import (
    Source,
    Stream,
    grade,
    mean_grades,
    print_table,
    shillwatch,
    simulated,
    sources_and_seeds,
)
from shillwatch.models.schema.fields import IP, PRODUCT, Field, site_field

REPORTED = 0.3
TRUE_OF_FAKES, TRUE_OF_OTHERS = 0.3, 0.7  # the invented boolean
BOOLEAN, NOISE = site_field("verified", "boolean"), site_field("noise", "category")
SIMULATED_FIELDS = (
    site_field("device_id", "source"),
    site_field("seller", "target"),
    BOOLEAN,
    site_field("account_created", "time"),
)


def hidden_ap(streams: list[Stream], *declared: Field) -> str:
    return mean_grades(streams, partial(shillwatch, declared=declared))[1]


def with_column(stream: Stream, field: Field, values: np.ndarray) -> Stream:
    """`values` are in the order of the truth."""
    events, truth = stream
    column = truth.select("review_id").with_columns(pl.Series(field.frame_column, values))
    return events.join(column, on="review_id", how="left", maintain_order="left"), truth


def renamed_links(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield ["Data", "Link", "Built in", "Renamed and declared", "Left out"]
    for name, source in sources.items():
        streams = [source(REPORTED, seed) for seed in seeds]
        for link in (link for link in (IP, PRODUCT) if streams[0][0][link.key].count()):
            own = site_field("own", link.kind, addresses=link.addresses)
            moved = {own.frame_column: pl.col(link.key), link.key: pl.lit(None, pl.String)}
            renamed = [(events.with_columns(**moved), truth) for events, truth in streams]
            yield [name, link.key, hidden_ap(streams), hidden_ap(renamed, own), hidden_ap(renamed)]


def invented_attributes(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield [
        "Data",
        "Neither",
        "The boolean",
        "At best",
        "Share of that gain",
        "Noise of 5 values",
        "Noise of 1,000 values",
    ]
    for name, source in sources.items():
        figures = np.mean([_attribute_figures(source(REPORTED, s), s) for s in seeds], axis=0)
        without, learned, ideal = figures[:3]
        share = (learned - without) / (ideal - without)
        shown = [f"{figure:.3f}" for figure in figures]
        yield [name, *shown[:3], f"{share:.0%}", *shown[3:]]


def _attribute_figures(stream: Stream, seed: int) -> list[float]:
    events, truth = stream
    rng, fake = np.random.default_rng(seed), truth["fake"].to_numpy()
    values = rng.random(len(fake)) < np.where(fake, TRUE_OF_FAKES, TRUE_OF_OTHERS)
    without = shillwatch(events)
    learned = shillwatch(with_column(stream, BOOLEAN, values)[0], declared=[BOOLEAN])
    # At best, the boolean's known likelihood ratio multiplies the odds that the detector gives.
    ratio = np.where(
        values, TRUE_OF_FAKES / TRUE_OF_OTHERS, (1 - TRUE_OF_FAKES) / (1 - TRUE_OF_OTHERS)
    )
    ideal = without.join(
        truth.select("review_id", ratio=ratio), on="review_id", maintain_order="left"
    )
    ideal = ideal.with_columns(
        score=expit(logit(ideal["score"].to_numpy()) + np.log(ideal["ratio"].to_numpy()))
    )
    noisy = [
        shillwatch(
            with_column(stream, NOISE, rng.integers(0, count, len(fake)).astype(str))[0],
            declared=[NOISE],
        )
        for count in (5, 1_000)
    ]
    return [grade(scores, truth)[1] for scores in (without, learned, ideal, *noisy)]


def simulated_fields(seeds: range) -> Iterator[list[str]]:
    yield ["Simulated, with", "30% reported", "None reported"]
    streams = [[simulated(share, s, SIMULATED_FIELDS) for s in seeds] for share in (REPORTED, 0)]
    yield ["No declared field", *map(hidden_ap, streams)]
    for field in SIMULATED_FIELDS:
        yield [str(field), *(hidden_ap(each, field) for each in streams)]
    yield ["All four", *(hidden_ap(each, *SIMULATED_FIELDS) for each in streams)]


def main() -> None:
    sources, seeds = sources_and_seeds(__doc__)
    for table in (
        renamed_links(sources, seeds),
        invented_attributes(sources, seeds),
        simulated_fields(seeds),
    ):
        print_table(table)


if __name__ == "__main__":
    main()
