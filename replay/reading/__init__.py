"""Dumps and event logs in, one frame of events out."""

from shillwatch.replay.reading.inputs import read_inputs
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import ColumnUse, Reading, Rejection

__all__ = ["ColumnUse", "ReadOptions", "Reading", "Rejection", "read_inputs"]
