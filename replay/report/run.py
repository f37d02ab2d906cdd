"""The report's section on the run itself: the traffic, the scores and the thresholds."""

import numpy as np

from shillwatch.models.graph.nodes import DAY
from shillwatch.models.sentences import counted
from shillwatch.replay.report.charts import USUAL
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.formats import amount, decimal, percent
from shillwatch.replay.report.layout import Block, Row, Section, Text, TextTable
from shillwatch.replay.report.summary import final_name
from shillwatch.replay.report.traffic import Scored, Traffic, credible_span, traffic_of
from shillwatch.replay.report.traffic_charts import score_distribution, stars_chart, timeline_chart


def run_section(findings: Findings, metrics: Metrics) -> Section:
    traffic = _traffic(findings)
    figures = [
        timeline_chart(traffic.timeline, USUAL) if traffic.timeline else None,
        stars_chart(traffic),
        score_distribution(metrics["score_histogram"], final_name(metrics)),
    ]
    blocks: list[Block] = [Row(list(filter(None, figures))), *map(Text, _facts(findings))]
    blocks.append(_costs(traffic, findings.calibrated))
    return Section("This run", [*blocks, *(Text(note, "muted") for note in findings.notes)])


def _traffic(findings: Findings) -> Traffic:
    reviews = findings.reviews
    times, days = np.full(len(reviews), np.nan), None
    if findings.timed and len(reviews):
        first, last = credible_span(given := reviews["time"].to_numpy())
        np.copyto(times, given, where=(given >= first) & (given <= last))
        days = max((last - first) / DAY, 1)
    scores = reviews["model_score"].to_numpy()
    scored = Scored(
        time=times,
        stars=(reviews["rating"].fill_null(0).to_numpy() + 0.5).astype(np.int64),
        reported=reviews["reported"].to_numpy(),
        flagged=reviews["flagged"].to_numpy(),
        model_flagged=scores >= findings.threshold,
        model_score=scores,
        unlabelled=(~reviews["reported"] & ~reviews["cleared"]).to_numpy(),
    )
    return traffic_of(scored, days)


def _costs(traffic: Traffic, calibrated: bool) -> TextTable:
    alerts = "Alerts a day" if traffic.days else "Alerts"
    columns = {"Alert threshold": "", f"{alerts}, on unlabelled reviews": "number"}
    columns |= {"Expected to be fake": "number"} if calibrated else {}
    rows = [
        [decimal(cost.threshold), amount(cost.alerts), percent(cost.mean_score)][: len(columns)]
        for cost in traffic.costs
    ]
    return TextTable(columns, rows)


def _facts(findings: Findings) -> list[str]:
    facts = [
        f"A review is flagged from a score of {decimal(findings.threshold)}, and the alert "
        f"threshold is {decimal(findings.alert_threshold)}. Flags are the best guess at all the "
        "fakes; an alert asks for a person. Neither is grounds for removing a review unseen.",
        f"The run made {counted(findings.sweeps, 'sweep')}. A sweep scores every review again "
        "with what has become known since it arrived.",
    ]
    if findings.calibrated and findings.report_rate is not None:
        facts.append(
            f"The detector estimates that {percent(findings.report_rate)} of fakes get reported, "
            "and corrects its probabilities for the rest."
        )
    if not findings.timed:
        facts.append("The input has no times, so this page counts in reviews rather than days.")
    if findings.rejected:
        facts.append("rejected.jsonl lists each row that was set aside, with its cause.")
    return facts
