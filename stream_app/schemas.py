"""JSON Schemas of the messages, generated from the classes that read and write them."""

from typing import Any

import msgspec

from shillwatch.models.schema.events import Event
from shillwatch.models.schema.messages import Alert, Verdict

_MESSAGES: dict[str, Any] = {"event": Event, "verdict": Verdict, "alert": Alert}


def schema_text(name: str) -> str:
    head = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Shillwatch {name}",
    }
    schema = head | msgspec.json.schema(_MESSAGES[name])
    return msgspec.json.format(msgspec.json.encode(schema)).decode() + "\n"
