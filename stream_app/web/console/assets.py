"""The stylesheet, the script and the icon. Their addresses change with their content."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from shillwatch.replay.report.layout import base_stylesheet
from shillwatch.stream_app.web.refusal import Refusal

_FOLDER = Path(__file__).with_name("static")
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}

router = APIRouter()


@cache
def _content(name: str) -> bytes:
    base = base_stylesheet() if name.endswith(".css") else ""
    return base.encode() + (_FOLDER / name).read_bytes()


@cache
def asset_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(_content(name)).hexdigest()[:10]}"


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in _TYPES:
        raise Refusal(404, "There is no such file")
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_content(name), headers=headers, media_type=_TYPES[name])
