"""Failures of a store or a server that a long-running process gets past."""

from shillwatch.models.errors import UserError


class Unavailable(UserError):
    """A server or a file cannot be used now. Unlike other failures, this one may pass with time."""


class StateReplaced(Unavailable):
    """The state was restored, emptied, set back or declared anew since this process saw it."""
