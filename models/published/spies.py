"""The methods that plant spies to find reliable negatives: Spy-EM and Spy-SVM."""

import numpy as np
from scipy.special import expit

from shillwatch.models.arrays import Array
from shillwatch.models.published.learners import linear_svm, naive_bayes
from shillwatch.models.published.network import Network
from shillwatch.models.published.task import Prediction, Task

_SPY_SHARE = 0.15
_STRAY_SPIES = 0.05  # the share of spies that may score as low as a reliable negative
_EM_ROUNDS = 3  # more of them fit the texts better and the classes worse
_MOST_SVM_ROUNDS = 10


def reliable_negatives(network: Network, task: Task) -> Array:
    """The unlabelled reviews that score below nearly all of the positives planted among them."""
    positives = np.random.default_rng(task.seed).permutation(np.flatnonzero(task.positive))
    spies = np.zeros(network.size, bool)
    spies[positives[: round(_SPY_SHARE * len(positives))]] = True
    if not spies.any():
        return task.unlabelled
    scores = naive_bayes(network.counts, task.positive & ~spies, task.unlabelled | spies)
    return task.unlabelled & (scores < np.quantile(scores[spies], _STRAY_SPIES))


def spy_em(network: Network, task: Task) -> Prediction:
    """Liu et al. (2002): EM with naive Bayes, from the positives and the reliable negatives."""
    margins = naive_bayes(network.counts, task.positive, reliable_negatives(network, task))
    for _ in range(_EM_ROUNDS):
        fake = np.where(task.positive, 1, expit(margins))
        margins = naive_bayes(network.counts, fake * task.training, (1 - fake) * task.training)
    return Prediction.from_margins(margins)


def spy_svm(network: Network, task: Task) -> Prediction:
    """Liu et al. (2003): an SVM, trained again for as long as it finds more negatives."""
    negative = reliable_negatives(network, task)
    for _ in range(_MOST_SVM_ROUNDS):
        margins = linear_svm(network.local, task.positive | negative, task.positive)(network.local)
        found = task.unlabelled & ~negative & (margins <= 0)
        if not found.any():
            break
        negative = negative | found
    return Prediction.from_margins(margins)
