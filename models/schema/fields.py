"""The fields of a review that the detector uses beside its rating and text, declared as data.

Row layouts, counters, signals, campaigns, the API and the console all follow from a Schema.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

import msgspec
from xxhash import xxh3_64_intdigest

from shillwatch.models.errors import UserError

# A link's role: who wrote the review, where it came from, or what it is about.
Role = Literal["author", "source", "target"]
ValueType = Literal["boolean", "number", "category", "time"]
FieldKind = Role | ValueType | Literal["rule"]
Action = Literal["alert", "signal", "ignore"]

MOST_EVER_DECLARED = 250  # stored rows name a field by one byte


class Field(msgspec.Struct, frozen=True):
    """A link, whose value makes reviews neighbours; an attribute of the review itself; or a rule,
    whose value is whether the review met a condition on arrival."""

    name: str  # a link's `kind` in alerts and trust events
    kind: FieldKind
    key: str  # in an event, a dump's header and scores.csv
    column: str  # in stored rows and in evidence
    noun: str  # in sentences. Of a rule, its whole reason
    seed: int  # of the hash that turns its ids into keys
    addresses: bool = False  # its ids are IP addresses, which have spellings and subnets
    actionable: bool = False  # it can be alerted on and trusted
    retired: bool = False  # no longer declared: its values stay stored, but are not used
    when: str = ""  # a rule's condition, in SQL
    then: Action | None = None

    @property
    def is_link(self) -> bool:
        return self.kind in ("author", "source", "target")

    @property
    def has_ids(self) -> bool:
        """Whether its values are text, which rows hold as keys and the content as written."""
        return self.is_link or self.kind == "category"

    @property
    def is_built_in(self) -> bool:
        return self.column == self.name

    @property
    def frame_column(self) -> str:
        """In frames of events and of content, where a site's name must not meet one of ours."""
        return self.key if self.is_built_in else self.column

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}{' of addresses' * self.addresses})"


USER = Field(
    "user", "author", key="user_id", column="user", noun="account", seed=2, actionable=True
)
IP = Field(
    "ip", "source", key="ip", column="ip", noun="IP", seed=3, addresses=True, actionable=True
)
PRODUCT = Field("product", "target", key="product_id", column="product", noun="product", seed=5)
BUILT_IN = (USER, IP, PRODUCT)


def noun_of(link_name: str) -> str:
    """
    >>> noun_of("device_id"), noun_of("email_domain"), noun_of("ip")
    ('device', 'email domain', 'IP')
    """
    built_in = (link.noun for link in BUILT_IN if link.name == link_name)
    return next(built_in, re.sub(r"(?<=.)([_ .-](id|ID)|Id)$", "", link_name).replace("_", " "))


def site_field(name: str, kind: FieldKind, *, addresses: bool = False) -> Field:
    """A site's own field. The same name with another role or type is another field.

    >>> site_field("device_id", "source").column
    'source:device_id'
    """
    column = f"{kind}{'-address' * addresses}:{name}"
    is_link = kind in ("source", "target")
    return Field(
        name,
        kind,
        key=name,
        column=column,
        noun=noun_of(name) if is_link else name,
        seed=xxh3_64_intdigest(column.encode()) >> 2,
        addresses=addresses,
        actionable=is_link,
    )


def rule_field(name: str, when: str, then: Action, reason: str) -> Field:
    """With another condition or action it is another rule, whose hits and weight start afresh."""
    column = f"rule:{xxh3_64_intdigest(f'{then} {when}'.encode()):x}:{name}"
    return Field(name, "rule", key=name, column=column, noun=reason, seed=0, when=when, then=then)


class Schema(msgspec.Struct, frozen=True, dict=True, cache_hash=True):
    """The built-in links, and every field that a site has ever declared, in order of declaration.

    The list only grows, so a row that was written under an earlier schema is the start of a
    current row, and a field that is declared again finds its values.

    >>> device, card = site_field("device", "source"), site_field("card", "source")
    >>> schema = Schema().declaring([device]).declaring([card])
    >>> [field.name for field in schema.links], [field.retired for field in schema.site_fields]
    (['user', 'ip', 'product', 'card'], [True, False])
    """

    site_fields: tuple[Field, ...] = ()

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """All that are stored, retired ones too. Rows name a field by its position here."""
        return (*BUILT_IN, *self.site_fields)

    @cached_property
    def active(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not field.retired)

    @cached_property
    def declared(self) -> tuple[Field, ...]:
        """The site's own active fields and rules."""
        return self.active[len(BUILT_IN) :]

    @cached_property
    def given(self) -> tuple[Field, ...]:
        """Those of the declared fields that an event gives."""
        return tuple(field for field in self.declared if not field.then)

    @cached_property
    def rules(self) -> tuple[Field, ...]:
        return tuple(field for field in self.declared if field.then)

    @cached_property
    def links(self) -> tuple[Field, ...]:
        return tuple(field for field in self.active if field.is_link)

    @cached_property
    def actionable(self) -> tuple[Field, ...]:
        return tuple(link for link in self.links if link.actionable)

    @cached_property
    def alertable(self) -> tuple[Field, ...]:
        """A product's alert only tells of a surge."""
        return tuple(link for link in self.links if link.actionable or link == PRODUCT)

    def link(self, name: str) -> Field | None:
        return next((link for link in self.links if link.name == name), None)

    def position(self, field: Field) -> int:
        return self.fields.index(field)

    def declaring(self, wanted: Iterable[Field]) -> Self:
        """The schema in which exactly these of the site's fields are active."""
        by_column = {field.column: field for field in wanted}
        known = [
            by_column.pop(field.column, msgspec.structs.replace(field, retired=True))
            for field in self.site_fields
        ]
        if len(known) + len(by_column) > MOST_EVER_DECLARED:
            raise UserError(
                f"A state has room for {MOST_EVER_DECLARED} declared fields, removed ones included"
            )
        return type(self)((*known, *by_column.values()))

    def disagreement(self, wanted: Iterable[Field]) -> str | None:
        """How this stored schema differs from a process's own declarations, if it does.

        >>> Schema().disagreement([site_field("card", "source")])
        'the state does not declare card (source)'
        """
        wanted = list(wanted)
        differences = {
            "declares": [field for field in self.declared if field not in wanted],
            "does not declare": [field for field in wanted if field not in self.declared],
        }
        parts = [f"{verb} {listed(found)}" for verb, found in differences.items() if found]
        return f"the state {' and '.join(parts)}" if parts else None


def listed(fields: Iterable[Field]) -> str:
    return ", ".join(map(str, fields))
