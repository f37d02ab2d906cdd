"""report.html: the outcome first, then the evidence for it, then the suspects."""

from shillwatch.models.sentences import counted, plural
from shillwatch.replay.report.blind_spots import blind_spot_section
from shillwatch.replay.report.campaigns import campaign_section
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.formats import date, decimal, percent, shortened
from shillwatch.replay.report.layout import Block, Row, Section, Text, Tile, render_page
from shillwatch.replay.report.quality import quality_sections
from shillwatch.replay.report.rules import rule_section
from shillwatch.replay.report.run import run_section
from shillwatch.replay.report.summary import cautions, final_name, why_ungraded
from shillwatch.replay.report.suspects import suspect_sections

AGAINST_HIDDEN_FAKES = (
    "Graded against hidden fakes: reviews that the labels mark as fake, but whose label the "
    "detector never got. Reported reviews are left out, and so is the earlier half of the input, "
    "in which the detector learns. Every other review counts as genuine, so a fake that the "
    "labels miss counts as a mistake."
)
AGAINST_REPORTS = (
    "Graded against reports only, in the later half of the input. Unreported does not mean "
    "genuine: a fake that nobody reported counts as a mistake, so every precision here is a lower "
    "bound. The arrival score is the fair test, as it was given before the review's report came. "
    "The final score ignores the review's own report as evidence, but its models have learned "
    "from these same reports, so it may flatter. To measure how many unreported fakes are found, "
    "replay a labelled dump with --reported 0.3, which hides 70% of its labels."
)


def render_report(findings: Findings, metrics: Metrics) -> str:
    """One page that loads nothing and needs no script."""
    sections = [
        _outcome(metrics),
        *blind_spot_section(metrics),
        *quality_sections(metrics),
        *rule_section(metrics),
        campaign_section(findings, metrics),
        *suspect_sections(findings),
        run_section(findings, metrics),
    ]
    subtitle = [shortened(findings.source, 300), counted(metrics["reviews"], "review")]
    if findings.timed and metrics["reviews"]:
        times = findings.reviews["time"]
        subtitle.append(f"{date(times[0])} to {date(times[-1])}")
    return render_page("Shillwatch replay", " · ".join(filter(None, subtitle)), sections)


def _outcome(metrics: Metrics) -> Section:
    blocks: list[Block] = [Text(_verdict(metrics), "lead")]
    blocks += [Text(caution, "warning") for caution in cautions(metrics)]
    blocks.append(Row(_count_tiles(metrics)))
    if metrics["graded"] is None:
        advice = " Read the top reviews below to judge the scores yourself."
        blocks.append(Text(why_ungraded(metrics) + advice, "notice"))
    elif metrics["graded_against"] == "reports":
        blocks += [Row(_report_tiles(metrics)), Text(AGAINST_REPORTS, "notice")]
    else:
        blocks += [Row(_hidden_tiles(metrics)), Text(AGAINST_HIDDEN_FAKES, "notice")]
    return Section("Outcome", blocks)


def _verdict(metrics: Metrics) -> str:
    found = f"Shillwatch flagged {counted(metrics['flagged_unreported'], 'review')} that nobody "
    found += "reported."
    graded = metrics["graded"]
    if not metrics["flagged_unreported"] and graded is None:
        return found
    if graded is None:
        return f"{found} How many flags are right cannot be told from this input."
    chance = f"Of reviews picked at random, {percent(graded['fake_share'])} would be."
    if metrics["graded_against"] == "reports":
        return (
            f"{found} This input cannot tell how many of those are fake. It does show that on "
            f"arrival, a review that was later reported outscored one that was not "
            f"{percent(graded['arrival']['auc'])} of the time, where guessing gives 50%."
        )
    flags = graded["flags"]
    if flags["precision"] is None:
        return f"{found} It flagged none of the {counted(graded['fakes'], 'hidden fake')} graded."
    checked = (
        f"{found} Where they could be checked, the flags caught {percent(flags['recall'])} of the "
        f"hidden fakes, and {percent(flags['precision'])} of the flagged were fake. {chance}"
    )
    if groups := metrics["hidden_groups"]:
        recall, whole = percent(groups["recall"]), plural(groups["by"])
        return f"{checked} With labels hidden by whole {whole}, they caught {recall}."
    return checked


def _count_tiles(metrics: Metrics) -> list[Tile]:
    alerts = metrics["open_alerts"]
    return [
        Tile(
            f"{metrics['reviews']:,}",
            "Reviews scored",
            f"{counted(metrics['rejected'], 'row')} set aside",
        ),
        Tile(
            f"{metrics['reported']:,}",
            "Reported as fake",
            f"{metrics['cleared']:,} cleared as genuine",
        ),
        Tile(
            f"{metrics['flagged_unreported']:,}",
            "Flagged, never reported",
            f"{metrics['alerted_unreported']:,} with an alert",
        ),
        Tile(
            f"{alerts['campaign']:,}",
            "Campaigns",
            f"also alerts on {counted(alerts['user'], 'user')} and {counted(alerts['ip'], 'IP')}",
        ),
    ]


def _precision_tile(metrics: Metrics, score: str, when: str) -> Tile:
    graded = metrics["graded"]
    detail = f"{when}; chance is {decimal(graded['fake_share'])}"
    return Tile(decimal(graded[score]["ap"]), "Average precision", detail)


def _hidden_tiles(metrics: Metrics) -> list[Tile]:
    graded = metrics["graded"]
    flags = graded["flags"]
    return [
        Tile(percent(flags["recall"]), "Hidden fakes caught", f"recall, of {graded['fakes']:,}"),
        Tile(percent(flags["precision"]), "Flags right", f"precision; F1 {decimal(flags['f1'])}"),
        _precision_tile(metrics, "arrival", "on arrival"),
        _precision_tile(metrics, "final", final_name(metrics)),
    ]


def _report_tiles(metrics: Metrics) -> list[Tile]:
    tiles = []
    for score, when in (("arrival", "on arrival"), ("final", final_name(metrics))):
        auc = Tile(decimal(metrics["graded"][score]["auc"]), "AUC", f"{when}; chance is 0.50")
        tiles += [_precision_tile(metrics, score, when), auc]
    return tiles
