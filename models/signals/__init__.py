"""Every signal, by what it is about, with name, sentence, day-one weights and formula.

A formula's parameters name its evidence (see graph/). A signal is used
wherever that evidence exists, so one that needs hindsight counts in the sweep only.
In a sentence, `{0:review}` gives "1 review" or "2 reviews".
"""

from shillwatch.models.signals import account, address, product, review
from shillwatch.models.signals.definition import DEFAULT_NORMS, SIGNALS, Signal

__all__ = ["DEFAULT_NORMS", "SIGNALS", "Signal", "account", "address", "product", "review"]
