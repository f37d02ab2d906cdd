"""The files that a replay writes."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import polars as pl

from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.schema.fields import Field
from shillwatch.models.state.store import Changes
from shillwatch.replay.reading import Rejection
from shillwatch.replay.report import Findings, measure, render_report, summary_lines

RESULT_FILES = (
    "scores.csv",
    "scores.parquet",
    "alerts.jsonl",
    "rejected.jsonl",
    "metrics.json",
    "report.html",
)
_EXCERPT = 200
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_JSON = msgspec.json.Encoder()


def write_results(
    folder: Path, findings: Findings, outbox: Iterable[Changes], rejected: list[Rejection]
) -> list[str]:
    """Write RESULT_FILES, and return a summary."""
    with ThreadPoolExecutor(1) as beside:  # Polars writes without holding the interpreter
        scores = beside.submit(_write_scores, findings, folder)
        with (folder / "alerts.jsonl").open("wb") as file:
            for changes in outbox:
                file.write(_JSON.encode_lines(announced_alerts(changes)))
        (folder / "rejected.jsonl").write_bytes(_JSON.encode_lines(rejected))
        metrics = measure(findings)
        (folder / "metrics.json").write_bytes(msgspec.json.format(_JSON.encode(metrics)) + b"\n")
        (folder / "report.html").write_text(render_report(findings, metrics), encoding="utf-8")
    summary = summary_lines(findings, metrics)
    if escaped_ids := scores.result():
        summary.append(
            f"Review ids that a spreadsheet would run as a formula ({escaped_ids:,}) "
            "have a leading ' in scores.csv. scores.parquet has them as they are."
        )
    return summary


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(r"^-\d+$")


def _inert(text: pl.Expr) -> pl.Expr:
    return pl.when(_is_formula(text)).then(pl.lit("'") + text).otherwise(text)


def _site_column(field: Field) -> pl.Expr:
    values = pl.col(field.frame_column)
    if field.kind == "time":
        values = pl.from_epoch(values.floor().cast(pl.Int64))
    return values.alias(field.key)


def score_table(findings: Findings) -> pl.DataFrame:
    label = pl.when("reported").then(pl.lit("fake")).when("cleared").then(pl.lit("genuine"))
    table = findings.reviews.select(
        "review_id",
        pl.col("arrival_score", "score").cast(pl.Float64).round(6),
        pl.col("flagged").cast(pl.Int8),
        pl.col("reasons").replace("", None),
        label.alias("label"),
        "campaign",
        "user_id",
        "ip",
        "product_id",
        "rating",
        pl.from_epoch(pl.col("time").cast(pl.Int64)),
        pl.col("text").str.head(_EXCERPT),
        *map(_site_column, findings.schema.declared),
    )
    return table.with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))


def _write_scores(findings: Findings, folder: Path) -> int:
    """Write the scores for programs and for spreadsheets. Return how many ids were escaped."""
    table = score_table(findings)
    table.write_parquet(folder / "scores.parquet", compression="snappy")
    from_outside = ["review_id", "user_id", "ip", "product_id", "text"]
    from_outside += [field.key for field in findings.schema.declared if field.has_ids]
    # Excel needs the byte order mark to read UTF-8.
    table.with_columns(_inert(pl.col(name)).alias(name) for name in from_outside).write_csv(
        folder / "scores.csv", include_bom=True, datetime_format="%FT%TZ", float_scientific=False
    )
    return int(table.select(_is_formula(pl.col("review_id")).sum()).item())
