"""Invented review traffic with known fakes and campaigns."""

from shillwatch.replay.simulator.options import SimulationOptions
from shillwatch.replay.simulator.stream import Simulation, simulate

__all__ = ["Simulation", "SimulationOptions", "simulate"]
