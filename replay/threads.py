"""In someone else's process, the limit on threads that the command sets for its own."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # which takes milliseconds to find the libraries


def narrow_matrices() -> AbstractContextManager[object]:
    """More threads would only spin on them, and would sum in another order than a replay does."""
    return _controller().limit(limits=1, user_api="blas")
