"""Grade replays on labelled data, beside River, Vowpal Wabbit and LightGBM, and take parts away.

    python -m benchmarks.quality [--dianping dianping.csv] [--yelp metadata.gz] [--seeds 3]

Only a share of the fakes is reported. The later half of each stream is graded: all of it by the
score on arrival, and its unreported ("hidden") reviews by their last score and flag. A baseline
flags at the threshold that turns out best, which only the truth could tell it.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_curve

from benchmarks import baselines
from benchmarks.cases import ATTACKS, CROWDS, marked_shares, planted
from shillwatch.models.coordination import surprise
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.survey import run as survey
from shillwatch.models.sweep import collective
from shillwatch.replay.filters import report_chances
from shillwatch.replay.metrics import Ranking, flag_quality
from shillwatch.replay.outcome import review_table, with_content
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate

YELP_COLUMNS = {"user_id": "1", "product_id": "2", "rating": "3", "label": "4", "time": "5"}
SIMULATED_REVIEWS = 50_000
BASELINES = {"river": "River", "vw": "Vowpal Wabbit", "nightly": "Nightly LightGBM"}
SIZES = (12, 30, 100)  # of planted cases
GRADES = ("Arrival AP", "Hidden AP", "Hidden F1", "Hidden AUC")

Stream = tuple[pl.DataFrame, pl.DataFrame]  # events and truth
Source = Callable[[float, int], Stream]  # by reported share and seed


class Variant(NamedTuple):
    name: str
    blank: tuple[str, ...] = ()
    sweeping: bool = True
    patches: tuple[tuple[object, str, object], ...] = ()  # an owner, a name and its new value


_NO_COORDINATION = surprise, "_MARGIN", np.inf
ABLATIONS = (
    Variant("Everything"),
    Variant("Without text", blank=("text",)),
    Variant("Without the graph", blank=("user_id", "ip", "product_id")),
    Variant("Without hindsight (`--no-sweep`)", sweeping=False),
    Variant("Without reliable relabelling", patches=((collective, "ROUNDS", 0),)),
    Variant("With a second round of it", patches=((collective, "ROUNDS", 2),)),
    Variant("Without coordination", patches=(_NO_COORDINATION,)),
    Variant("Without either", patches=(_NO_COORDINATION, (collective, "ROUNDS", 0))),
    Variant("Without estimating blind spots", patches=((survey, "_FEWEST_REPORTS", np.inf),)),
)


def published(path: str, options: ReadOptions, reported: float, seed: int) -> Stream:
    reading = read_inputs([path], replace(options, reported=reported, seed=seed))
    return reading.events, reading.truth


def simulated(
    reported: float, seed: int, declared: tuple[Field, ...] = (), filter_: str = "random"
) -> Stream:
    options = SimulationOptions(SIMULATED_REVIEWS, 100 + seed, reported)
    made = simulate(replace(options, declared=declared, filter=filter_))
    return made.events, made.truth


def blindly(source: Source, name: str, seed: int) -> Stream:
    """The source with 30% reported by a filter with blind spots. `groups` are IPs, or products."""
    if source is simulated:
        return simulated(0.3, seed, filter_="products" if name == "groups" else name)
    events, truth = source(1, seed)
    reviews = events.filter(type="review").join(truth, on="review_id", maintain_order="left")
    if name == "groups":
        name = "ip" if reviews["ip"].count() else "products"
    drawn = np.random.default_rng(seed).random(len(reviews))
    kept = reviews.filter(drawn < report_chances(name, reviews, 0.3, seed))["review_id"].implode()
    reported = pl.col("review_id").is_in(kept)
    return (
        events.filter((pl.col("type") == "review") | reported),
        truth.with_columns(reported=pl.col("reported") & reported),
    )


def shillwatch(
    events: pl.DataFrame, variant: Variant = ABLATIONS[0], declared: Sequence[Field] = ()
) -> pl.DataFrame:
    events = events.with_columns(pl.lit(None, pl.String).alias(name) for name in variant.blank)
    replay = Replay(MemoryStore(Schema(tuple(declared))), sweeping=variant.sweeping)
    with ExitStack() as patched:
        for change in variant.patches:
            patched.enter_context(patch.object(*change))
        replay.feed(events)
        table = review_table(replay.store, replay.sweep() if variant.sweeping else None)
    return with_content(replay.store, table)


def baseline(learner: str, events: pl.DataFrame) -> pl.DataFrame:
    if learner == "nightly":
        from benchmarks.nightly import nightly_scores

        return nightly_scores(events).with_columns(arrival_score=None, flagged=None)
    scores = pl.DataFrame(
        baselines.scores(learner, event_objects(events)), ["review_id", "score"], orient="row"
    )
    return scores.with_columns(arrival_score="score", flagged=None)


def grade(scores: pl.DataFrame, truth: pl.DataFrame) -> list[float]:
    columns = scores.select("review_id", "arrival_score", "score", "flagged")
    later = columns[len(scores) // 2 :].join(truth, on="review_id")
    arrival = np.nan
    if later["arrival_score"].count():
        arrival = Ranking(*later["fake", "arrival_score"].to_numpy().T).average_precision()
    hidden = later.filter(~pl.col("reported"))
    fake, score = hidden["fake"].to_numpy(), hidden["score"].to_numpy()
    if fake.sum() < 50:
        return [arrival, np.nan, np.nan, np.nan]
    if hidden["flagged"].count():
        f1 = flag_quality(fake, hidden["flagged"].to_numpy()).f1
    else:
        precision, recall, _ = precision_recall_curve(fake, score)
        f1 = (2 * precision * recall / (precision + recall + 1e-9)).max()
    ranking = Ranking(fake, score)
    return [arrival, ranking.average_precision(), f1, ranking.auc()]


def mean_grades(streams: list[Stream], method: Callable[[pl.DataFrame], pl.DataFrame]) -> list[str]:
    means = np.mean([grade(method(events), truth) for events, truth in streams], axis=0)
    return ["" if np.isnan(mean) else f"{mean:.3f}" for mean in means]


def comparison(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield ["Data", "Reported", "Method", *GRADES]
    for name, source in sources.items():
        for reported in (1, 0.3, 0.1, 0):
            streams = [source(reported, seed) for seed in seeds]
            yield [name, f"{reported:.0%}", "**Shillwatch**", *mean_grades(streams, shillwatch)]
            for learner, label in BASELINES.items() if reported else ():
                if learner == "nightly" and reported == 1:
                    continue  # it has no arrival scores, and nothing is hidden
                yield ["", "", label, *mean_grades(streams, partial(baseline, learner))]


def blind_filters(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    yield ["Data", "Filter", "Shillwatch", "Labels removed", "Nightly LightGBM", "Vowpal Wabbit"]
    methods = [shillwatch, lambda events: shillwatch(events.filter(type="review"))]
    methods += [partial(baseline, learner) for learner in ("nightly", "vw")]
    for name, source in sources.items():
        more = ("campaigns", "kind", "newcomers") if source is simulated else ("newcomers",)
        for blindness in ("groups", "praise", *more):
            streams = [blindly(source, blindness, seed) for seed in seeds]
            grades = (mean_grades(streams, method) for method in methods)
            yield [name, blindness, *(f"{ap} / {f1}" for _, ap, f1, _ in grades)]


def ablation(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    streams = {name: [source(0.3, seed) for seed in seeds] for name, source in sources.items()}
    for name, source in sources.items():
        blindness = "campaigns" if source is simulated else "groups"
        streams[f"{name}, {blindness}"] = [blindly(source, blindness, seed) for seed in seeds]
    yield ["Hidden AP, 30% reported", *streams]
    for variant in ABLATIONS:
        method = partial(shillwatch, variant=variant)
        yield [variant.name, *(mean_grades(each, method)[1] for each in streams.values())]


def attacks(sources: dict[str, Source], seeds: range) -> Iterator[list[str]]:
    """A case counts when half of its reviews are marked. A third of them is planted at a time."""
    yield [
        "Data",
        *(f"Caught, of {size}" for size in SIZES),
        "Crowds accused",
        "Genuine in campaigns",
    ]
    for name, source in sources.items():
        cases, genuine = [], []
        for seed, part in product(seeds, range(3)):
            events, truth = source(0.3, seed)
            events, listed = planted(
                events, truth, (ATTACKS + CROWDS)[part::3], SIZES, 3 * seed + part
            )
            scores = shillwatch(events)
            cases.append(marked_shares(scores, listed).with_columns(pl.col("marked") >= 0.5))
            honest = scores.join(truth.filter(~pl.col("fake")).select("review_id"), on="review_id")
            genuine.append(honest["campaign"].is_not_null().mean())
        found = pl.concat(cases)
        parts = [*(found.filter(honest=False, size=size) for size in SIZES), found.filter("honest")]
        counts = (f"{part['marked'].sum()} of {len(part)}" for part in parts)
        yield [name, *counts, f"{np.mean(genuine):.1%}"]


def campaigns(_: dict[str, Source], seeds: range) -> Iterator[list[str]]:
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
        invented, covered, own, alerts, true = counts
        shares = (f"{covered / invented:.0%}", f"{own / invented:.0%}")
        yield [f"{reported:.0%}", str(invented), *shares, str(alerts), f"{true / alerts:.0%}"]


def _campaign_counts(events: pl.DataFrame, truth: pl.DataFrame) -> np.ndarray:
    """An alert is true, and a campaign's own, if half its reviews are of that one campaign."""
    found = shillwatch(events).select("review_id", alert="campaign").join(truth, on="review_id")
    invented = (
        found.drop_nulls("campaign").group_by("campaign").agg(pl.col("alert").is_not_null().mean())
    )
    overlaps = found.drop_nulls("alert").group_by("alert", "campaign").len()
    true = overlaps.filter(2 * pl.col("len") >= pl.sum("len").over("alert")).drop_nulls("campaign")
    covered, alerts = (invented["alert"] >= 0.5).sum(), overlaps["alert"].n_unique()
    return np.array(
        [len(invented), covered, true["campaign"].n_unique(), alerts, true["alert"].n_unique()]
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
    for table in (comparison, blind_filters, ablation, attacks, campaigns):
        print_table(table(sources, seeds))


if __name__ == "__main__":
    main()
