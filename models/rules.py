"""A site's rules: SQL conditions over a review's fields and its evidence on arrival."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array
from shillwatch.models.errors import UserError
from shillwatch.models.graph.evidence import Evidence, arrival_fact_names
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.frames import event_columns
from shillwatch.models.state.rows import Hit

_OWN_FIELDS = ("review_id", "user_id", "ip", "product_id", "rating", "text", "time", "undated")


@cache
def _condition(rule: Field) -> pl.Expr:
    # In brackets, since a stray last word would otherwise pass for an alias.
    return pl.sql_expr(f"({rule.when}\n)")


@cache
def _field_columns(schema: Schema) -> dict[str, str]:
    """The frame's column for each name that a rule may use."""
    return {name: name for name in _OWN_FIELDS} | {f.key: f.frame_column for f in schema.given}


@cache
def _names_in(rules: tuple[Field, ...]) -> frozenset[str]:
    return frozenset(name for rule in rules for name in _condition(rule).meta.root_names())


def _inputs(
    schema: Schema, rules: tuple[Field, ...], events: pl.DataFrame, evidence: Evidence
) -> pl.DataFrame:
    """The columns that the rules name. Evidence that no review of the batch has is null."""
    used, lacking = _names_in(rules), np.full(len(events), np.nan)
    facts = {
        name: pl.Series(evidence.get(fact, lacking), dtype=pl.Float64, nan_to_null=True)
        for fact, name in arrival_fact_names(schema).items()
        if name in used
    }
    fields = {name: events[column] for name, column in _field_columns(schema).items()}
    return pl.DataFrame(facts | fields)


def rule_hits(
    schema: Schema, rules: Sequence[Field], events: pl.DataFrame, evidence: Evidence
) -> dict[str, Array]:
    """A Hit for each event, by the rule's column. As in SQL, null is no hit."""
    inputs = _inputs(schema, tuple(rules), events, evidence)
    return {
        rule.column: np.where(_holds(rule, inputs), Hit.YES, Hit.NO).astype(np.uint8)
        for rule in rules
    }


def _holds(rule: Field, inputs: pl.DataFrame) -> Array:
    """A review on which the condition fails, as a cast may, misses the rule and stops no other."""
    try:
        return inputs.select(_condition(rule)).to_series().fill_null(False).to_numpy()
    except pl.exceptions.PolarsError:
        if (half := len(inputs) // 2) == 0:
            return np.zeros(len(inputs), bool)
        return np.append(_holds(rule, inputs[:half]), _holds(rule, inputs[half:]))


def check_rule(schema: Schema, rule: Field) -> None:
    """Raise the cause if a rule cannot work."""
    try:
        cause = _fault(schema, rule)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"is no usable SQL condition: {str(error).partition(chr(10))[0][:300]}"
    if cause:
        raise UserError(f"[rules.{rule.name}]: `when` {cause}")


def _fault(schema: Schema, rule: Field) -> str | None:
    names, fields = _names_in((rule,)), _field_columns(schema).keys()
    facts = set(arrival_fact_names(schema).values()) - fields
    if not names:
        return "names no field"
    if any(name.startswith("_POLARS") for name in names):
        return "holds a subquery"
    if unknown := names - fields - facts:
        close = get_close_matches(min(unknown), [*fields, *facts], 1)
        hint = f"Did you mean {close[0]}?" if close else "Text goes in single quotes"
        return f"names {min(unknown)!r}, which is neither a field nor evidence. {hint}"
    if rule.then == "ignore" and names & facts:
        return f"names {min(names & facts)}, but what is evidence cannot depend on evidence"
    inputs = _inputs(schema, (rule,), event_columns(schema).to_frame().clear(2), {})
    if inputs.select(_condition(rule)).dtypes != [pl.Boolean]:
        return "is not true or false. Compare it with something"
    if not _condition(rule).meta.is_row_separable(schema=inputs.schema):
        return "looks at other reviews, as an aggregate or a window does"
    return None
