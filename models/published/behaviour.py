"""Behavioural features of users and IPs, from what a dump allows. They use no label."""

import numpy as np
from scipy.sparse import csr_array

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.hashing import mix


def behaviour(nodes: Groups, partners: Array, reviews: Rows, text: csr_array) -> Array:
    """A row of standardised features for each node. `partners` are its IPs, or an IP's users."""
    stars, length = reviews["rating"] / 10, reviews["length"].astype(float)
    rated, written = stars > 0, length > 0
    distinct = _distinct(nodes, partners)
    columns = np.column_stack(
        [
            np.log(nodes.sizes),
            nodes.sizes == 1,
            np.log1p(distinct),
            distinct / nodes.sizes,
            _mean(nodes, stars, rated),
            _mean(nodes, np.abs(stars - 3), rated),
            _mean(nodes, stars > 4.5, rated),
            _mean(nodes, np.log1p(length), written),
            _text_similarity(nodes, text),
        ]
    )
    columns[nodes.keys == 0] = np.nan
    return _standardised(columns)


def _distinct(nodes: Groups, partners: Array) -> Array:
    pairs = Groups(mix(partners, nodes.member))
    return nodes.totals((partners != 0) / pairs.sizes[pairs.member]).round()


def _mean(nodes: Groups, values: Array, counted: Array) -> Array:
    counts = nodes.totals(counted)
    return nodes.totals(values * counted) / np.where(counts > 0, counts, np.nan)


def _text_similarity(nodes: Groups, text: csr_array) -> Array:
    """The mean cosine over all pairs of a node's texts, from the length of their sum."""
    rows = np.arange(len(nodes.member))
    sums = csr_array((np.ones(len(rows)), (nodes.member, rows))) @ text
    across = sums.power(2).sum(axis=1) - nodes.totals(text.power(2).sum(axis=1))
    pairs = nodes.sizes * (nodes.sizes - 1)
    return across / np.where(pairs > 0, pairs, np.nan)


def _standardised(columns: Array) -> Array:
    """Without the features that never vary. A missing value counts as average."""
    known = np.ma.masked_invalid(columns)
    spread = known.std(axis=0).filled(0)
    varied = known[:, spread > 1e-6]
    return ((varied - varied.mean(axis=0)) / spread[spread > 1e-6]).filled(0)
