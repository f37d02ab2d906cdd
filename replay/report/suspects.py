"""The sections that name campaigns, reviews, users and IPs, with the reasons."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from models.messages import Alert, Campaign
from replay.report.figures import Metrics
from replay.report.findings import Findings
from replay.report.formats import MISSING, counted, date, decimal, shortened
from replay.report.layout import Block, Details, Section, Table, Text

TOP_REVIEWS = 20
TOP_SUBJECTS = 10
TOP_CAMPAIGNS = 15
TOP_TARGETS = 8
MEMBERS_SHOWN = 12
TEXT_SHOWN = 280
ID_SHOWN = 60
REASON_SEPARATOR = "; "

_UNLABELLED = ~pl.col("reported") & ~pl.col("cleared")


def suspect_sections(findings: Findings, metrics: Metrics) -> list[Section]:
    sections = [_campaigns(findings, metrics), _top_reviews(findings)]
    for kind, column, noun in (("user", "user_id", "User"), ("ip", "ip", "IP")):
        if findings.reviews[column].null_count() < len(findings.reviews):
            sections.append(_top_subjects(findings, kind, column, noun))
    return sections


def _alerts(findings: Findings, kind: str) -> list[Alert]:
    alerts = [alert for alert in findings.alerts if alert.kind == kind]
    return sorted(alerts, key=lambda alert: (-alert.score, alert.subject))


def _top_reviews(findings: Findings) -> Section:
    reviews = findings.reviews
    candidates = reviews.select("score", keep=_UNLABELLED).with_row_index().filter("keep")
    lowest = candidates["score"].top_k(TOP_REVIEWS).min()
    if lowest is None:
        return Section("Top reviews", [Text("No review is without a label.")])
    best = candidates.filter(pl.col("score") >= lowest)
    best = best.sort("score", descending=True, maintain_order=True).head(TOP_REVIEWS)
    rows = [
        [
            [decimal(review["score"]), _status(review)],
            _context(review, findings.timed),
            _wording(review),
            _reasons(review["reasons"]),
        ]
        for review in reviews[best["index"]].iter_rows(named=True)
    ]
    table = Table({"Score": "number", "Review": "id", "Says": "prose", "Why": "prose"}, rows)
    intro = "The highest scores among the reviews that nobody reported. scores.csv has them all."
    return Section("Top reviews", [Text(intro), table])


def _status(review: dict[str, Any]) -> str:
    return "alert" if review["alerted"] else "flagged" if review["flagged"] else "not flagged"


def _context(review: dict[str, Any], timed: bool) -> list[str]:
    names = {"review_id": "", "user_id": "by ", "ip": "at ", "product_id": "on "}
    lines = [word + shortened(review[key], ID_SHOWN) for key, word in names.items() if review[key]]
    return [*lines, date(review["time"])] if timed else lines


def _wording(review: dict[str, Any]) -> list[str]:
    stars = [f"★ {review['rating']:g}"] if review["rating"] else []
    return [*stars, shortened(review["text"] or "(no text)", TEXT_SHOWN)]


def _reasons(joined: str | None) -> list[str]:
    return joined.split(REASON_SEPARATOR) if joined else [MISSING]


def _top_subjects(findings: Findings, kind: str, column: str, noun: str) -> Section:
    """Those with alerts or, if there are none, those with the most flagged reviews."""
    title, alerts = f"Top {kind if kind == 'user' else noun}s", _alerts(findings, kind)
    if alerts:
        intro = f"The highest scores of {counted(len(alerts), 'open alert')}."
        top = {
            alert.subject: (alert.score, [reason.text for reason in alert.reasons])
            for alert in alerts[:TOP_SUBJECTS]
        }
    else:
        intro = (
            "None has an alert. These have the most flagged reviews that nobody reported; "
            "the score and the reasons are those of the top one."
        )
        top = _most_flagged(findings.reviews, column)
    if not top:
        return Section(title, [Text("None has an alert, or a flag that was not also reported.")])
    counts = _review_counts(findings.reviews, column, list(top))
    rows = [
        [decimal(score), shortened(subject, ID_SHOWN), *counts.get(subject, [MISSING] * 3), why]
        for subject, (score, why) in top.items()
    ]
    numbers = dict.fromkeys(("Reviews", "Reported", "Also flagged"), "number")
    table = Table({"Score": "number", noun: "id", **numbers, "Why": "prose"}, rows)
    return Section(title, [Text(intro), table])


def _most_flagged(reviews: pl.DataFrame, column: str) -> dict[str, tuple[float, list[str]]]:
    flagged = reviews.lazy().filter(_UNLABELLED, "flagged", pl.col(column).is_not_null())
    top = (
        flagged.group_by(column)
        .agg(pl.len(), pl.max("score"), pl.col("reasons").get(pl.col("score").arg_max()))
        .sort("len", "score", column, descending=True)
        .head(TOP_SUBJECTS)
        .collect()
    )
    return {subject: (score, _reasons(why)) for subject, _, score, why in top.iter_rows()}


def _review_counts(reviews: pl.DataFrame, column: str, subjects: list[str]) -> dict[str, list[str]]:
    theirs = reviews.select(column, "reported", "flagged").filter(pl.col(column).is_in(subjects))
    counts = theirs.group_by(column).agg(
        pl.len(), pl.sum("reported"), (pl.col("flagged") & ~pl.col("reported")).sum()
    )
    return {subject: [f"{n:,}" for n in numbers] for subject, *numbers in counts.iter_rows()}


def _campaigns(findings: Findings, metrics: Metrics) -> Section:
    found = [(alert, alert.campaign) for alert in _alerts(findings, "campaign") if alert.campaign]
    if not found:
        return Section("Campaigns", [Text("No group of reviews was found to act together.")])
    intro = f"{counted(len(found), 'group')} of reviews seem to act together."
    if metrics["campaigns_mostly_fake"] is not None:
        intro += f" By the labels, most reviews are fake in {metrics['campaigns_mostly_fake']:,}."
    if len(found) > TOP_CAMPAIGNS:
        intro += f" These are the {TOP_CAMPAIGNS} largest; alerts.jsonl has them all."
    found.sort(key=lambda pair: -pair[1].size)
    cards = [
        Details(_campaign_title(alert, campaign, findings.timed), _campaign(alert, campaign), not n)
        for n, (alert, campaign) in enumerate(found[:TOP_CAMPAIGNS])
    ]
    return Section("Campaigns", [Text(intro), *cards])


def _campaign_title(alert: Alert, campaign: Campaign, timed: bool) -> str:
    parts = [counted(campaign.size, "review")]
    if campaign.targets:
        parts[0] += f" on {counted(len(campaign.targets), 'product')}"
    if timed:
        parts.append(f"{campaign.start[:10]} to {campaign.end[:10]}")
    return " · ".join([*parts, f"score {decimal(alert.score)}"])


def _campaign(alert: Alert, campaign: Campaign) -> list[Block]:
    evidence = campaign.evidence or [reason.text for reason in alert.reasons]
    columns = {"Shared evidence": "prose", "Accounts": "id", "Reviews": "id"}
    members = [evidence, _some(campaign.users), _some(campaign.reviews)]
    blocks: list[Block] = [Table(columns, [members])]
    if campaign.targets:
        numbers = dict.fromkeys(("Their reviews", "Rating", "Rating without them"), "number")
        targets = sorted(campaign.targets, key=lambda target: -target.reviews)[:TOP_TARGETS]
        rows = [
            [
                shortened(target.product_id, ID_SHOWN),
                f"{target.reviews:,}",
                decimal(target.rating),
                decimal(target.rating_without),
            ]
            for target in targets
        ]
        blocks.append(Table({"Main targets": "id", **numbers}, rows))
    return [*blocks, Text(f"Campaign {alert.subject} in alerts.jsonl", "muted")]


def _some(ids: Sequence[str]) -> str:
    shown = ", ".join(shortened(id_, ID_SHOWN) for id_ in ids[:MEMBERS_SHOWN])
    return f"{shown}, …" if len(ids) > MEMBERS_SHOWN else shown or MISSING
