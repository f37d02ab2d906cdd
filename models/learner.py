"""Learning and sweeping: the work that exactly one process does for a store."""

import msgspec

from shillwatch.models.arrays import Rows
from shillwatch.models.graph.clock import first_time
from shillwatch.models.graph.evidence import stored_arrival_evidence
from shillwatch.models.learning.fitting import Fit, learn_on, site_norms
from shillwatch.models.learning.maturing import Maturing
from shillwatch.models.learning.model import Model, Registry
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.samples import draw_matured
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Store
from shillwatch.models.sweep.run import AlertPolicy, Sweep, run_sweep
from shillwatch.models.sweep.write_back import write_back
from shillwatch.models.text.learner import TextLearner

_SAMPLE = 20_000


class Learner:
    """`refit` and `sweep` work on all rows, from the store itself or from a mirror of it. Between
    them, `learn` goes on from the rows that it was told to `notice`.

    `now` is a robust recent event time, such as `recent_time` gives.
    """

    def __init__(self, store: Store, policy: AlertPolicy, rows_at_once: int = 16_384) -> None:
        self._store, self._policy, self._rows_at_once = store, policy, rows_at_once
        self._maturing = Maturing(store)
        self.registry = Registry(store)
        self.text = TextLearner(store)

    def notice(self, reviews: Rows) -> None:
        """Take note of rows that are new or have changed."""
        self._maturing.add(reviews, self.registry.current())

    def can_go_on(self) -> bool:
        """Whether the model rests on enough reports for `learn` to go on from it."""
        return bool(self.registry.current().arrival.precision)

    def learn(self, now: float) -> Model:
        """Teach the arrival and text models the labels that have matured, and publish them.

        The cost depends on those reviews alone.
        """
        catalogue, schema = self.registry.catalogue(), self._store.schema
        model = self.registry.current(catalogue)
        if catalogue.frozen or not model.arrival.precision:
            return model
        matured, until = self._maturing.take(model, now)
        if not len(matured):
            return model
        sample = draw_matured(matured, _SAMPLE)
        evidence = stored_arrival_evidence(schema, matured.take(sample.rows))
        return self.registry.publish(
            msgspec.structs.replace(
                model,
                arrival=learn_on(schema, model.arrival, evidence, sample),
                text=model.text and self.text.learn(model.text, matured, model.arrival),
                time=now,
                learned_until=until,
            )
        )

    def refit(self, reviews: Rows, now: float) -> Model:
        """Fit the arrival and text models afresh, as a sweep does, and publish them."""
        catalogue = self.registry.catalogue()
        model, reports = self.registry.current(catalogue), Reports(reviews, now)
        if not catalogue.frozen and reports.posted.any():
            if text := self.text.fit(reports, model.arrival):
                model = msgspec.structs.replace(model, text=text.model)
            model = self._publish_refitted(model, reports)
        self._start_maturing(reviews, model)
        return model

    def sweep(self, reviews: Rows, subjects: Rows, now: float) -> Sweep | None:
        """Refit every model, classify all reviews in hindsight and write the differences."""
        posted = reviews["state"] == State.POSTED
        if not posted.any():
            return None
        catalogue = self.registry.catalogue()
        model = self.registry.current(catalogue)
        reports = Reports(reviews if posted.all() else reviews.compress(posted), now)
        given = model.sweep if catalogue.frozen else None
        sweep = run_sweep(self._store.schema, reports, subjects, self.text, self._policy, given)
        if not catalogue.frozen:
            fitted = msgspec.structs.replace(
                model,
                sweep=sweep.inference.scorers,
                text=sweep.inference.text or model.text,
                alert_threshold=sweep.alert_threshold,
            )
            if not fitted.is_finite():
                return None
            model = self._publish_refitted(fitted, reports)
        self._start_maturing(reviews, model)
        write_back(self._store, sweep, subjects, model.version, self._rows_at_once)
        return sweep

    def _publish_refitted(self, model: Model, reports: Reports) -> Model:
        schema, sample = self._store.schema, reports.sample(_SAMPLE, recency=1)
        evidence = stored_arrival_evidence(schema, reports.reviews.take(sample.rows))
        norms = site_norms(reports, reports.reviews["newcomer"], evidence)
        fit = Fit(schema, evidence, sample, msgspec.structs.replace(model.arrival, norms=norms))
        swept = model.sweep.review if model.sweep else None
        known_rate = swept.report_rate if swept and swept.calibrated else 0
        return self.registry.publish(
            msgspec.structs.replace(
                model,
                arrival=fit.calibrated(reports, known_rate=known_rate, hindsight=False),
                time=reports.now,
                since=first_time(reports.reviews["time"][reports.posted]),
                report_delay=reports.usual_delay,
                learned_until=reports.now,
                reviews=int(reports.posted.sum()),
                reports=reports.count,
                alert_threshold=model.alert_threshold if swept else self._policy.threshold,
            )
        )

    def _start_maturing(self, reviews: Rows, model: Model) -> None:
        self._maturing.clear()
        self._maturing.add(reviews, model)
