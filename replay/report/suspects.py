"""The sections that name reviews, users, IPs and declared links, with the reasons."""

from typing import Any

import polars as pl

from shillwatch.models.schema.fields import USER, Field
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.schema.messages import Alert
from shillwatch.models.sentences import counted, plural
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.formats import (
    MISSING,
    date,
    decimal,
    field_value,
    short_id,
    shortened,
)
from shillwatch.replay.report.layout import Section, Text, TextTable

TOP_REVIEWS = 15
PER_CAMPAIGN = 2  # or one campaign would fill the list
CANDIDATES = 1_000
TOP_SUBJECTS = 10
TEXT_SHOWN = 280
REASON_SEPARATOR = "; "

_UNLABELLED = ~pl.col("reported") & ~pl.col("cleared")

Suspects = dict[str, tuple[float, list[str]]]  # the score and reasons of each of a link's values


def suspect_sections(findings: Findings) -> list[Section]:
    reviews = findings.reviews
    links = findings.schema.actionable
    flagged = reviews.select(*(link.frame_column for link in links), "score", "reasons").filter(
        reviews["flagged"] & ~reviews["reported"]
    )
    return [_top_reviews(findings)] + [
        _top_subjects(findings, flagged, link)
        for link in links
        if reviews[link.frame_column].null_count() < len(reviews)
    ]


def _top_reviews(findings: Findings) -> Section:
    reviews = findings.reviews
    unlabelled = reviews.select("score", keep=_UNLABELLED).with_row_index().filter("keep")
    if unlabelled.is_empty():
        return Section("Top reviews", [Text("No review is without a label.")])
    best = reviews[unlabelled.top_k(CANDIDATES, by="score")["index"]]
    if best["flagged"].sum() >= TOP_REVIEWS:
        best = best.filter("flagged")
    best = best.sort("score", "review_id", descending=[True, False]).filter(
        pl.col("campaign").is_null() | (pl.int_range(pl.len()).over("campaign") < PER_CAMPAIGN)
    )
    rows = [
        [
            [decimal(review["score"]), _status(review)],
            _context(review, findings),
            _what_it_says(review),
            _reasons(review["reasons"]),
        ]
        for review in best.head(TOP_REVIEWS).iter_rows(named=True)
    ]
    table = TextTable({"Score": "number", "Review": "id", "Says": "prose", "Why": "prose"}, rows)
    intro = (
        "The highest scores among the reviews that nobody reported, with at most "
        f"{PER_CAMPAIGN} from any campaign. scores.csv has them all."
    )
    return Section("Top reviews", [Text(intro), table])


def _status(review: dict[str, Any]) -> str:
    return "alert" if review["alerted"] else "flagged" if review["flagged"] else "not flagged"


def _context(review: dict[str, Any], findings: Findings) -> list[str]:
    names = {"review_id": "", "user_id": "by ", "ip": "at ", "product_id": "on "}
    lines = [word + short_id(review[key]) for key, word in names.items() if review[key]]
    if findings.timed:
        lines.append(date(review["time"]))
    for field in findings.schema.given:
        if (value := review[field.frame_column]) is not None:
            lines.append(f"{field.name}: {short_id(field_value(field, value))}")
    return lines


def _what_it_says(review: dict[str, Any]) -> list[str]:
    stars = [f"★ {review['rating']:g}"] if review["rating"] else []
    return [*stars, shortened(review["text"] or "(no text)", TEXT_SHOWN)]


def _reasons(joined: str | None) -> list[str]:
    return joined.split(REASON_SEPARATOR) if joined else [MISSING]


def _top_subjects(findings: Findings, flagged: pl.DataFrame, link: Field) -> Section:
    column, noun = link.frame_column, "user" if link == USER else link.noun
    title, heading = f"Top {plural(noun)}", noun[0].upper() + noun[1:]
    if alerts := [alert for alert in findings.alerts if alert.kind == link.name]:
        intro = (
            f"The top scores of {counted(len(alerts), 'open alert')}. "
            "Those with flagged reviews that nobody reported come first."
        )
        top = _top_alerts(alerts, flagged[column])
    else:
        intro = (
            "None has an alert. These have the most flagged reviews that nobody reported; "
            "the score and the reasons are those of the top one."
        )
        top = _most_flagged(flagged, link)
    if not top:
        return Section(title, [Text("None has an alert, or a flag that was not also reported.")])
    counts = _review_counts(findings.reviews, link, list(top))
    rows = [
        [decimal(score), short_id(subject), *counts.get(subject, [MISSING] * 3), why]
        for subject, (score, why) in top.items()
    ]
    numbers = dict.fromkeys(("Reviews", "Reported", "Also flagged"), "number")
    table = TextTable({"Score": "number", heading: "id", **numbers, "Why": "prose"}, rows)
    return Section(title, [Text(intro), table])


def _top_alerts(alerts: list[Alert], flagged_ids: pl.Series) -> Suspects:
    subjects = pl.Series([alert.subject for alert in alerts])
    # An IPv6 network is never spelled as its addresses are, so it gets the benefit of the doubt.
    is_news = subjects.is_in(flagged_ids.implode()) | subjects.str.ends_with("/64")
    ranked = sorted(
        zip(is_news, alerts, strict=True),
        key=lambda pair: (not pair[0], -pair[1].score, pair[1].subject),
    )
    return {
        alert.subject: (alert.score, [reason.text for reason in alert.reasons])
        for _, alert in ranked[:TOP_SUBJECTS]
    }


def _most_flagged(flagged: pl.DataFrame, link: Field) -> Suspects:
    column = link.frame_column
    groups = flagged.group_by(column).agg(
        pl.len(), pl.max("score"), pl.col("reasons").get(pl.col("score").arg_max())
    )
    order = ["len", "score", column]
    top = groups.top_k(5 * TOP_SUBJECTS, by=order).sort(order, descending=True)
    top = top.with_columns(canonical_ids(link, top[column])).drop_nulls(column)
    top = top.unique(column, keep="first", maintain_order=True).head(TOP_SUBJECTS)
    return {subject: (score, _reasons(why)) for subject, _, score, why in top.iter_rows()}


def _review_counts(reviews: pl.DataFrame, link: Field, ids: list[str]) -> dict[str, list[str]]:
    """Reading every address would be slow, so only those that look like one of `ids` are read."""
    column = link.frame_column
    stems = [id_.removesuffix("::/64") for id_ in ids]
    padded = [":".join(group.zfill(4) for group in stem.split(":")) for stem in stems]
    alike = pl.col(column).str.contains_any(stems + padded, ascii_case_insensitive=True)
    theirs = reviews.select(column, "reported", "flagged").filter(alike)
    counts = (
        theirs.with_columns(canonical_ids(link, theirs[column]))
        .filter(pl.col(column).is_in(ids))
        .group_by(column)
        .agg(pl.len(), pl.sum("reported"), (pl.col("flagged") & ~pl.col("reported")).sum())
    )
    return {subject: [f"{n:,}" for n in numbers] for subject, *numbers in counts.iter_rows()}
