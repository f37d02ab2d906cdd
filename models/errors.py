"""The one error that is the user's to fix."""


class UserError(Exception):
    """Bad input, a bad setting or an unreachable server. The message names cause and cure."""
