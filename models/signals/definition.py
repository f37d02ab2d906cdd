"""What a signal is."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.state.rows import Array

Formula = Callable[..., Sequence[Array]]
# Site-wide figures that a formula may name beside the evidence, and their values on day one.
DEFAULT_NORMS = {"report_share": 0.02, "newcomer_share": 0.5}


@dataclass(frozen=True)
class Signal:
    number: int  # how stored reasons name it, so never reused
    formula: Formula  # its parameters name the evidence; it returns one or more features
    needs: tuple[str, ...]
    prior: tuple[float, ...]  # each feature's weight before any report has come
    sentence: str  # filled with the evidence that `shows` names
    shows: tuple[str, ...]
    telling: Callable[..., Array] | None  # whether those values are worth a moderator's time

    @property
    def name(self) -> str:
        return self.formula.__name__

    @cached_property
    def evidence(self) -> frozenset[str]:
        return frozenset(self.needs) - DEFAULT_NORMS.keys()

    def applies(self, evidence: Evidence) -> bool:
        return self.evidence <= evidence.keys()

    def features(
        self, evidence: Evidence, norms: Mapping[str, float]
    ) -> tuple[Sequence[Array], Array]:
        """The features, and which reviews lack the evidence for them."""
        arguments = [norms[name] if name in norms else evidence[name] for name in self.needs]
        return self.formula(*arguments), np.isnan(sum(arguments))


SIGNALS: dict[int, Signal] = {}


def signal(
    number: int,
    sentence: str,
    *shows: str,
    prior: Sequence[float],
    telling: Callable[..., Array] | None = None,
) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        if number in SIGNALS:
            raise ValueError(f"Signal number {number} is taken")
        needs = tuple(inspect.signature(formula).parameters)
        SIGNALS[number] = Signal(number, formula, needs, tuple(prior), sentence, shows, telling)
        return formula

    return register
