"""Learning and sweeping: the work that exactly one process does for a store."""

import msgspec

from shillwatch.models.graph.evidence import unpack_seen
from shillwatch.models.learning.fitting import Fit, site_norms
from shillwatch.models.learning.model import Model, Registry
from shillwatch.models.learning.reports import Reports, first_time
from shillwatch.models.learning.text import TextLearner
from shillwatch.models.state.rows import Rows, State
from shillwatch.models.state.store import Store
from shillwatch.models.sweep.run import AlertPolicy, Sweep, run_sweep
from shillwatch.models.sweep.write_back import write_back

_SAMPLE = 20_000
_TEXT_GROWTH = 1.3  # between sweeps, the text model is refitted when reports have grown this much


class Learner:
    """Works on all rows of the store, from the store itself or from a mirror of it.

    `now` is a robust recent event time, such as models.learning.reports.recent_time gives.
    """

    def __init__(self, store: Store, policy: AlertPolicy, rows_at_once: int = 16_384) -> None:
        self._store, self._policy, self._rows_at_once = store, policy, rows_at_once
        self.registry = Registry(store)
        self.text = TextLearner(store)

    def learn(self, reviews: Rows, now: float) -> Model:
        """Refit the arrival model and publish it."""
        catalogue = self.registry.catalogue()
        model, reports = self.registry.current(catalogue), Reports(reviews, now)
        if catalogue.frozen or not reports.posted.any():
            return model
        if reports.count >= _TEXT_GROWTH * model.text_reports and (
            text := self.text.fit(reports, model.arrival)
        ):
            model = msgspec.structs.replace(model, text=text.model, text_reports=reports.count)
        return self._publish(model, reports)

    def sweep(self, reviews: Rows, subjects: Rows, now: float) -> Sweep | None:
        """Refit every model, classify all reviews in hindsight and write the differences."""
        posted = reviews["state"] == State.POSTED
        if not posted.any():
            return None
        catalogue = self.registry.catalogue()
        model = self.registry.current(catalogue)
        reports = Reports(reviews if posted.all() else reviews.compress(posted), now)
        sweep = run_sweep(
            reports, subjects, self.text, self._policy, model.sweep if catalogue.frozen else None
        )
        if not catalogue.frozen:
            fitted = msgspec.structs.replace(
                model, sweep=sweep.inference.scorers, alert_threshold=sweep.alert_threshold
            )
            if sweep.inference.text:
                fitted.text, fitted.text_reports = sweep.inference.text, reports.count
            if not fitted.is_finite():
                return None
            model = self._publish(fitted, reports)
        write_back(self._store, sweep, subjects, model.version, self._rows_at_once)
        return sweep

    def _publish(self, model: Model, reports: Reports) -> Model:
        sample = reports.sample(_SAMPLE, recency=1)
        evidence = unpack_seen(reports.reviews["seen"][sample.rows])
        norms = site_norms(reports, reports.reviews["newcomer"])
        fit = Fit(evidence, sample, msgspec.structs.replace(model.arrival, norms=norms))
        swept = model.sweep.review if model.sweep else None
        known_rate = swept.report_rate if swept and swept.calibrated else 0
        return self.registry.publish(
            msgspec.structs.replace(
                model,
                arrival=fit.calibrated(reports, known_rate=known_rate, hindsight=False),
                time=reports.now,
                since=first_time(reports.reviews["time"][reports.posted]),
                reviews=int(reports.posted.sum()),
                reports=reports.count,
                alert_threshold=model.alert_threshold if swept else self._policy.threshold,
            )
        )
