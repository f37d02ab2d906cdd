"""A site's declarations, as written in its TOML file. docs/fields.md describes the file."""

import re
import tomllib
from typing import Any, get_args

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Action, Field, ValueType, rule_field, site_field

MOST_LINKS = 12
MOST_ATTRIBUTES = 32
MOST_RULES = 64
_LONGEST = {"when": 20_000, "reason": 300}
_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")
# The fields of a review event or a dump, the kinds of alert, and the columns of scores.csv.
_TAKEN = frozenset(
    """type time actor note review_id user_id ip product_id rating text undated label label_time
    review user product campaign arrival_score score flagged reasons idempotency_key
    decision_record
    """.split()  # noqa: SIM905
)
_SETTINGS = {
    "links": {"role": ("source", "target"), "ids": ("plain", "address")},
    "attributes": {"type": get_args(ValueType)},
    "rules": {"when": (), "then": get_args(Action), "reason": ()},
}


def parse_config(text: str) -> tuple[Field, ...]:
    """
    >>> [str(field) for field in parse_config('[links.seller]\\nrole = "target"')]
    ['seller (target)']
    >>> parse_config('[attributes.verified]\\ntype = "bool"')
    Traceback (most recent call last):
    shillwatch.models.errors.UserError: [attributes.verified] needs type = "boolean", "number", ...
    """
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"it is not valid TOML: {error}") from None
    if unknown := document.keys() - _SETTINGS.keys():
        raise UserError(
            f"{min(unknown)!r} is unknown. Declare [links.NAME], [attributes.NAME] or [rules.NAME]"
        )
    links = _tables(document, "links", MOST_LINKS)
    attributes = _tables(document, "attributes", MOST_ATTRIBUTES)
    if both := links.keys() & attributes.keys():
        raise UserError(f"{min(both)} is declared both as a link and as an attribute")
    rules = _tables(document, "rules", MOST_RULES)
    if both := rules.keys() & (links.keys() | attributes.keys()):
        raise UserError(f"{min(both)} is declared both as a field and as a rule")
    return (
        *(_link(name, table) for name, table in links.items()),
        *(
            site_field(name, _choice("attributes", name, table, "type"))
            for name, table in attributes.items()
        ),
        *(_rule(name, table) for name, table in rules.items()),
    )


def _tables(document: dict[str, Any], section: str, most: int) -> dict[str, dict[str, Any]]:
    tables = document.get(section, {})
    if not isinstance(tables, dict):
        raise UserError(f"`{section}` must be written as tables, such as [{section}.NAME]")
    if len(tables) > most:
        raise UserError(f"it declares {len(tables):,} {section}, and the limit is {most}")
    for name, table in tables.items():
        if not _NAME.fullmatch(name):
            raise UserError(
                f"{name[:80]!r} is no name for a field. Use up to 64 letters, digits and `_`, "
                "with any `.`, `-` or space between them"
            )
        if name in _TAKEN:
            raise UserError(f"[{section}.{name}]: `{name}` is a name that Shillwatch uses itself")
        if not isinstance(table, dict):
            raise UserError(f"`{section}.{name}` must be written as a table: [{section}.{name}]")
        if unknown := table.keys() - _SETTINGS[section].keys():
            known = " and ".join(_SETTINGS[section])
            raise UserError(f"[{section}.{name}] has no setting {min(unknown)!r}, only {known}")
    return tables


def _link(name: str, table: dict[str, Any]) -> Field:
    role = _choice("links", name, table, "role")
    addresses = _choice("links", name, {"ids": "plain"} | table, "ids") == "address"
    if addresses and role != "source":
        raise UserError(f'[links.{name}] has ids = "address", so it needs role = "source"')
    return site_field(name, role, addresses=addresses)


def _rule(name: str, table: dict[str, Any]) -> Field:
    texts = {"reason": f"It meets the rule {name}"} | table
    for setting, longest in _LONGEST.items():
        if not isinstance(text := texts.get(setting), str) or not 0 < len(text.strip()) <= longest:
            raise UserError(
                f"[rules.{name}] needs {setting} = a text of 1 to {longest:,} characters"
            )
    then = _choice("rules", name, table, "then")
    return rule_field(name, texts["when"].strip(), then, " ".join(texts["reason"].split()))


def _choice(section: str, name: str, table: dict[str, Any], setting: str) -> Any:
    choices = _SETTINGS[section][setting]
    if table.get(setting) not in choices:
        *others, last = (f'"{choice}"' for choice in choices)
        raise UserError(f"[{section}.{name}] needs {setting} = {', '.join(others)} or {last}")
    return table[setting]
