"""A second backtest, in which the same share of the labels is hidden by whole groups.

Labels that are hidden at random leave some in nearly every campaign. A real filter never sees some
campaigns at all, and finding those is much harder.
"""

import numpy as np
import polars as pl

from shillwatch.models.learning.reports import Reports
from shillwatch.models.schema.fields import IP, PRODUCT, USER
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.rows import FAKE
from shillwatch.models.sweep.run import Sweep, run_sweep
from shillwatch.replay.filters import chances_by_groups
from shillwatch.replay.metrics import Ranking, flag_quality
from shillwatch.replay.report.findings import HiddenGroups
from shillwatch.replay.runner import Replay


def hide_whole_groups(
    replay: Replay, sweep: Sweep, truth: pl.DataFrame, share: float, seed: int
) -> HiddenGroups | None:
    """One more sweep of the same reviews under other reports. It changes nothing in the store."""
    reviews = sweep.reviews.take(np.argsort(sweep.reviews["time"], kind="stable"))
    shared = (
        link for link in (PRODUCT, IP, USER) if 2 * reviews[link.column].astype(bool).mean() > 1
    )
    if not (link := next(shared, None)):
        return None
    fake = np.isin(reviews["key"], review_keys(truth.filter("fake")["review_id"]))
    groups = np.where(reviews[link.column] != 0, reviews[link.column], reviews["key"])
    reported = fake & (uniform(reviews["key"], 5) < chances_by_groups(groups, fake, share, seed))
    reviews["filter"], reviews["analyst"] = FAKE * reported, 0
    reviews["reported_time"] = reviews["time"]
    # Text scores from arrival have learned from the hidden groups.
    reviews["text_score"] = 0

    subjects = replay.store.tables["subjects"].all
    reports = Reports(reviews, sweep.now)
    again = run_sweep(replay.store.schema, reports, subjects, replay.learner.text, sweep.policy)
    graded = np.flatnonzero(~reported & (np.arange(len(reviews)) >= len(reviews) // 2))
    ranking = Ranking(fake[graded], again.scores[graded])
    if (average_precision := ranking.average_precision()) is None:
        return None
    flags = flag_quality(fake[graded], again.flagged[graded].astype(bool))
    return HiddenGroups(
        by=link.noun,
        fakes=int(fake[graded].sum()),
        fake_share=float(fake[graded].mean()),
        ap=average_precision,
        precision=flags.precision,
        recall=flags.recall,
    )
