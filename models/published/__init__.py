"""The seven methods that Li, Chen, Liu, Wei and Shao compare (ICDM 2014)."""

from collections.abc import Callable

from shillwatch.models.published.hcc import hcc
from shillwatch.models.published.local import lr, pu_lea
from shillwatch.models.published.mhcc import cpu, mhcc
from shillwatch.models.published.network import Network
from shillwatch.models.published.spies import spy_em, spy_svm
from shillwatch.models.published.task import Prediction, Task

Method = Callable[[Network, Task], Prediction]

LOCAL: dict[str, Method] = {"lr": lr, "pu-lea": pu_lea, "spy-em": spy_em, "spy-svm": spy_svm}
RELATIONAL: dict[str, Method] = {"hcc": hcc, "mhcc": mhcc, "cpu": cpu}
PUBLISHED = LOCAL | RELATIONAL

__all__ = ["LOCAL", "PUBLISHED", "RELATIONAL", "Network", "Prediction", "Task"]
