"""A signal is written once for a kind of field, and bound to each field of that kind."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import EVIDENCE_NAMES, REVIEW, Evidence, Fact
from shillwatch.models.schema.fields import USER, Field

Formula = Callable[..., Sequence[Array]]

# Which kinds of field have the evidence whose name starts so. The rest is the review's own.
_FIELD_KINDS = {
    "user_": ("author",),
    "source_": ("source",),
    "same_rating_": ("source",),
    "subnet_": ("source",),
    "target_": ("target",),
    "burst_": ("target",),
    "season_": ("target",),
    "boolean_": ("boolean",),
    "number_": ("number",),
    "time_": ("time",),
    "category_": ("category",),
    "attribute_": ("boolean", "number", "time", "category"),
    "rule_": ("rule",),
}
_FROM_REPORTS = (
    "_reported",
    "_reported_nearby",
    "_reliable_positive",
    "_reliable_negative",
    "_accounts_score",
    "_elsewhere_score",
)
_FROM_MODELS = ("text_score", "unwatched_discount")


class Norms(msgspec.Struct):
    """Site-wide figures that a formula may name beside the evidence, as on day one."""

    report_share: float = 0.02
    newcomer_share: float = 0.5
    quantiles: dict[str, list[float]] = {}  # of each number or time, by its column


def _kinds_with(name: str) -> tuple[str, ...]:
    return next((kinds for start, kinds in _FIELD_KINDS.items() if name.startswith(start)), ())


@dataclass(frozen=True)
class Definition:
    number: int  # how stored reasons and weights name it, so it is never reused
    formula: Formula  # its parameters name the evidence; it returns one or more features
    prior: tuple[float, ...]  # each feature's weight before any report has come
    sentence: str  # filled with the evidence that `shows` names; `{field}` is the field's noun
    shows: tuple[str, ...]
    show_if: Callable[..., Array] | None  # whether the sentence is true and useful for those values
    circumstantial: bool  # true of many honest reviews, so it raises no alert without another

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.formula).parameters)

    @cached_property
    def field_kinds(self) -> set[str]:
        """The kinds of field that it is bound to. Any signal may use the author's evidence."""
        return {kind for name in self.parameters for kind in _kinds_with(name)} - {"author"}


@dataclass(frozen=True, eq=False)
class Signal:
    definition: Definition
    field: Field  # the user, for a signal of the account or of the review itself
    position: int  # of that field in the schema

    @cached_property
    def key(self) -> str:
        """What its weights are stored under."""
        return f"{self.definition.number} {self.field.column}"

    @cached_property
    def code(self) -> str:
        """Its name in a verdict's reasons, such as `ip_reports` for `source_reports`."""
        name, field = self.definition.formula.__name__, self.field
        words = [
            field.name if word in (field.kind, "attribute") else word for word in name.split("_")
        ]
        code = "_".join(words)
        return code if field.is_built_in or field.then or code != name else f"{field.name}_{name}"

    @cached_property
    def sentence(self) -> str:
        noun = self.field.noun.replace("{", "{{").replace("}", "}}")  # a rule's may be any text
        return self.definition.sentence.replace("{field}", noun)

    @cached_property
    def feature_names(self) -> list[str]:
        return [f"{self.key} {number}" for number in range(len(self.definition.prior))]

    @cached_property
    def facts(self) -> dict[str, Fact]:
        """The evidence that each parameter of the formula names."""
        return {
            name: (self._scope_of(name), name)
            for name in self.definition.parameters
            if name not in Norms.__struct_fields__
        }

    @cached_property
    def reads_reports(self) -> bool:
        """Whether its evidence changes when neighbours' reports are hidden."""
        return any(name.endswith(_FROM_REPORTS) for name in self.facts)

    @cached_property
    def needs_reports(self) -> bool:
        """Whether its evidence rests on any reports, by way of a model too."""
        return self.reads_reports or any(name.endswith(_FROM_MODELS) for name in self.facts)

    def applies(self, evidence: Evidence, norms: Norms) -> bool:
        if "quantiles" in self.definition.parameters and self.field.column not in norms.quantiles:
            return False
        return all(fact in evidence for fact in self.facts.values())

    def features(self, evidence: Evidence, norms: Norms) -> tuple[Sequence[Array], Array]:
        """The features, and which reviews lack the evidence for them."""
        known = {name: evidence[fact] for name, fact in self.facts.items()}
        missing = np.isnan(sum(known.values()))
        site_wide = {
            name: norms.quantiles[self.field.column]
            if name == "quantiles"
            else getattr(norms, name)
            for name in self.definition.parameters
            if name not in known
        }
        return self.definition.formula(**known, **site_wide), missing

    def shown_values(self, evidence: Evidence) -> list[Array]:
        return [evidence[self.facts[name]] for name in self.definition.shows]

    def _scope_of(self, name: str) -> str:
        kinds = _kinds_with(name)
        return USER.column if "author" in kinds else self.field.column if kinds else REVIEW


DEFINITIONS: dict[int, Definition] = {}


def signal(
    number: int,
    sentence: str,
    *,
    prior: Sequence[float],
    shows: Sequence[str] = (),
    show_if: Callable[..., Array] | None = None,
    circumstantial: bool = False,
) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        if number in DEFINITIONS:
            raise ValueError(f"Signal number {number} is taken")
        definition = Definition(
            number, formula, tuple(prior), sentence, tuple(shows), show_if, circumstantial
        )
        named = set(definition.parameters) - set(Norms.__struct_fields__)
        if unknown := (named - EVIDENCE_NAMES) | (set(shows) - named):
            raise ValueError(f"Signal {formula.__name__} has no evidence {', '.join(unknown)}")
        DEFINITIONS[number] = definition
        return formula

    return register
