"""The service's log: a JSON object a line on standard error, with no review text or secret."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from logging.handlers import MemoryHandler

import msgspec

from shillwatch.models.errors import UserError

# Not the package's name, under which Faust would log for the classes that we derive from its own.
_logger = logging.getLogger("shillwatch-service")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
        }
        return msgspec.json.encode(line | getattr(record, "fields", {})).decode()


def start_logging() -> None:
    """Only our own lines are written: libraries quote the messages that they handle."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    _logger.handlers, _logger.propagate = [handler], False
    _logger.setLevel(logging.INFO)
    logging.getLogger().handlers = [logging.NullHandler()]
    logging.captureWarnings(True)


@contextmanager
def held_back() -> Iterator[None]:
    """Lines that are logged inside the block are written when it ends."""
    (handler,) = _logger.handlers
    waiting = MemoryHandler(capacity=1_000, flushLevel=logging.CRITICAL, target=handler)
    _logger.handlers = [waiting]
    try:
        yield
    finally:
        _logger.handlers = [handler]
        waiting.close()


def info(message: str, **fields: object) -> None:
    _logger.info(message, extra={"fields": fields})


def warning(message: str, **fields: object) -> None:
    _logger.warning(message, extra={"fields": fields})


def failure(error: BaseException) -> str:
    """Log an error, and name it. The words of an unforeseen one may quote a review, so only its
    type and its place are given."""
    if isinstance(error, UserError):
        _logger.error(str(error))
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    cause = f"Unexpected {type(error).__name__}"
    _logger.error(cause, extra={"fields": {"traceback": places}})
    return cause
