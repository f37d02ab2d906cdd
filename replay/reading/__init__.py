"""Dumps and event logs in, one frame of events out."""

from replay.reading.inputs import read_inputs
from replay.reading.options import ReadOptions
from replay.reading.result import ColumnUse, Reading, Rejection

__all__ = ["ColumnUse", "ReadOptions", "Reading", "Rejection", "read_inputs"]
