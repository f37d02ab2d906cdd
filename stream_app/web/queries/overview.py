"""The overview's figures, for a period."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.state.rows import FAKE, GENUINE, Hit
from shillwatch.replay.report.figures import Metrics, rule_figures
from shillwatch.replay.report.traffic import (
    Scored,
    Traffic,
    credible_span,
    score_histogram,
    traffic_of,
)
from shillwatch.stream_app.web.queries.view import View


@dataclass(frozen=True)
class Overview:
    traffic: Traffic
    flags_decided: int
    flags_overturned: int
    histogram: dict[str, list[int]]
    rules: list[Metrics]


def overview(view: View, now: float, days: int) -> Overview | None:
    """Of the reviews written in the last `days` that the data has, or with 0 of all."""
    columns = view.columns
    inside, dated, length = _period(view, now, days)
    if not inside.any():
        return None
    scored = Scored(
        time=np.where(dated, columns["time"], np.nan)[inside],
        stars=(columns["rating"][inside] + 5) // 10,
        reported=columns["label"][inside] == FAKE,
        flagged=columns["flagged"][inside],
        model_flagged=columns["model_flagged"][inside],
        model_score=columns["model_score"][inside],
        unlabelled=columns["filter"][inside] == 0,
    )
    decided = columns["analyst"][inside & columns["prompted"] & (columns["analyst"] != 0)]
    return Overview(
        traffic=traffic_of(scored, length),
        flags_decided=len(decided),
        flags_overturned=int(np.count_nonzero(decided == GENUINE)),
        histogram=score_histogram(scored.model_score, scored.reported),
        rules=_rules(view, inside),
    )


def _period(view: View, now: float, days: int) -> tuple[Array, Array, float | None]:
    """Its reviews, those of them with a credible date, and how many of its days the log covers."""
    posted, times = view.columns["posted"], view.columns["time"]
    dated = posted & ~view.columns["undated"]
    if not dated.any():
        return posted, dated, None
    # A date in the future must not carry the period away from the real traffic.
    if (past := dated & (times <= now + DAY)).any():
        dated = past
    first, last = credible_span(times[dated])[0], float(times[dated].max())
    start = max(first, last - days * DAY) if days else first
    dated = dated & (times >= start)
    return dated if days else posted, dated, max((last - start) / DAY, 1)


def _rules(view: View, inside: Array) -> list[Metrics]:
    """A moderator's decision is the answer that a rule is graded by."""
    if not view.schema.rules:
        return []
    columns, decisions = view.columns, pl.Series(view.columns["analyst"][inside])
    reviews = pl.DataFrame(
        {
            "reported": columns["filter"][inside] == FAKE,
            "flagged": columns["flagged"][inside],
            "fake": decisions.replace(0, None) == FAKE,
        }
        | {rule.frame_column: columns[rule.column][inside] == Hit.YES for rule in view.schema.rules}
    )
    return [rule_figures(reviews, rule, can_grade=True) for rule in view.schema.rules]
