"""`shillwatch.Detector`: the detector as a River classifier. docs/python.md describes it."""

from collections.abc import Hashable
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from river.base import Classifier
from river.base.typing import ClfTarget

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import Label, decode_event, encode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.config_file import read_config
from shillwatch.replay.reading.timeline import MADE_UP_START, MADE_UP_STEP
from shillwatch.replay.runner import Replay
from shillwatch.replay.threads import narrow_matrices

# A pass through the detector costs much the same for one event as for this many. So learned events
# wait until there are more, and a prediction passes them along with its own review.
_MOST_WAITING = 24


class Detector(Classifier):
    """Tells the chance that a review is fake, from the reviews and reports that it has learned.

    Parameters
    ----------
    config
        The TOML file that declares the site's own fields.
    sweep
        Whether to classify all reviews in hindsight each time that their number has doubled.
    """

    def __init__(self, config: str | PathLike[str] | None = None, sweep: bool = True) -> None:
        self.config, self.sweep = config, sweep
        schema = Schema(read_config(Path(config)) if config else ())
        self._replay = Replay(MemoryStore(schema), sweeping=sweep)
        self._waiting: list[bytes] = []
        self._learned = 0
        self._time: float | None = None  # of the review that was learned last

    def learn_one(self, x: dict[Hashable, Any], y: ClfTarget) -> None:
        """Add a review to the graph. `y` is True if it was reported, and False says nothing.

        The same review may come again, as when its report does.
        """
        if y not in (True, False):
            raise UserError(f"y must be True or False, not {y!r}")
        message, review_id, time = self._review(x)
        self._waiting.append(message)
        if y:
            reported = max(time, self._time or time)
            self._waiting.append(
                encode_event(Label(review_id=review_id, label="fake", time=reported))
            )
        self._learned, self._time = self._learned + 1, time
        if len(self._waiting) >= _MOST_WAITING:
            with narrow_matrices():
                self._replay.feed(self._frame(self._waiting))
            self._waiting.clear()
            self._replay.store.outbox.clear()

    def predict_proba_one(self, x: dict[Hashable, Any], **_: Any) -> dict[ClfTarget, float]:
        """The score that the review would get on arrival. Nothing is changed."""
        events = self._frame([*self._waiting, self._review(x)[0]])
        fake = float(self._replay.detector.preview(events)["verdict"]["model_score"][-1])
        return {False: 1 - fake, True: fake}

    def _review(self, x: dict[Hashable, Any]) -> tuple[bytes, str | int, float]:
        """The validated event, its id and its time. Those two are made up if they are missing."""
        schema = self._replay.store.schema
        given = msgspec.json.decode(_encoder.encode(x | {"type": "review"}))
        if given.get("review_id") is None:
            given["review_id"] = f"unnamed review {self._learned}"
        if given.get("time") is None:
            given["time"] = self._time + MADE_UP_STEP if self._time else MADE_UP_START
            given["undated"] = True
        review: Any = decode_event(schema, message := encode_event(given))
        return message, review.review_id, review.time

    def _frame(self, messages: list[bytes]) -> pl.DataFrame:
        schema = self._replay.store.schema
        return event_frame(schema, [decode_event(schema, message) for message in messages], None)


def _plain(value: Any) -> Any:
    """The scalars of NumPy and pandas."""
    if str(value) in ("NaT", "<NA>"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    return value.item() if hasattr(value, "item") and value.dtype.kind != "M" else str(value)


_encoder = msgspec.json.Encoder(enc_hook=_plain)
