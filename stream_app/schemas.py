"""JSON Schemas of the messages, generated from the classes that read and write them."""

import msgspec

from shillwatch.models.schema.events import event_type
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.messages import Alert, Verdict


def schema_text(site: Schema, name: str) -> str:
    messages = {"event": event_type(site), "verdict": Verdict, "alert": Alert}
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Shillwatch {name}",
    }
    schema = head | msgspec.json.schema(messages[name])
    return msgspec.json.format(msgspec.json.encode(schema)).decode() + "\n"
