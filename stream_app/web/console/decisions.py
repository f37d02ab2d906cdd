"""A moderator's actions. Each becomes ordinary events, signed with the moderator's name."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Annotated, Literal, NamedTuple, cast

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from fastapi import Form as AsForm
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from shillwatch.models.arrays import Array
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.events import LATEST_TIME, MAX_NOTE_LENGTH, Event, Label, Trust
from shillwatch.models.sentences import counted
from shillwatch.models.state.rows import FAKE, GENUINE
from shillwatch.replay.report.formats import shortened
from shillwatch.stream_app.web.console.rendering import DONE, kind_name, redirect
from shillwatch.stream_app.web.console.sign_in import signed_name
from shillwatch.stream_app.web.intake.parsing import MAX_EVENTS, Posted
from shillwatch.stream_app.web.parameters import check_alert_kind, start_of
from shillwatch.stream_app.web.queries.cases import Case, case_by_key
from shillwatch.stream_app.web.queries.history import decided_at
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import Site, TheSite

Choice = Literal["fake", "genuine", "none"]
Key = Annotated[int, Field(ge=0, lt=2**64)]  # a form would rewrite the line breaks of an id
Name = Annotated[str, Depends(signed_name)]
_LABELS = {"fake": FAKE, "genuine": GENUINE, "none": 0}
_TICK = 1e-3

router = APIRouter()


class _Form(BaseModel):
    note: Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] = ""
    back: str = "/"


class Decision(_Form):
    kind: str
    key: Key
    label: Choice
    audit: bool = False
    # What the page showed, so that nobody decides on what they have not seen.
    covers: int = 1
    was: Choice = "none"


class Undo(_Form):
    time: float


class Trusting(_Form):
    kind: str
    key: Key
    until: date | None = None  # none withdraws the trust


class _Signature(NamedTuple):
    time: float
    actor: str
    note: str | None

    def after(self, earlier: Array) -> "_Signature":
        """The latest event wins, and one that we replace may come from a clock that is ahead."""
        return self._replace(time=max(self.time, float(earlier.max(initial=0)) + _TICK))


class _Action(NamedTuple):
    events: Sequence[Event]
    message: str
    undo: tuple[str, dict[str, object]] | None = None  # a form's address and fields


@router.post("/decide")
async def decide(
    request: Request, site: TheSite, name: Name, form: Annotated[Decision, AsForm()]
) -> Response:
    return await _perform(request, site, name, form, _decision)


@router.post("/undo")
async def undo(
    request: Request, site: TheSite, name: Name, form: Annotated[Undo, AsForm()]
) -> Response:
    return await _perform(request, site, name, form, _undoing)


@router.post("/trust")
async def trust(
    request: Request, site: TheSite, name: Name, form: Annotated[Trusting, AsForm()]
) -> Response:
    return await _perform(request, site, name, form, _trusting)


async def _perform(
    request: Request, site: Site, name: str, form: _Form, plan: Callable[..., _Action]
) -> Response:
    intake = site.writable().intake
    signature = _Signature(intake.stamps.next(), name, form.note.strip() or None)

    def planned() -> _Action:
        with site.reader.view() as view:
            return plan(view, signature, form)

    events, message, undo = await run_in_threadpool(planned)
    posted = [Posted(event, cast(float, event.time)) for event in events]
    for start in range(0, len(posted), MAX_EVENTS):
        await intake.submit(posted[start : start + MAX_EVENTS])
    response = redirect(form.back)
    site.access.set_cookie(request, response, DONE, {"message": message, "undo": undo})
    return response


def _decision(view: View, signature: _Signature, form: Decision) -> _Action:
    case = _case(view, form.kind, form.key)
    reviews = case.decidable()
    if form.kind == "review" and case.column("analyst")[0] != _LABELS[form.was]:
        return _Action([], "Nothing was changed: someone has decided on that review meanwhile.")
    if len(reviews) > form.covers:
        return _Action([], "Nothing was changed: the case has grown since you opened it.")
    if not len(reviews):
        return _Action([], "Nothing was changed: every review here has a decision already.")
    labels = _labels(view, reviews, form.label, signature, audit=form.audit)
    if form.label == "none":
        return _Action(labels, "The decision is withdrawn.")
    one = f"Review {shortened(case.id, 40)}"
    what = one if form.kind == "review" else counted(len(labels), "review")
    return _Action(labels, f"{what} marked {form.label}.", ("/undo", {"time": labels[0].time}))


def _undoing(view: View, signature: _Signature, form: Undo) -> _Action:
    labels = _labels(view, decided_at(view, form.time), "none", signature, audit=False)
    if not labels:
        return _Action([], "Nothing was changed: that decision no longer stands.")
    return _Action(labels, f"The decision on {counted(len(labels), 'review')} is withdrawn.")


def _labels(
    view: View, reviews: Array, label: Choice, signature: _Signature, *, audit: bool
) -> list[Label]:
    earlier = np.maximum(view.columns["analyst_time"][reviews], view.columns["rewritten"][reviews])
    fields = signature.after(earlier)._asdict()
    drawn = np.logical_or(view.columns["audited"][reviews], audit)  # a correction keeps the draw
    return [
        Label(review_id=id_, label=label, source="analyst", audit=at_random, **fields)
        for id_, at_random in zip(view.review_ids(reviews), drawn.tolist(), strict=True)
        if id_
    ]


def _trusting(view: View, signature: _Signature, form: Trusting) -> _Action:
    case = _case(view, form.kind, form.key)
    if not case.link:
        raise Refusal(400, f"A {form.kind} cannot be trusted", "kind")
    until = start_of(form.until) + DAY if form.until else 0.0
    if form.until and not signature.time < until < LATEST_TIME:
        raise Refusal(400, "Trust must end today or later, and before the year 2200")
    fields = signature.after(view.subject(case.key)["decided"])._asdict()
    events, who = [Trust(kind=form.kind, id=case.id, until=until, **fields)], kind_name(form.kind)
    if not form.until:
        return _Action(events, f"The {who} is no longer trusted.")
    undo = "/trust", form.model_dump(include={"kind", "key"})
    return _Action(events, f"The {who} is trusted until {form.until}.", undo)


def _case(view: View, kind: str, key: int) -> Case:
    check_alert_kind(view, kind)
    case = case_by_key(view, kind, key)
    if case and case.id:
        return case
    raise Refusal(404, f"This {kind_name(kind)} is no longer in the store")
