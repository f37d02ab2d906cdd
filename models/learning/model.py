"""All that has been learned, as one versioned value in the store, with its recent versions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.errors import UserError
from shillwatch.models.graph.commonplace import Commonplace
from shillwatch.models.graph.evidence import Evidence, blanked
from shillwatch.models.learning.blind_spots import BlindSpots
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.events import LATEST_TIME
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.store import Changes, Conflict, Store
from shillwatch.models.text.model import TextModel

VERSIONS_KEPT = 6
_OLDEST_KEPT = 14 * 86_400
CATALOGUE = "models"


class SweepScorers(msgspec.Struct):
    """The classifiers of the collective sweep."""

    behaviour: Scorer  # reviews, before any text or neighbour has been classified
    links: dict[str, Scorer]  # users and each source link's values, by the link's column
    review: Scorer
    unaided: Scorer | None = None  # reads no neighbour's report; only with blind groups


class Reading(NamedTuple):
    evidence: Evidence
    # For each review, the chance that the filter watches these.
    kinds: Array
    groups: Array


class Model(msgspec.Struct):
    version: int = 0  # 0 is the day-one model, which has learned nothing
    time: float = 0.0  # the event time that it last learned at
    since: float = LATEST_TIME  # when the log began; on day one, no past is known
    report_delay: float = 0.0  # nearly all reports come within this time of their review
    learned_until: float = LATEST_TIME  # it knows the labels that had matured by then
    reviews: int = 0
    reports: int = 0
    text: TextModel | None = None
    arrival: Scorer = msgspec.field(default_factory=Scorer)
    arrival_unaided: Scorer | None = None  # as in SweepScorers
    sweep: SweepScorers | None = None
    blind_spots: BlindSpots = msgspec.field(default_factory=BlindSpots)
    commonplace: Commonplace = msgspec.field(default_factory=Commonplace)
    flood: tuple[float, float] | None = None  # from when to when reports taught nothing
    alert_threshold: float = 0.5

    def reading(self, schema: Schema, reviews: Rows, evidence: Evidence) -> "Reading":
        """What this model makes of evidence as it is on arrival."""
        kinds, discount = self.blind_spots.by_kind(schema, reviews)
        evidence = blanked(evidence, self.commonplace.blanks(reviews)) | discount
        return Reading(evidence, kinds, self.blind_spots.by_groups(evidence, len(reviews)))

    def is_finite(self) -> bool:
        numbers = msgspec.to_builtins(msgspec.structs.replace(self, text=None))
        return all(map(math.isfinite, _floats(numbers))) and (
            not self.text or self.text.is_finite()
        )


def _floats(value: object) -> Iterator[float]:
    if isinstance(value, float):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


class Catalogue(msgspec.Struct):
    current: int = 0
    versions: list[int] = []
    frozen: bool = False  # nothing new is learned or published
    times: list[float] = []  # of the versions

    @classmethod
    def decode(cls, stored: bytes | None) -> "Catalogue":
        return msgspec.json.decode(stored, type=cls) if stored else cls()

    def adding(self, version: int, time: float) -> "Catalogue":
        """With a new current version. Older ones are thinned to ever wider steps in time, since
        the service publishes every few seconds and a rollback must reach back days."""
        versions, times = [*self.versions, version], [*self.times, time]
        if len(versions) > VERSIONS_KEPT:
            ages = [max(time - then, 0) + 60 for then in times]
            gaps = {place: ages[place - 1] / ages[place + 1] for place in range(1, len(ages) - 2)}
            spare = 0 if ages[0] > _OLDEST_KEPT else min(reversed(gaps), key=gaps.__getitem__)
            del versions[spare], times[spare]
        return Catalogue(version, versions, False, times)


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
        """Make a model current and return it; or the one before, if frozen."""
        while True:
            (stored,) = self._store.values([CATALOGUE])
            catalogue = Catalogue.decode(stored)
            if catalogue.frozen:
                return self.current(catalogue)
            model = msgspec.structs.replace(model, version=max(catalogue.versions, default=0) + 1)
            published = catalogue.adding(model.version, model.time)
            dropped = set(catalogue.versions) - set(published.versions)
            values: dict[str, bytes | None] = dict.fromkeys(map(value_name, dropped))
            values[value_name(model.version)] = msgspec.msgpack.encode(model)
            if self._replace(stored, published, values):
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
            pinned = msgspec.structs.replace(
                catalogue, current=version or catalogue.current, frozen=frozen
            )
            if self._replace(stored, pinned, {}):
                return pinned

    def _replace(self, old: bytes | None, new: Catalogue, values: dict[str, bytes | None]) -> bool:
        values = values | {CATALOGUE: msgspec.json.encode(new)}
        try:
            self._store.commit(Changes(values=values, expected={CATALOGUE: old}))
        except Conflict:
            return False
        return True
