"""The paper's graph of reviews, users and IPs, with the features of each. It holds no label."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.published.behaviour import behaviour
from shillwatch.models.text.model import tf_idf
from shillwatch.models.text.tokens import TERM_SLOTS, Terms

_BIN_EDGES = np.array([-1, -0.33, 0.33, 1])  # in standard deviations
# A text has unit length. At this scale other features weigh about as much.
_BESIDE_TEXT = 0.2


class Nodes(NamedTuple):
    """The users, or the IPs."""

    groups: Groups
    behaviour: Array  # a row for each group


class Network:
    def __init__(self, reviews: Rows, terms: Terms) -> None:
        self.size = len(reviews)
        self.text = _text_matrix(terms)
        self.nodes: list[Nodes] = []
        for kind, partner in (("user", "ip"), ("ip", "user")):
            if reviews[kind].any():
                groups = Groups(reviews[kind])
                features = behaviour(groups, reviews[partner], reviews, self.text)
                self.nodes.append(Nodes(groups, features))
        # For each review, the features of its user and its IP.
        self._behaviour = [nodes.behaviour[nodes.groups.member] for nodes in self.nodes]

    @cached_property
    def local(self) -> csr_array:
        """Each review's text, with the behaviour of its user and its IP appended."""
        return appended(self.text, self._behaviour)

    @cached_property
    def counts(self) -> csr_array:
        """The same for naive Bayes, which takes counts: terms, and behaviour in bins."""
        bins = np.eye(len(_BIN_EDGES) + 1)
        binned = [
            bins[np.digitize(features, _BIN_EDGES)].reshape(self.size, -1)
            for features in self._behaviour
        ]
        return appended(self.text.sign(), binned, scale=1)


def appended(matrix: csr_array, columns: list[Array], scale: float = _BESIDE_TEXT) -> csr_array:
    if not columns:
        return matrix
    return hstack([matrix, csr_array(scale * np.column_stack(columns))], format="csr")


def _text_matrix(terms: Terms) -> csr_array:
    """TF-IDF of words and word pairs, less the terms of one text, which tell nothing of another."""
    size = len(terms.ends)
    counts = np.bincount(terms.slots, minlength=TERM_SLOTS)
    rarity = np.log((size + 1) / (counts + 1)) + 1
    bounds = np.append(0, terms.ends).astype(np.int32)
    matrix = csr_array((tf_idf(terms, rarity), terms.slots, bounds), (size, TERM_SLOTS))
    return matrix[:, np.flatnonzero(counts > 1)]
