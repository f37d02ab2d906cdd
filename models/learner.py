"""Learning and sweeping: the work that exactly one process does for a store."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import msgspec
import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.clock import first_time
from shillwatch.models.graph.evidence import stored_arrival_evidence, subset
from shillwatch.models.graph.groups import Groups
from shillwatch.models.learning.fitting import Fit, FitFailed, learn_on, site_norms
from shillwatch.models.learning.floods import flooded
from shillwatch.models.learning.maturing import Maturing
from shillwatch.models.learning.model import Model, Registry
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.samples import draw_matured
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.signals import unaided_signals
from shillwatch.models.state.rows import FAKE, are_evidence
from shillwatch.models.state.store import Store
from shillwatch.models.survey.run import survey_alone
from shillwatch.models.sweep.run import AlertPolicy, Sweep, run_sweep
from shillwatch.models.sweep.write_back import write_back
from shillwatch.models.text.learner import TextLearner

_SAMPLE = 20_000
_P = ParamSpec("_P")
_Result = TypeVar("_Result")


def _surviving_failed_fits(
    step: Callable[Concatenate["Learner", _P], _Result],
) -> Callable[Concatenate["Learner", _P], _Result | None]:
    """A step whose fit fails is counted, changes nothing and gives None."""

    @wraps(step)
    def guarded(learner: "Learner", /, *arguments: _P.args, **named: _P.kwargs) -> _Result | None:
        try:
            return step(learner, *arguments, **named)
        except (FitFailed, np.linalg.LinAlgError):
            learner.failed_fits += 1
            return None

    return guarded


class Learner:
    """`refit` and `sweep` work on all rows, from the store itself or from a mirror of it. Between
    them, `learn` goes on from the rows that it was told to `notice`.

    `now` is the time that labels mature by, such as `present_time` gives.
    """

    def __init__(self, store: Store, policy: AlertPolicy, rows_at_once: int = 16_384) -> None:
        self._store, self._policy, self._rows_at_once = store, policy, rows_at_once
        self._maturing = Maturing(store)
        self.registry = Registry(store)
        self.text = TextLearner(store)
        self.failed_fits = 0

    def notice(self, reviews: Rows) -> None:
        """Take note of rows that are new or have changed."""
        self._maturing.add(reviews, self.registry.current())

    def can_go_on(self) -> bool:
        """Whether the model rests on enough reports for `learn` to go on from it."""
        return bool(self.registry.current().arrival.precision)

    @_surviving_failed_fits
    def learn(self, now: float) -> Model:
        """Teach the arrival and text models the labels that have matured, and publish them.

        The cost depends on those reviews alone.
        """
        catalogue, schema = self.registry.catalogue(), self._store.schema
        model = self.registry.current(catalogue)
        if catalogue.frozen or not self.can_go_on():
            return model
        matured, until = self._maturing.take(model, now)
        # A review that is here again for its late report says nothing of how many get one.
        on_time = matured["time"] + model.report_delay > model.learned_until
        matured = matured.compress(~flooded(matured, on_time, model.arrival.norms.report_share))
        if not len(matured):
            return model
        read = model.reading(schema, matured, stored_arrival_evidence(schema, matured))
        watched = read.kinds * read.groups * ~_in_unreported_campaign(matured)
        sample = draw_matured(matured, watched, _SAMPLE)
        return self._publish(
            msgspec.structs.replace(
                model,
                arrival=learn_on(schema, model.arrival, subset(read.evidence, sample.rows), sample),
                text=model.text and self.text.learn(model.text, matured, watched, model.arrival),
                time=now,
                learned_until=until,
            )
        )

    @_surviving_failed_fits
    def refit(self, reviews: Rows, now: float, *, surveying: bool = False) -> Model:
        """Fit the arrival and text models afresh. Blind spots stay those of the last sweep, unless
        it is `surveying` in its place."""
        catalogue, schema = self.registry.catalogue(), self._store.schema
        model, reports = self.registry.current(catalogue), Reports(reviews, now)
        if not catalogue.frozen and reports.posted.any():
            if surveying:
                spots, commonplace = survey_alone(schema, reviews, now)
                model = msgspec.structs.replace(model, blind_spots=spots, commonplace=commonplace)
            evidence = stored_arrival_evidence(schema, reviews) if model.blind_spots.groups else {}
            read = model.reading(schema, reviews, evidence)
            reports = reports.within(read.kinds * read.groups * ~_in_unreported_campaign(reviews))
            if text := self.text.fit(reports, model.arrival):
                model = msgspec.structs.replace(model, text=text.model)
            model = self._publish(self._refitted(model, reports))
        self._start_maturing(reviews, model)
        return model

    @_surviving_failed_fits
    def sweep(
        self, reviews: Rows, subjects: Rows, now: float, clock: float | None = None
    ) -> Sweep | None:
        """Refit every model, classify all reviews in hindsight and write the differences.

        Trusts run out by the `clock`, or without one by `now`.
        """
        posted = are_evidence(reviews)
        if not posted.any():
            return None
        catalogue = self.registry.catalogue()
        model = self.registry.current(catalogue)
        reports = Reports(reviews if posted.all() else reviews.compress(posted), now)
        frozen = model if catalogue.frozen else None
        sweep = run_sweep(
            self._store.schema, reports, subjects, self.text, self._policy, frozen, clock
        )
        if not frozen:
            fitted = msgspec.structs.replace(
                model,
                sweep=sweep.inference.scorers,
                text=sweep.inference.text or model.text,
                blind_spots=sweep.survey.spots,
                commonplace=sweep.ground.commonplace,
                alert_threshold=sweep.alert_threshold,
            )
            model = self._publish(self._refitted(fitted, sweep.reports.within(sweep.survey.groups)))
        self._start_maturing(reviews, model)
        write_back(self._store, sweep, subjects, model.version, self._rows_at_once)
        return sweep

    def _refitted(self, model: Model, reports: Reports) -> Model:
        schema, sample = self._store.schema, reports.sample(_SAMPLE, recency=1)
        drawn = reports.reviews.take(sample.rows)
        evidence = model.reading(schema, drawn, stored_arrival_evidence(schema, drawn)).evidence
        norms = site_norms(reports, reports.reviews["newcomer"], evidence)
        swept = model.sweep.review if model.sweep else None
        rate = swept.report_rate if swept and swept.calibrated else 0
        fit = Fit(schema, evidence, sample, msgspec.structs.replace(model.arrival, norms=norms))
        unaided = None
        if model.blind_spots.groups:
            start = Scorer(norms=norms, report_rate=model.arrival.report_rate)
            unaided = Fit(schema, evidence, sample, start, unaided_signals(schema))
        flooded_times = reports.reviews["time"][reports.flood].tolist()
        return msgspec.structs.replace(
            model,
            arrival=fit.calibrated(reports, known_rate=rate, goes_on=True).hedged(
                schema, model.blind_spots.hedge
            ),
            arrival_unaided=unaided and unaided.calibrated(reports, known_rate=rate),
            time=reports.now,
            since=first_time(reports.reviews["time"][reports.posted]),
            report_delay=reports.usual_delay,
            learned_until=reports.now,
            reviews=int(reports.posted.sum()),
            reports=reports.count,
            flood=(min(flooded_times), max(flooded_times)) if flooded_times else None,
            alert_threshold=model.alert_threshold if swept else self._policy.threshold,
        )

    def _publish(self, model: Model) -> Model:
        if not model.is_finite():
            raise FitFailed
        return self.registry.publish(model)

    def _start_maturing(self, reviews: Rows, model: Model) -> None:
        self._maturing.clear()
        self._maturing.add(reviews, model)


def _in_unreported_campaign(reviews: Rows) -> Array:
    """Silence on these is the filter's blindness."""
    campaigns = Groups(reviews["campaign"].copy())
    return campaigns.spread(campaigns.totals(reviews["filter"] == FAKE)) == 0
