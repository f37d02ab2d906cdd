"""The report's list of campaigns."""

from collections.abc import Sequence

from shillwatch.models.schema.messages import Alert, Campaign
from shillwatch.models.sentences import counted
from shillwatch.replay.report.figures import Metrics
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.formats import MISSING, decimal, short_id
from shillwatch.replay.report.layout import Block, Details, Section, Text, TextTable

TOP_CAMPAIGNS = 12
TOP_TARGETS = 8
TOP_VALUES = 4
MEMBERS_SHOWN = 12


def campaign_section(findings: Findings, metrics: Metrics) -> Section:
    found = [(alert, alert.campaign) for alert in findings.alerts if alert.campaign]
    if not found and not findings.sweeps:
        return Section("Campaigns", [Text("Only a sweep looks for campaigns, and none ran.")])
    if not found:
        return Section("Campaigns", [Text("No group of reviews was found to act together.")])
    intro = f"Found {counted(len(found), 'group')} of reviews that seem to act together."
    if metrics["campaigns_mostly_fake"] is not None:
        intro += f" The labels show {metrics['campaigns_mostly_fake']:,} to be mostly fake."
    if len(found) > TOP_CAMPAIGNS:
        intro += f" These are the {TOP_CAMPAIGNS} largest; scores.csv names each review's."
    found.sort(key=lambda pair: (-pair[1].size, pair[0].alert_id))
    cards = [
        Details(
            _campaign_title(alert, campaign, findings.timed),
            _campaign(alert, campaign, alert.alert_id in findings.earlier_alerts),
            not n,
        )
        for n, (alert, campaign) in enumerate(found[:TOP_CAMPAIGNS])
    ]
    return Section("Campaigns", [Text(intro), *cards])


def _campaign_title(alert: Alert, campaign: Campaign, timed: bool) -> str:
    parts = [counted(campaign.size, "review")]
    if campaign.accounts:
        parts[0] += f" by {counted(campaign.accounts, 'account')}"
    if campaign.products:
        parts[0] += f" on {counted(campaign.products, 'product')}"
    if timed:
        parts.append(f"{campaign.start[:10]} to {campaign.end[:10]}")
    return " · ".join([*parts, f"score {decimal(alert.score)}"])


def _campaign(alert: Alert, campaign: Campaign, is_earlier: bool) -> list[Block]:
    evidence = campaign.evidence or [reason.text for reason in alert.reasons]
    columns = {"Shared evidence": "prose", "Accounts": "id", "Reviews": "id"}
    members = [evidence, _some(campaign.users), _some(campaign.reviews)]
    blocks: list[Block] = [TextTable(columns, [members])]
    if campaign.targets:
        numbers = dict.fromkeys(("Their reviews", "Rating", "Rating without them"), "number")
        targets = sorted(campaign.targets, key=lambda target: -target.reviews)[:TOP_TARGETS]
        rows = [
            [
                short_id(target.product_id),
                f"{target.reviews:,}",
                decimal(target.rating),
                decimal(target.rating_without),
            ]
            for target in targets
        ]
        blocks.append(TextTable({"Main targets": "id", **numbers}, rows))
    for name, values in campaign.links.items():
        rows = [[short_id(value.id), f"{value.reviews:,}"] for value in values[:TOP_VALUES]]
        blocks.append(TextTable({f"Main values of {name}": "id", "Their reviews": "number"}, rows))
    where = (
        "is unchanged since an earlier run, whose file has it" if is_earlier else "in alerts.jsonl"
    )
    return [*blocks, Text(f"Alert {alert.alert_id} {where}", "muted")]


def _some(ids: Sequence[str]) -> str:
    shown = ", ".join(short_id(id_) for id_ in ids[:MEMBERS_SHOWN])
    return f"{shown}, …" if len(ids) > MEMBERS_SHOWN else shown or MISSING
