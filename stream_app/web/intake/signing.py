"""Posted events are checked against their sender's role, and decisions get a name and evidence."""

import polars as pl

from shillwatch.models.decisions.sight import shown_reviews
from shillwatch.models.schema.events import Event, Label, Trust
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.schema.messages import DecisionRecord
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Store
from shillwatch.stream_app.web.roles import Person, right_for


def sign(person: Person, events: list[Event], *, in_list: bool) -> None:
    """Only an admin may speak for others, as a site's own moderation tool does."""
    speaks_for_others = person.may("administer")
    for index, event in enumerate(events):
        person.need(right := right_for(event), index if in_list else None)
        if right != "post":
            event.actor = (speaks_for_others and event.actor) or person.name
        if isinstance(event, Label | Trust) and not speaks_for_others:
            event.decision_record = None


def lacking_evidence(events: list[Event]) -> list[Label]:
    labels = (event for event in events if isinstance(event, Label))
    return [each for each in labels if each.source == "analyst" and not each.decision_record]


def add_evidence(store: Store, labels: list[Label]) -> None:
    """Each review as it is stored now. One that is not stored yet has none."""
    keys = review_keys(pl.Series([str(label.review_id) for label in labels]))
    rows, content = store.rows("reviews", keys), store.content(keys)
    shown = shown_reviews(store.schema, rows, content)
    for label, evidence, state in zip(labels, shown, rows["state"], strict=True):
        if state == State.POSTED:
            label.decision_record = DecisionRecord(evidence=evidence)
