"""Findings with known answers: simulated reviews, and scores made of the truth plus noise."""

import numpy as np
import polars as pl
import pytest

from shillwatch.models.schema.messages import Alert, Campaign, Reason, Target
from shillwatch.replay.report import Findings
from shillwatch.replay.simulator import SimulationOptions, simulate


def alert(kind, subject, words="4 of 6 reviews were reported", campaign=None):
    return Alert(
        alert_id=f"{kind}:{subject}",
        revision=1,
        status="raised",
        kind=kind,
        subject=subject,
        stage="sweep",
        score=0.9,
        calibrated=True,
        reasons=[Reason("reports", 1.0, words)],
        time="2025-06-01T00:00:00Z",
        campaign=campaign,
    )


def campaign_alert(members):
    campaign = Campaign(
        size=len(members),
        accounts=members["user_id"].n_unique(),
        products=1,
        reviews=members["review_id"].to_list(),
        users=members["user_id"].unique(maintain_order=True).to_list(),
        targets=[Target(members["product_id"][0], len(members), 4.61, 3.27)],
        start="2025-03-01T10:00:00Z",
        end="2025-03-04T10:00:00Z",
        evidence=[members["reasons"][0]],
    )
    return alert("campaign", members["campaign"][0], campaign=campaign)


def scored(options):
    simulation = simulate(options)
    reviews = simulation.events.filter(type="review").hstack(simulation.truth.drop("review_id"))
    rng, fake = np.random.default_rng(0), reviews["fake"].to_numpy()

    def noisy(gap):
        return 1 / (1 + np.exp(2 - gap * (fake - 0.5) * gap - gap * rng.normal(size=len(fake))))

    reviews = reviews.with_columns(arrival_score=noisy(1.4), model_score=noisy(2.2))
    reviews = reviews.with_columns(score=pl.when("reported").then(1.0).otherwise("model_score"))
    return simulation.truth, reviews.select(
        *("review_id", "user_id", "ip", "product_id", "rating", "text", "time"),
        *("arrival_score", "score", "model_score", "reported", "campaign"),
        flagged=pl.col("score") >= 0.35,
        alerted=pl.col("score") >= 0.5,
        cleared=False,
        first_time=pl.col("user_id").is_first_distinct(),
        reasons=pl.lit("The account never came back; 9 reviews that day"),
    )


def stand_in_findings(words=None, **options):
    """`words` replaces everything that a reviewer or a file could have chosen."""
    truth, reviews = scored(SimulationOptions(**options))
    if words:
        names = ("review_id", "user_id", "ip", "product_id", "text", "reasons", "campaign")
        reviews = reviews.with_columns((words + pl.col(name)).alias(name) for name in names)
        truth = truth.with_columns(review_id=words + pl.col("review_id"))
    members = reviews.drop_nulls("campaign")
    alerts = [campaign_alert(group) for group in members.partition_by("campaign")]
    alerts += [alert("user", row["user_id"], row["reasons"]) for row in members[:3].to_dicts()]
    return Findings(
        reviews,
        truth,
        alerts,
        calibrated=True,
        report_rate=0.3,
        threshold=0.35,
        sweeps=3,
        notes=[words or "Read as UTF-8"],
        source=words or "events.jsonl",
    )


@pytest.fixture(scope="session")
def make_findings():
    return stand_in_findings


@pytest.fixture(scope="session")
def findings():
    return stand_in_findings(reviews=4000)
