"""HCC: iterative classification of reviews along the paths through their users and their IPs."""

import numpy as np
from scipy.sparse import csr_array

from shillwatch.models.arrays import Array
from shillwatch.models.published.learners import logistic
from shillwatch.models.published.neighbours import sibling_labels
from shillwatch.models.published.network import Network, appended
from shillwatch.models.published.task import Prediction, Task

_MOST_ROUNDS = 10


def hcc(network: Network, task: Task) -> Prediction:
    """Kong et al. (2012): one classifier re-estimates the test reviews until they are stable."""

    def features(labels: Array) -> csr_array:
        paths = [sibling_labels(nodes.groups, labels) for nodes in network.nodes]
        return appended(network.text, paths)

    margins = logistic(network.text, task.training, task.positive)(network.text)
    labels = np.where(task.training, task.positive, margins > 0)
    classify = logistic(features(labels), task.training, task.positive)
    for _ in range(_MOST_ROUNDS):
        margins = classify(features(labels))
        before, labels = labels, np.where(task.training, task.positive, margins > 0)
        if (labels == before).all():
            break
    return Prediction.from_margins(margins)
