"""Grade replays on labelled data, beside plain River and Vowpal Wabbit, and take parts away.

    python -m benchmarks.quality [--dianping dianping.csv] [--yelp metadata.gz] [--seeds 3]

Only a share of the fakes is reported. The later half of each stream is graded: all of it by the
score on arrival, and its unreported ("hidden") reviews by their last score and flag.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks import baselines
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.sweep import collective
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.outcome import review_table, with_content
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate

YELP_COLUMNS = {"user_id": "1", "product_id": "2", "rating": "3", "label": "4", "time": "5"}
SIMULATED_REVIEWS = 50_000
GRADES = ("Arrival AP", "Hidden AP", "Hidden F1", "Hidden AUC")

Stream = tuple[pl.DataFrame, pl.DataFrame]  # events and truth
Source = Callable[[float, int], Stream]  # by reported share and seed


class Variant(NamedTuple):
    name: str
    blank: tuple[str, ...] = ()
    sweeping: bool = True
    rounds: int = collective.ROUNDS


ABLATIONS = (
    Variant("Everything"),
    Variant("Without text", blank=("text",)),
    Variant("Without the graph", blank=("user_id", "ip", "product_id")),
    Variant("Without hindsight (`--no-sweep`)", sweeping=False),
    Variant("Without reliable relabelling", rounds=0),
    Variant("With a second round of it", rounds=2),
)


def published(path: str, options: ReadOptions, reported: float, seed: int) -> Stream:
    reading = read_inputs([path], replace(options, reported=reported, seed=seed))
    return reading.events, reading.truth


def simulated(reported: float, seed: int, declared: tuple[Field, ...] = ()) -> Stream:
    made = simulate(SimulationOptions(SIMULATED_REVIEWS, 100 + seed, reported, declared=declared))
    return made.events, made.truth


def shillwatch(
    events: pl.DataFrame, variant: Variant = ABLATIONS[0], declared: Sequence[Field] = ()
) -> pl.DataFrame:
    events = events.with_columns(pl.lit(None, pl.String).alias(name) for name in variant.blank)
    replay = Replay(MemoryStore(Schema(tuple(declared))), sweeping=variant.sweeping)
    with patch.object(collective, "ROUNDS", variant.rounds):
        replay.feed(events)
        table = review_table(replay.store, replay.sweep() if variant.sweeping else None)
    return with_content(replay.store, table)


def baseline(learner: str, events: pl.DataFrame) -> pl.DataFrame:
    scores = pl.DataFrame(
        baselines.scores(learner, event_objects(events)), ["review_id", "score"], orient="row"
    )
    return scores.with_columns(arrival_score="score", flagged=pl.col("score") >= 0.5)


def grade(scores: pl.DataFrame, truth: pl.DataFrame) -> list[float]:
    columns = scores.select("review_id", "arrival_score", "score", "flagged")
    later = columns[len(scores) // 2 :].join(truth, on="review_id")
    arrival = Ranking(later["fake"].to_numpy(), later["arrival_score"].to_numpy())
    hidden = later.filter(~pl.col("reported"))
    fake, flagged = hidden["fake"].to_numpy(), hidden["flagged"].to_numpy()
    if fake.sum() < 50:
        return [arrival.average_precision(), np.nan, np.nan, np.nan]
    ranking, f1 = (
        Ranking(fake, hidden["score"].to_numpy()),
        2 * (fake & flagged).sum() / (fake.sum() + flagged.sum()),
    )
    return [arrival.average_precision(), ranking.average_precision(), f1, ranking.auc()]


def mean_grades(streams: list[Stream], method: Callable[[pl.DataFrame], pl.DataFrame]) -> list[str]:
    means = np.mean([grade(method(events), truth) for events, truth in streams], axis=0)
    return ["" if np.isnan(mean) else f"{mean:.3f}" for mean in means]


def comparison(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield ["Data", "Reported", "Method", *GRADES]
    for name, source in sources.items():
        for reported in (1, 0.3, 0.1, 0):
            streams = [source(reported, seed) for seed in seeds]
            yield [name, f"{reported:.0%}", "**Shillwatch**", *mean_grades(streams, shillwatch)]
            for learner, label in (("river", "River"), ("vw", "Vowpal Wabbit")) if reported else ():
                yield ["", "", label, *mean_grades(streams, partial(baseline, learner))]


def ablation(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield ["Hidden AP, 30% reported", *sources]
    streams = [[source(0.3, seed) for seed in seeds] for source in sources.values()]
    for variant in ABLATIONS:
        method = partial(shillwatch, variant=variant)
        yield [variant.name, *(mean_grades(each, method)[1] for each in streams)]


def campaigns(seeds: range) -> Iterator[list[str]]:
    yield [
        "Reported",
        "Campaigns",
        "Half in alerts",
        "With an alert of their own",
        "Alerts",
        "True",
    ]
    for reported in (0.3, 0):
        counts = sum(_campaign_counts(*simulated(reported, seed)) for seed in seeds)
        planted, covered, own, alerts, true = counts
        shares = (f"{covered / planted:.0%}", f"{own / planted:.0%}")
        yield [f"{reported:.0%}", str(planted), *shares, str(alerts), f"{true / alerts:.0%}"]


def _campaign_counts(events: pl.DataFrame, truth: pl.DataFrame) -> np.ndarray:
    """An alert is true, and a campaign's own, if half its reviews are of that one campaign."""
    found = shillwatch(events).select("review_id", alert="campaign").join(truth, on="review_id")
    planted = (
        found.drop_nulls("campaign").group_by("campaign").agg(pl.col("alert").is_not_null().mean())
    )
    overlaps = found.drop_nulls("alert").group_by("alert", "campaign").len()
    true = overlaps.filter(2 * pl.col("len") >= pl.sum("len").over("alert")).drop_nulls("campaign")
    covered, alerts = (planted["alert"] >= 0.5).sum(), overlaps["alert"].n_unique()
    return np.array(
        [len(planted), covered, true["campaign"].n_unique(), alerts, true["alert"].n_unique()]
    )


def print_table(rows: Iterator[list[str]]) -> None:
    header = next(rows)
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def sources_and_seeds(description: str | None) -> tuple[dict[str, Source], range]:
    """From the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--dianping")
    parser.add_argument("--yelp")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    sources: dict[str, Source] = {}
    if options.dianping:
        sources["Dianping"] = partial(published, options.dianping, ReadOptions())
    if options.yelp:
        sources["YelpChi"] = partial(published, options.yelp, ReadOptions(YELP_COLUMNS, "-1"))
    sources["Simulated"] = simulated
    return sources, range(options.seeds)


def main() -> None:
    sources, seeds = sources_and_seeds(__doc__)
    for table in (comparison(sources, seeds), ablation(sources, seeds), campaigns(seeds)):
        print_table(table)


if __name__ == "__main__":
    main()
