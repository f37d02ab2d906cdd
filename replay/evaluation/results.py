"""The grades of all trials, and the means and tests that are drawn from them."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtr

from shillwatch.replay.evaluation.protocol import FULL_SHARE


class PairedTest(NamedTuple):
    first: str
    second: str
    f1_difference: float  # the first's less the second's
    p: float  # two-sided


@dataclass(frozen=True)
class Results:
    """Each frame has method, share, number and the grades."""

    folds: pl.DataFrame  # `share` of the reviews was for training
    hidden: pl.DataFrame  # `share` of the fakes was reported

    @property
    def methods(self) -> list[str]:
        return self.folds["method"].unique(maintain_order=True).to_list()

    @property
    def train_shares(self) -> list[float]:
        return self.folds["share"].unique().sort().to_list()

    def by_fold(self, method: str, grade: str, share: float = FULL_SHARE) -> np.ndarray:
        return self.folds.filter(method=method, share=share)[grade].drop_nulls().to_numpy()

    def mean(self, method: str, grade: str, share: float = FULL_SHARE) -> float:
        return float(self.by_fold(method, grade, share).mean())

    def hidden_mean(self, method: str, grade: str, share: float) -> float:
        return float(self.hidden.filter(method=method, share=share)[grade].to_numpy().mean())

    def paired_test(self, first: str, second: str) -> PairedTest:
        """Student's t on the differences in F1 over the ten folds."""
        gaps = self.by_fold(first, "f1") - self.by_fold(second, "f1")
        gap, error = float(gaps.mean()), gaps.std(ddof=1) / np.sqrt(len(gaps))
        p = 2 * stdtr(len(gaps) - 1, -abs(gap) / error) if error else gap == 0
        return PairedTest(first, second, gap, float(p))

    def paired_tests(self) -> list[PairedTest]:
        return [
            self.paired_test(later, earlier) for earlier, later in combinations(self.methods, 2)
        ]
