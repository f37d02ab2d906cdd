"""A replay in a few sentences, for the terminal and for the top of the page."""

from shillwatch.models.schema.fields import USER
from shillwatch.models.sentences import counted, plural
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.formats import decimal, percent
from shillwatch.replay.report.rules import rule_lines

FEW_FAKES = 50


def summary_lines(findings: Findings, metrics: Metrics) -> list[str]:
    """No line holds anything that a reviewer wrote."""
    rejected = f", set aside {counted(findings.rejected, 'row')}" if findings.rejected else ""
    nouns = {link.name: link.noun for link in findings.schema.links if link != USER}
    nouns["product"] = "surging product"
    alerts = [counted(n, nouns.get(kind, kind)) for kind, n in metrics["open_alerts"].items()]
    lines = [
        f"Scored {counted(metrics['reviews'], 'review')}{rejected}; "
        f"{metrics['reported']:,} reported as fake.",
        f"Flagged {counted(metrics['flagged_unreported'], 'review')} that nobody reported. "
        f"Open alerts: {counted(metrics['alerted_unreported'], 'review')}, "
        f"{', '.join(alerts)}.",
    ]
    if spots := metrics["blind_spots"]:
        lines.append(f"The reports have blind spots. {' '.join(spots)}")
    return [*lines, *_grade_lines(metrics), *rule_lines(metrics), *cautions(metrics)]


def final_name(metrics: Metrics) -> str:
    return "after the sweep" if metrics["sweeps"] else "at the end"


def _grade_lines(metrics: Metrics) -> list[str]:
    graded = metrics["graded"]
    if graded is None:
        return [why_ungraded(metrics)]
    arrival, final = decimal(graded["arrival"]["ap"]), decimal(graded["final"]["ap"])
    chance = decimal(graded["fake_share"])
    if metrics["graded_against"] == "reports":
        return [
            f"Against the reports (later half): average precision {arrival} on arrival; "
            f"chance is {chance}. Fakes that nobody reported count as mistakes here."
        ]
    flags = graded["flags"]
    lines = [
        f"Against the hidden fakes (later half): average precision {arrival} on arrival, "
        f"{final} {final_name(metrics)}; chance is {chance}.",
        f"Flags: precision {percent(flags['precision'])}, recall {percent(flags['recall'])}, "
        f"F1 {decimal(flags['f1'])}.",
    ]
    if groups := metrics["hidden_groups"]:
        lines.append(
            f"With labels hidden by whole {plural(groups['by'])}, as a real filter misses them: "
            f"average precision {decimal(groups['ap'])}, precision "
            f"{percent(groups['precision'])}, recall {percent(groups['recall'])}."
        )
    return lines


def why_ungraded(metrics: Metrics) -> str:
    if metrics["reviews"] and not metrics["reviews_with_answer"]:
        return "Not graded: no review id in the truth matches a scored review."
    if metrics["graded_against"] == "nothing":
        return "Not graded: no review is known to be fake, so there is nothing to check against."
    return "Not graded: that takes both fakes and other reviews in the later half of the input."


def cautions(metrics: Metrics) -> list[str]:
    """What a reader must know before trusting the figures."""
    lines = list(metrics["cautions"])
    if not metrics["calibrated"]:
        cause = (
            "The reports are too few, or too like other reviews, to learn probabilities from"
            if metrics["reported"]
            else "No report came to learn from"
        )
        lines.append(f"Scores are uncalibrated: a ranking, not probabilities. {cause}.")
    graded = metrics["graded"]
    if graded and graded["fakes"] < FEW_FAKES:
        lines.append(
            f"The grades rest on only {counted(graded['fakes'], 'known fake')}, "
            "so luck plays a part."
        )
    if metrics["graded_against"] == "hidden_fakes":
        unknown = metrics["unlabelled_in_campaigns"]
        lines.append(
            "Recall counts only the fakes that your labels mark. It cannot tell how many of any "
            "other kind are found."
            + (
                f" Campaigns hold {counted(unknown, 'review')} that the labels do not mark, and "
                "those count as mistakes."
                if unknown
                else ""
            )
        )
    if 0 < metrics["reviews_with_answer"] < metrics["reviews"]:
        lines.append(
            f"The truth covers {metrics['reviews_with_answer']:,} of "
            f"{counted(metrics['reviews'], 'review')}; the rest are not graded."
        )
    return lines
