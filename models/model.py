"""All that has been learned, as one versioned value in the store, with its recent versions."""

import math
from collections.abc import Iterator

import msgspec

from models.errors import UserError
from models.scorer import Scorer
from models.store import Changes, Conflict, Store
from models.text_model import TextModel

VERSIONS_KEPT = 5
CATALOGUE = "models"


class SweepScorers(msgspec.Struct):
    """The classifiers of the collective sweep."""

    behaviour: Scorer  # reviews, before any text or neighbour has been classified
    user: Scorer
    ip: Scorer
    review: Scorer


class Model(msgspec.Struct):
    version: int = 0  # 0 is the day-one model, which has learned nothing
    time: float = 0.0  # the event time that it was fitted at
    reviews: int = 0
    reports: int = 0
    text: TextModel | None = None
    text_reports: int = 0  # the reports there were when `text` was fitted
    arrival: Scorer = msgspec.field(default_factory=Scorer)
    sweep: SweepScorers | None = None
    alert_threshold: float = 0.5

    def is_finite(self) -> bool:
        numbers = msgspec.to_builtins(msgspec.structs.replace(self, text=None))
        return all(map(math.isfinite, _floats(numbers))) and (
            not self.text or self.text.is_finite()
        )


def _floats(value: object) -> Iterator[float]:
    if isinstance(value, float):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


class Catalogue(msgspec.Struct):
    current: int = 0
    versions: list[int] = []
    frozen: bool = False  # nothing new is learned or published

    @classmethod
    def decode(cls, stored: bytes | None) -> "Catalogue":
        return msgspec.json.decode(stored, type=cls) if stored else cls()


def value_name(version: int) -> str:
    return f"model:{version}"


class Registry:
    """Publishes models and finds the current one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded = Model()

    def catalogue(self) -> Catalogue:
        return Catalogue.decode(self._store.values([CATALOGUE])[0])

    def current(self, catalogue: Catalogue | None = None) -> Model:
        version = (catalogue or self.catalogue()).current
        if version != self._loaded.version:
            self._loaded = self.load(version) or self._loaded
        return self._loaded

    def load(self, version: int) -> Model | None:
        if version == 0:
            return Model()
        (stored,) = self._store.values([value_name(version)])
        return msgspec.msgpack.decode(stored, type=Model) if stored else None

    def publish(self, model: Model) -> Model:
        """Make a model current and return it; or the one before, if frozen or not finite."""
        while True:
            (stored,) = self._store.values([CATALOGUE])
            catalogue = Catalogue.decode(stored)
            if catalogue.frozen or not model.is_finite():
                return self.current(catalogue)
            model = msgspec.structs.replace(model, version=max(catalogue.versions, default=0) + 1)
            versions = [*catalogue.versions, model.version]
            values: dict[str, bytes | None] = dict.fromkeys(
                map(value_name, versions[:-VERSIONS_KEPT])
            )
            values[value_name(model.version)] = msgspec.msgpack.encode(model)
            if self._replace(stored, Catalogue(model.version, versions[-VERSIONS_KEPT:]), values):
                self._loaded = model
                return model

    def pin(self, version: int | None = None, *, frozen: bool = True) -> Catalogue:
        """Freeze or resume learning, on the current version or on an earlier one."""
        while True:
            (stored,) = self._store.values([CATALOGUE])
            catalogue = Catalogue.decode(stored)
            if version is not None and version not in catalogue.versions:
                kept = ", ".join(map(str, catalogue.versions)) or "none"
                raise UserError(f"There is no model version {version}. Versions kept: {kept}.")
            pinned = Catalogue(version or catalogue.current, catalogue.versions, frozen)
            if self._replace(stored, pinned, {}):
                return pinned

    def _replace(self, old: bytes | None, new: Catalogue, values: dict[str, bytes | None]) -> bool:
        values = values | {CATALOGUE: msgspec.json.encode(new)}
        try:
            self._store.commit(Changes(values=values, expected={CATALOGUE: old}))
        except Conflict:
            return False
        return True
