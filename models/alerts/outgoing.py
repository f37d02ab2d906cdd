"""Stored rows as the messages and sentences that people and programs read."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.messages import Alert, AlertKind, AlertStatus, Reason, Verdict
from shillwatch.models.sentences import filled
from shillwatch.models.signals import signals_of
from shillwatch.models.state.rows import FAKE, REASONS_KEPT, STAGES, Hit, Status, labels_of
from shillwatch.models.state.store import Changes, Notices

_STATUSES: dict[int, AlertStatus] = {
    Status.RAISED: "raised",
    Status.UPDATED: "updated",
    Status.RETRACTED: "retracted",
}
_DECISIONS = {
    (False, True): Reason("reported", 0.0, "The site's filter reported it"),
    (False, False): Reason("cleared", 0.0, "The site's filter cleared it"),
    (True, True): Reason("confirmed", 0.0, "An analyst decided that it is fake"),
    (True, False): Reason("cleared", 0.0, "An analyst decided that it is genuine"),
}


@cache
def _sentence_maker(schema: Schema) -> Callable[[int, int, float, float], tuple[str, str]]:
    """Gives the code and the text of a stored reason."""
    signals = {(each.definition.number, each.position): each for each in signals_of(schema)}

    @lru_cache(maxsize=50_000)
    def code_and_text(number: int, field: int, first: float, second: float) -> tuple[str, str]:
        if signal := signals.get((number, field)):
            return signal.code, filled(signal.sentence, first, second)
        return "retired", "Evidence that this version no longer uses" if number else ""

    return code_and_text


def _codes_and_texts(schema: Schema, reasons: Array) -> Iterator[tuple[str, str]]:
    signals, fields = reasons["signal"].tolist(), reasons["field"].tolist()
    return map(_sentence_maker(schema), signals, fields, *reasons["values"].T.tolist())


def model_reasons(schema: Schema, stored: Array) -> list[list[Reason]]:
    """The reasons in a `reasons` column."""
    found = stored["signal"] > 0
    reasons = stored.ravel().compress(found.ravel())
    weights = reasons["weight"].astype(float).round(2).tolist()
    flat = [
        Reason(code, weight, text)
        for (code, text), weight in zip(_codes_and_texts(schema, reasons), weights, strict=True)
    ]
    ends = found.sum(axis=1).cumsum().tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def reason_texts(schema: Schema, stored: Array) -> list[str]:
    """The reasons in a `reasons` column, as one line a review."""
    texts = [text for _, text in _codes_and_texts(schema, stored.ravel())]
    return [
        "; ".join(filter(None, some)) for some in zip(*[iter(texts)] * REASONS_KEPT, strict=True)
    ]


def rule_reasons(schema: Schema, reviews: Rows) -> dict[int, list[Reason]]:
    """By position, for the reviews that met a rule that raises an alert."""
    reasons: dict[int, list[Reason]] = {}
    for rule in (rule for rule in schema.rules if rule.then == "alert"):
        for row in np.flatnonzero(reviews[rule.column] == Hit.YES).tolist():
            reasons.setdefault(row, []).append(Reason(rule.name, 0.0, rule.noun))
    return reasons


def reasons_of(schema: Schema, reviews: Rows) -> list[list[Reason]]:
    """Each review's reasons: any decision on it, the rules that alert on it, and the model's."""
    reasons, labels = model_reasons(schema, reviews["verdict"]["reasons"]), labels_of(reviews)
    for row, ruled in rule_reasons(schema, reviews).items():
        reasons[row] = ruled + reasons[row]
    rows = np.flatnonzero(labels)
    decisions = zip(
        (reviews["analyst"][rows] != 0).tolist(), (labels[rows] == FAKE).tolist(), strict=True
    )
    for row, decision in zip(rows.tolist(), decisions, strict=True):
        reasons[row] = [_DECISIONS[decision], *(reasons[row] if decision[1] else ())]
    return reasons


def iso_times(seconds: Array) -> list[str]:
    """
    >>> iso_times(np.array([86400.5]))
    ['1970-01-02T00:00:00Z']
    """
    return np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC").tolist()


def alert_id(kind: AlertKind, key: int) -> str:
    return f"{kind}-{key:016x}"


def _shared_fields(verdicts: Rows) -> tuple[list[str], list[float], list[str]]:
    stages = [STAGES[stage] for stage in verdicts["stage"].tolist()]
    return stages, verdicts["score"].astype(float).round(5).tolist(), iso_times(verdicts["time"])


def _calibrated(reviews: Rows) -> Array:
    return reviews["verdict"]["calibrated"] | (labels_of(reviews) != 0)


def verdicts_of(notices: Notices) -> list[Verdict]:
    rows, verdicts = notices.rows, notices.rows["verdict"]
    columns = zip(
        notices.review_ids.to_list(),
        verdicts["revision"].tolist(),
        *_shared_fields(verdicts),
        _calibrated(rows).tolist(),
        verdicts["flagged"].tolist(),
        verdicts["model_version"].tolist(),
        reasons_of(notices.schema, rows),
        strict=True,
    )
    return [
        Verdict(
            review_id=review_id,
            revision=revision,
            stage=stage,
            score=score,
            calibrated=calibrated,
            flagged=flagged,
            model_version=version,
            time=time,
            reasons=why,
        )
        for review_id, revision, stage, score, time, calibrated, flagged, version, why in columns
    ]


def alerts_from(
    kind: AlertKind, rows: Rows, subjects: list[str], calibrated: Array, reasons: list[list[Reason]]
) -> list[Alert]:
    """The alerts of review or subject rows that have one."""
    verdicts = rows["verdict"]
    columns = zip(
        rows["key"].tolist(),
        verdicts["alert_revision"].tolist(),
        verdicts["alert_status"].tolist(),
        subjects,
        *_shared_fields(verdicts),
        calibrated.tolist(),
        reasons,
        strict=True,
    )
    return [
        Alert(
            alert_id=alert_id(kind, key),
            revision=revision,
            status=_STATUSES[status],
            kind=kind,
            subject=subject,
            stage=stage,
            score=score,
            calibrated=is_calibrated,
            reasons=why if status != Status.RETRACTED else [],
            time=time,
        )
        for key, revision, status, subject, stage, score, time, is_calibrated, why in columns
    ]


def review_alerts_of(notices: Notices) -> list[Alert]:
    rows, subjects = notices.rows, notices.review_ids.fill_null("").to_list()
    return alerts_from(
        "review", rows, subjects, _calibrated(rows), reasons_of(notices.schema, rows)
    )


def announced_verdicts(changes: Changes) -> Iterator[Verdict]:
    for notices in changes.verdicts:
        yield from verdicts_of(notices)


def announced_alerts(changes: Changes) -> Iterator[Alert]:
    for notices in changes.review_alerts:
        yield from review_alerts_of(notices)
    yield from changes.alerts
