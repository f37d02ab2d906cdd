"""A moderator's actions: each form becomes one act, and the next page says what came of it."""

import asyncio
from contextlib import suppress
from datetime import date
from hashlib import blake2b
from typing import Annotated, Any, NamedTuple, cast

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, Response
from fastapi import Form as AsForm
from pydantic import BaseModel, BeforeValidator, Field
from starlette.concurrency import run_in_threadpool

from shillwatch.models.decisions.acts import (
    Act,
    Choice,
    Deciding,
    Stale,
    Trusting,
    UndoingDecision,
    UndoingTrust,
)
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.events import LATEST_TIME, MAX_NOTE_LENGTH
from shillwatch.models.sentences import counted
from shillwatch.replay.report.formats import shortened
from shillwatch.stream_app.errors import Unavailable
from shillwatch.stream_app.web.console.rendering import kind_name, redirect
from shillwatch.stream_app.web.console.seen import MOST_REVIEWS, read_seen
from shillwatch.stream_app.web.console.sessions import Outcome, Session
from shillwatch.stream_app.web.console.sign_in import moderator
from shillwatch.stream_app.web.parameters import start_of
from shillwatch.stream_app.web.queries.cases import case_by_key
from shillwatch.stream_app.web.queries.deeds import find_deed
from shillwatch.stream_app.web.refusal import Refusal

Moderator = Annotated[Session, Depends(moderator)]
_MOST_UNDONE = 10 * MOST_REVIEWS
_KAFKA_SECONDS = 2

router = APIRouter()


class _Form(BaseModel):
    note: Annotated[str, BeforeValidator(str.strip), Field(max_length=MAX_NOTE_LENGTH)] = ""
    back: str = "/"


class Decision(_Form):
    decision: Annotated[str, Field(pattern="^(fake|genuine|none) ")]  # and then what was seen


class Undo(_Form):
    act: str


class Trust(_Form):
    kind: str
    key: Annotated[int, Field(ge=0, lt=2**64)]  # a form would rewrite the line breaks of an id
    last_trusted: float
    until: date | None = None  # none withdraws the trust


class _Action(NamedTuple):
    act: Act
    message: str


@router.post("/decide")
async def decide(session: Moderator, form: Annotated[Decision, AsForm()]) -> Response:
    return await _perform(session, form, await run_in_threadpool(_decision, session, form))


@router.post("/undo")
async def undo(session: Moderator, form: Annotated[Undo, AsForm()]) -> Response:
    return await _perform(session, form, await run_in_threadpool(_undoing, session, form))


@router.post("/trust")
async def trust(session: Moderator, form: Annotated[Trust, AsForm()]) -> Response:
    return await _perform(session, form, await run_in_threadpool(_trusting, session, form))


async def _perform(session: Session, form: _Form, action: _Action | str) -> Response:
    """In the place of an action there may be the reason why there is none."""
    outcome = (
        _refused(form, action) if isinstance(action, str) else await _try(session, form, action)
    )
    await run_in_threadpool(session.tell, outcome)
    return redirect(form.back)


async def _try(session: Session, form: _Form, action: _Action) -> Outcome:
    live = session.site.writable()
    try:
        is_new = await live.intake.perform(action.act)
    except Stale as stale:
        return _refused(form, _why_stale(stale, len(action.act.keys)))
    # It is in the store and its outbox. Kafka, if it is up, has it before the answer too.
    with suppress(TimeoutError, Unavailable):
        await asyncio.wait_for(asyncio.to_thread(live.publish), _KAFKA_SECONDS)
    message = action.message if is_new else f"That was saved already. {action.message}"
    undo = None if isinstance(form, Undo) else action.act.id
    return Outcome(message, saved=True, undo=undo, back=form.back)


def _refused(form: _Form, reason: str) -> Outcome:
    return Outcome(f"Nothing was changed: {reason}.", saved=False, note=form.note)


def _why_stale(stale: Stale, covered: int) -> str:
    which = "it" if covered == 1 else f"{stale.count:,} of the {covered:,} reviews"
    who = shortened(stale.by or "someone", 40)
    return {
        "removed": f"{which} {'has' if stale.count == 1 else 'have'} been erased, or expired",
        "edited": f"{which} {'was' if stale.count == 1 else 'were'} edited since you looked",
        "decided": f"{who} has decided on {which} meanwhile",
        "undone": f"{who} has undone that already",
        "replaced": f"{who} has decided since, and that stands",
    }[stale.cause]


def _signature(session: Session, form: _Form) -> dict[str, Any]:
    """The same form, sent again, is the same act."""
    sent = msgspec.json.encode([session.name, form.model_dump(exclude={"back"})])
    return {
        "id": blake2b(sent, digest_size=8).hexdigest(),
        "actor": session.name,
        "note": form.note or None,
        "time": session.site.writable().intake.stamps.next(),
    }


def _decision(session: Session, form: Decision) -> _Action | str:
    label, _, signed = form.decision.partition(" ")
    if not (seen := read_seen(session, signed)):
        return "that page was from an earlier session. Look again, and decide again"
    keys = seen.sight["key"].copy()
    act = Deciding(
        **_signature(session, form),
        keys=keys,
        label=cast(Choice, label),
        case=seen.case,
        sight=seen.sight,
        audit=seen.audit,
    )
    if label == "none":
        return _Action(act, "The decision is withdrawn.")
    what = counted(len(keys), "review")
    if seen.case.startswith("review-"):
        what = (
            f"Review {shortened(session.site.reader.store.content(keys)['review_id'][0] or '', 40)}"
        )
    return _Action(act, f"{what} marked {label}.")


def _undoing(session: Session, form: Undo) -> _Action | str:
    with session.site.reader.view() as view:
        if not (deed := find_deed(view, form.act)) or not deed.case or deed.entry.undoes:
            return "that decision is no longer in the store"
        kind, value = deed.case.kind, deed.case.id
    if deed.entry.actor != session.name:
        session.person.need("administer")
    if len(deed.keys) > _MOST_UNDONE:
        return f"one undo covers up to {_MOST_UNDONE:,} reviews"
    signature = _signature(session, form)
    if deed.entry.action == "trust":
        act = UndoingTrust(**signature, keys=deed.keys, undone=deed.id, kind=kind, value=value)
        return _Action(act, f"Undone: the {kind_name(kind)} is as it was before.")
    message = f"Undone on {counted(deed.standing or len(deed.keys), 'review')}."
    if 0 < deed.standing < len(deed.keys):
        message += " What came later on the others stands."
    return _Action(UndoingDecision(**signature, keys=deed.keys, undone=deed.id), message)


def _trusting(session: Session, form: Trust) -> _Action | str:
    with session.site.reader.view() as view:
        if form.kind not in (link.name for link in view.schema.actionable):
            raise Refusal(400, "That cannot be trusted", "kind")
        value = (case := case_by_key(view, form.kind, form.key)) and case.id
    who, signature = kind_name(form.kind), _signature(session, form)
    if not value:
        return f"this {who} is no longer in the store"
    until = start_of(form.until) + DAY if form.until else 0.0
    if form.until and not signature["time"] < until < LATEST_TIME:
        return "a trust must end today or later, and before the year 2200"
    act = Trusting(
        **signature,
        keys=np.array([form.key], np.uint64),
        kind=form.kind,
        value=value,
        until=until,
        last_trusted=form.last_trusted,
    )
    what = f"trusted until the end of {form.until}" if form.until else "no longer trusted"
    return _Action(act, f"The {who} is {what}.")
