"""Reports that leave out most of what behaviour finds suspect, by no trait that we can name.

Either the filter is blind to those fakes, or this site's fakes are unusual. Only audits can tell.
Until they do, the first is assumed, since then labels cannot do much harm.
"""

import numpy as np
from scipy.special import logsumexp

from shillwatch.models.arrays import Array
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports

_MOST_HEDGE = 0.9
_USUAL_LOG_ODDS = -1.5  # where scores are centred, so that no few outliers take all suspicion
# The share of day one's suspicion that the learned weights move elsewhere, from where hedging
# begins to where it is full. Random filters on the public and simulated data move 0.10 to 0.23.
_MOVED = 0.26, 0.34
_UNWATCHED = 0.85, 0.95  # the same for the share of it that lies in unwatched kinds
_FEWEST_AUDITED_FAKES = 15


def suspicion(logits: Array) -> Array:
    """Shares that add up to 1."""
    chances = sigmoid(logits - logits.mean() + _USUAL_LOG_ODDS)
    return chances / chances.sum(dtype=float)


def hedge_for(reports: Reports, day_one: Array, learned: Array, watched: Array) -> float:
    """From the log-odds that each set of weights gives to behaviour."""
    suspect = suspicion(day_one)
    moved = np.maximum(suspect - suspicion(learned), 0).sum()
    hedge = max(
        np.interp(moved, _MOVED, (0, _MOST_HEDGE)),
        np.interp(suspect @ (1 - watched), _UNWATCHED, (0, _MOST_HEDGE)),
    )
    fakes = reports.reported[reports.audited]
    if not hedge or fakes.sum() < _FEWEST_AUDITED_FAKES:
        return float(hedge)
    hedges = np.linspace(0, hedge, 5)[:, None]
    logits = (1 - hedges) * learned[reports.audited] + hedges * day_one[reports.audited]
    fits = logits[:, fakes].mean(axis=1) - logsumexp(logits, axis=1)
    return float(hedges[fits.argmax(), 0])
