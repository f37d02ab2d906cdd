"""The methods that know no neighbour's label: LR and PU-LEA."""

import numpy as np

from shillwatch.models.published.learners import logistic
from shillwatch.models.published.network import Network
from shillwatch.models.published.task import Prediction, Task

_MOST_ROUNDS = 10


def lr(network: Network, task: Task) -> Prediction:
    """One classifier, to which unlabelled means negative."""
    classify = logistic(network.local, task.training, task.positive)
    return Prediction.from_margins(classify(network.local))


def pu_lea(network: Network, task: Task) -> Prediction:
    """Hernández Fusilier et al. (2013): drop from the unlabelled set whatever is predicted
    positive and train again, for as long as the set shrinks, and by less each round.
    """
    negative, dropped_before = task.unlabelled, network.size
    for _ in range(_MOST_ROUNDS):
        margins = logistic(network.local, task.positive | negative, task.positive)(network.local)
        dropped = int(np.sum(negative & (margins > 0)))
        if not 0 < dropped < dropped_before:
            break
        negative, dropped_before = negative & (margins <= 0), dropped
    return Prediction.from_margins(margins)
