"""The metrics, summary and HTML page of a replay."""

from replay.report.figures import measure
from replay.report.findings import Findings
from replay.report.page import render_report
from replay.report.summary import summary_lines

__all__ = ["Findings", "measure", "render_report", "summary_lines"]
