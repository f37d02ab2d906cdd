"""The methods that can be compared, by name."""

from collections.abc import Callable, Sequence
from functools import partial

from shillwatch.models.errors import UserError
from shillwatch.models.published import PUBLISHED, Prediction, Task
from shillwatch.replay.evaluation.corpus import Corpus
from shillwatch.replay.evaluation.own_sweep import OwnSweep
from shillwatch.replay.reading.result import printable, quoted

OWN = "shillwatch"
METHODS = (*PUBLISHED, OWN)

Method = Callable[[Task], Prediction]


def chosen_methods(names: str | None) -> list[str]:
    """
    >>> chosen_methods("cpu, LR"), len(chosen_methods(None))
    (['lr', 'cpu'], 8)
    """
    if names is None:
        return list(METHODS)
    wanted = names.replace(",", " ").lower().split()
    unknown = [name for name in wanted if name not in METHODS]
    if unknown or not wanted:
        fault = f"{printable(quoted(unknown[0]))} is unknown" if unknown else "none is named"
        raise UserError(f"--methods: {fault}. Choose from {','.join(METHODS)}")
    return [name for name in METHODS if name in wanted]


def prepare(corpus: Corpus, names: Sequence[str]) -> dict[str, Method]:
    return {
        name: OwnSweep(corpus) if name == OWN else partial(PUBLISHED[name], corpus.network)
        for name in names
    }
