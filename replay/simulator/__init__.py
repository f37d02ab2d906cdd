"""Invented review traffic with known fakes and campaigns."""

from replay.simulator.options import SimulationOptions
from replay.simulator.stream import Simulation, simulate

__all__ = ["Simulation", "SimulationOptions", "simulate"]
