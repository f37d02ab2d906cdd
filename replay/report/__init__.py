"""The metrics, summary and HTML page of a replay."""

from shillwatch.replay.report.figures import measure
from shillwatch.replay.report.findings import Findings
from shillwatch.replay.report.page import render_report
from shillwatch.replay.report.summary import summary_lines

__all__ = ["Findings", "measure", "render_report", "summary_lines"]
