"""MHCC and CPU, of Li, Chen, Liu, Wei and Shao (ICDM 2014): reviews, users and IPs together.

Most users have one review, so a user's label only echoes that review's own. Hence two departures
from the paper. A review sees its user and its IP as they are classified without its own label,
and the review classifier also gets their behavioural features.
"""

import numpy as np
from scipy.special import expit

from shillwatch.models.arrays import Array
from shillwatch.models.published.learners import logistic
from shillwatch.models.published.neighbours import label_features, sibling_labels
from shillwatch.models.published.network import Network, Nodes, appended
from shillwatch.models.published.task import Prediction, Task
from shillwatch.models.sweep.relabelling import reliable_labels

_MOST_ROUNDS = 5


def mhcc(network: Network, task: Task) -> Prediction:
    return _classify_collectively(network, task, relabelling=False)


def cpu(network: Network, task: Task) -> Prediction:
    """MHCC in which reliable estimates become training labels."""
    return _classify_collectively(network, task, relabelling=True)


def relabelled(positive: Array, reliable: Array) -> Array:
    """Training labels after CPU's fourth step: no positive is ever taken back."""
    return positive | (reliable > 0)


class NodeClassifier:
    """Classifies the users, or the IPs. Each is taught the majority label of its first reviews."""

    def __init__(self, nodes: Nodes, review_labels: Array) -> None:
        self._groups, self._behaviour = nodes
        self._exist = self._groups.keys != 0
        self._positive = 2 * self._groups.totals(review_labels) > self._groups.sizes

    def learn(self, review_labels: Array) -> None:
        groups = self._groups
        neighbours = label_features(groups.totals(review_labels), groups.sizes)
        features = np.hstack([self._behaviour, neighbours])
        self._classify = logistic(features, self._exist, self._positive)
        self._margins = self._classify(features)

    def seen_by_reviews(self, review_labels: Array) -> Array:
        """For each review: its node's other reviews, and the label that those give the node."""
        siblings = sibling_labels(self._groups, review_labels)
        margins = self._classify(np.hstack([self._behaviour[self._groups.member], siblings]))
        return np.column_stack([siblings, np.sign(margins) * self._groups.present])

    def relabel(self) -> None:
        reliable = reliable_labels(expit(self._margins[self._exist]))
        self._positive[self._exist] = relabelled(self._positive[self._exist], reliable)


def _classify_collectively(network: Network, task: Task, relabelling: bool) -> Prediction:
    training, positive = task.training, task.positive
    margins = logistic(network.local, training, positive)(network.local)
    labels = np.where(training, positive, margins > 0)
    classifiers = [NodeClassifier(nodes, labels) for nodes in network.nodes]
    for _ in range(_MOST_ROUNDS):
        for classifier in classifiers:
            classifier.learn(labels)
        features = appended(network.local, [each.seen_by_reviews(labels) for each in classifiers])
        margins = logistic(features, training, positive)(features)
        before = np.stack([labels, training])
        if relabelling:
            reliable = reliable_labels(expit(margins))
            training, positive = training | (reliable != 0), relabelled(positive, reliable)
            for classifier in classifiers:
                classifier.relabel()
        labels = np.where(training, positive, margins > 0)
        if np.array_equal([labels, training], before):
            break
    return Prediction.from_margins(margins)
