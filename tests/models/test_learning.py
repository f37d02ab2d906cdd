"""What the detector learns and concludes, on simulated traffic."""

import msgspec
import numpy as np
import polars as pl
import pytest

from shillwatch.models.alerts.outgoing import reasons_of
from shillwatch.models.graph.evidence import stored_arrival_evidence
from shillwatch.models.learning.calibration import ReportCurve
from shillwatch.models.learning.model import VERSIONS_KEPT, Catalogue, Registry
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.samples import Sample
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.messages import Target
from shillwatch.models.signals import signals_of
from shillwatch.models.signals.definition import DEFINITIONS, signal
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.config_file import read_config
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.runner import Replay
from tests.models.sites import (
    DAY,
    SITE_FILE,
    START,
    alerts,
    counts,
    frame,
    hidden_ap,
    label,
    merged,
    open_alerts,
    replayed,
    review,
    row,
    rows,
    traffic,
)


def reason_codes(replay):
    return {reason.code for reasons in reasons_of(Schema(), replay.reviews) for reason in reasons}


@pytest.fixture(scope="module")
def site():
    return traffic(8_000)


@pytest.fixture(scope="module")
def done(site):
    return replayed(site.events)


def test_it_finds_the_fakes_that_nobody_reported(site, done):
    assert hidden_ap(done, site.truth) > hidden_ap(done, site.truth, "arrival_score") + 0.03 > 0.7
    hidden = site.truth.filter(~pl.col("reported"))
    verdicts, fake = rows(done.store, hidden["review_id"])["verdict"], hidden["fake"].to_numpy()
    assert fake[verdicts["flagged"]].mean() > 0.75
    assert verdicts["flagged"][fake].mean() > 0.7


def test_scores_are_probabilities_of_being_fake(site, done):
    scorer = done.learner.registry.current().sweep.review
    assert scorer.calibrated
    assert scorer.report_rate == pytest.approx(0.3, abs=0.06)
    scores = rows(done.store, site.truth["review_id"])["verdict"]["score"]
    assert scores.mean() == pytest.approx(site.truth["fake"].mean(), rel=0.2)


def test_reports_do_not_echo_back_to_their_own_review(site, done):
    fakes = site.truth.filter("fake")
    scores = rows(done.store, fakes["review_id"])["verdict"]["model_score"]
    assert Ranking(fakes["reported"].to_numpy(), scores).auc() == pytest.approx(0.5, abs=0.06)


def test_alerts_on_every_kind_of_subject_give_reasons(done):
    for kind in ("review", "user", "ip", "campaign"):
        found = open_alerts(done.store, kind).values()
        assert found
        assert all(alert.score >= 0.5 and alert.reasons for alert in found)


def test_campaign_alerts_are_true_and_cover_most_campaigns(site, done):
    truth = dict(site.truth.select("review_id", "campaign").iter_rows())
    found = []
    for alert in open_alerts(done.store, "campaign").values():
        campaigns = [truth[review_id] for review_id in alert.campaign.reviews]
        main = max(campaigns, key=campaigns.count)
        found.append(main if 2 * campaigns.count(main) >= len(campaigns) else None)
        assert alert.campaign.evidence or alert.campaign.targets[0].reviews > 1
    assert found.count(None) <= 0.1 * len(found)
    assert len(set(found) - {None}) >= 0.7 * site.truth["campaign"].drop_nulls().n_unique()


def test_a_campaign_keeps_its_id_as_it_grows(site):
    def ring(numbers):
        shared = {"ip": "198.51.100.1", "product_id": "target", "rating": 5}
        return [review(f"x{n}", 181 + n / 50, user_id=f"sock{n}", **shared) for n in numbers]

    replay = replayed(merged(site.events, [*ring(range(10)), label("x0", 182), label("x1", 182)]))
    key = row(replay.store, "x5")["campaign"]
    replay.feed(frame(ring(range(10, 40))))
    replay.sweep()
    assert row(replay.store, "x39")["campaign"] == key != 0
    alert = open_alerts(replay.store)[f"campaign-{key:016x}"]
    assert (alert.status, alert.campaign.size) == ("updated", 40)
    assert alert.campaign.targets == [Target("target", 40, rating=5, rating_without=None)]
    assert "40 reviews come from 1 shared IP" in alert.campaign.evidence


def test_twenty_sweeps_change_nothing():
    replay = replayed(traffic().events)
    announced, before = len(alerts(replay.store)), replay.reviews.tobytes()
    for _ in range(20):
        replay.sweep()
    assert len(alerts(replay.store)) == announced
    assert replay.reviews.tobytes() == before


def test_no_sweep_overrides_an_analyst():
    replay = replayed(traffic().events)
    user = next(iter(open_alerts(replay.store, "user")))
    theirs = traffic().events.filter(user_id=user)["review_id"].to_list()
    replay.feed(frame(label(each, 200, "genuine", source="analyst") for each in theirs))
    replay.sweep()
    assert not rows(replay.store, theirs)["verdict"]["score"].any()
    assert not {user, *theirs} & open_alerts(replay.store).keys()
    assert counts(replay.store, "user", user)["reliable_positive"] == 0


def test_trust_retracts_the_alert_of_an_ip_for_good():
    replay = replayed(traffic().events)
    ip = next(iter(open_alerts(replay.store, "ip")))
    replay.feed(frame([{"type": "trust", "kind": "ip", "id": ip, "time": START + 181 * DAY}]))
    assert ip not in open_alerts(replay.store)
    replay.sweep()
    assert ip not in open_alerts(replay.store)


def test_erasure_retracts_the_alerts_of_a_user():
    replay = replayed(traffic().events)
    user = next(iter(open_alerts(replay.store, "user")))
    replay.feed(frame([{"type": "erase", "user_id": user, "time": START + 181 * DAY}]))
    assert user not in open_alerts(replay.store)
    replay.store.outbox.clear()
    replay.sweep()
    assert user.encode() not in msgspec.json.encode(alerts(replay.store))


def test_renaming_every_id_keeps_the_quality(site, done):
    names = pl.col("review_id", "user_id", "product_id").str.reverse()
    renamed = replayed(site.events.with_columns(names))
    truth = site.truth.with_columns(pl.col("review_id").str.reverse())
    assert hidden_ap(renamed, truth) == pytest.approx(hidden_ap(done, site.truth), abs=0.03)


@pytest.mark.parametrize("day", [-START / DAY, 27_000])
def test_one_wild_date_moves_neither_clock_nor_maturity(day):
    events, product = traffic().events, traffic().events["product_id"].drop_nulls().mode().min()
    wild = [
        review("wild", day, product_id=product),
        label("wild", max(day, 90)),
        review("tame", 5),
        label("tame", 27_000),
    ]
    calm, shaken = replayed(events), replayed(merged(events, wild))
    now = [replay.learner.registry.current().time for replay in (calm, shaken)]
    assert now[1] == pytest.approx(now[0], abs=DAY / 4)
    ids = traffic().truth["review_id"]
    maturity = [Reports(replay.reviews, now[0]).maturity.mean() for replay in (calm, shaken)]
    assert maturity[1] == pytest.approx(maturity[0], abs=0.005)
    scores = [rows(replay.store, ids)["verdict"]["score"] for replay in (calm, shaken)]
    assert np.abs(scores[0] - scores[1]).mean() < 0.02


@pytest.mark.parametrize("seed", [1, 2])
def test_the_honest_users_of_a_gateway_are_not_flagged(seed):
    site, honest = traffic(8_000, seed), traffic(9_000, 7, fake_share=0)
    campus = honest.events.unique("user_id", keep="first", maintain_order=True).sample(
        5_000, seed=seed, with_replacement=True
    )
    names = pl.format("campus{}", pl.int_range(pl.len()))
    products = site.events["product_id"].drop_nulls().sample(5_000, seed=seed)
    campus = campus.with_columns(
        review_id=names, user_id=names, ip=pl.lit("198.51.100.9"), product_id=products, text=None
    )
    campus = campus.cast(site.events.schema)
    reports = [label(f"campus{n}", (campus["time"][n] - START) / DAY + 1) for n in range(3)]
    replay = replayed(merged(pl.concat([site.events, campus]), reports))
    assert rows(replay.store, campus["review_id"][3:])["verdict"]["flagged"].mean() < 0.01
    assert "198.51.100.9" not in open_alerts(replay.store)


def test_a_shop_that_opens_to_a_burst_of_regulars_is_no_campaign(site):
    honest = site.truth.filter(~pl.col("fake")).join(site.events, on="review_id")
    regulars = honest.group_by("user_id").agg(pl.len(), pl.last("ip")).filter(pl.col("len") > 2)
    opening = [
        review(
            f"open{n}",
            170 + n / 30,
            user_id=user,
            ip=ip,
            product_id="new shop",
            rating=5 - n % 3 // 2,
        )
        for n, (user, _, ip) in enumerate(regulars.sort("user_id").head(60).iter_rows())
    ]
    replay = replayed(merged(site.events, opening))
    targets = {
        target.product_id
        for alert in alerts(replay.store)
        if alert.campaign
        for target in alert.campaign.targets[:1]
    }
    assert "new shop" not in targets


@pytest.mark.parametrize("reports", [0, 5, 40, 300])
def test_honest_traffic_with_random_reports_is_left_alone(reports):
    events = traffic(8_000, 3, fake_share=0).events
    chosen = events.sample(reports, seed=1).select("review_id", (pl.col("time") - START) / DAY + 1)
    replay = replayed(
        merged(events, [label(*each) for each in chosen.iter_rows()]) if reports else events
    )
    unreported = replay.reviews[replay.reviews["filter"] == 0]["verdict"]
    assert unreported["flagged"].mean() < 0.01
    assert (unreported["arrival_score"] >= 0.5).mean() < 0.01
    assert not unreported["calibrated"].any()


@pytest.mark.parametrize("part", [slice(0, 1_300), slice(-1_600, -100)])
def test_reports_from_part_of_the_log_do_not_make_that_period_suspect(part):
    events = traffic(8_000, 3, fake_share=0).events
    chosen = events[part].sample(60, seed=1).select("review_id", (pl.col("time") - START) / DAY + 1)
    replay = replayed(merged(events, [label(*each) for each in chosen.iter_rows()]))
    assert replay.reviews[replay.reviews["filter"] == 0]["verdict"]["flagged"].mean() < 0.01
    assert len(open_alerts(replay.store, "user")) < 10


def test_the_days_before_a_short_export_do_not_count_as_quiet():
    events = [
        review(f"r{n}", n / 1_000, product_id=f"p{n % 15}", rating=3 + n % 3) for n in range(3_000)
    ]
    replay = replayed(frame(events))
    assert "burst" not in reason_codes(replay)
    assert ("product", "burst_expected") not in stored_arrival_evidence(Schema(), replay.reviews)


def test_made_up_times_are_no_evidence():
    by_time = {
        "burst",
        "burst_reports",
        "season_reports",
        "account_age",
        "abandoned_account",
        "lockstep",
    }
    events = traffic().events
    assert by_time & reason_codes(replayed(events))
    assert not by_time & reason_codes(replayed(events.with_columns(undated=True)))


def test_a_template_is_a_campaign_even_without_labels():
    text = "The best noodles in the whole town, and the owner gave us free tea with every bowl"
    copies = [review(f"x{n}", 60 + n, user_id=f"sock{n}", rating=5, text=text) for n in range(40)]
    replay = replayed(merged(traffic(8_000, 3, fake_share=0).events, copies))
    assert rows(replay.store, [f"x{n}" for n in range(40)])["campaign"].all()


def test_without_any_label_behaviour_gives_a_useful_ranking():
    site = traffic(reported=0)
    verdicts = rows(replayed(site.events).store, site.truth["review_id"])["verdict"]
    assert Ranking(site.truth["fake"].to_numpy(), verdicts["model_score"]).auc() > 0.85
    assert not verdicts["calibrated"].any()


def test_a_daily_budget_lowers_the_bar_for_alerts():
    events = traffic().events
    usual, eager = (replayed(events, policy=AlertPolicy(daily_budget=n)) for n in (0, 10))
    recent = events.filter(pl.col("time") > START + 150 * DAY, type="review")["review_id"]
    alerted = [
        sum(each in found for each in recent)
        for found in map(open_alerts, (usual.store, eager.store))
    ]
    assert alerted[0] < 200
    assert alerted[1] == pytest.approx(300, rel=0.15)


def test_random_audits_correct_the_report_rate():
    site = traffic()
    replay = Replay(sweeping=False)
    drawn = site.truth.filter(~pl.col("reported")).sample(600, seed=0).select("review_id", "fake")
    audits = [
        label(each, 181, "fake" if fake else "genuine", source="analyst", audit=True)
        for each, fake in drawn.iter_rows()
    ]
    replay.feed(merged(site.events, audits))
    reports = Reports(replay.reviews, START + 181 * DAY)
    assert reports.audited_rate(0.9) == pytest.approx(0.3, abs=0.1)
    assert reports.audited_rate(0.05) == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.8])
def test_confirmations_of_our_own_flags_do_not_raise_the_report_rate(rate):
    random = np.random.default_rng(0)
    logits = random.normal(-2, 3, 30_000)
    fake = random.random(len(logits)) < sigmoid(logits)
    reported = fake & (random.random(len(logits)) < rate)
    prompted, ones = fake & ~reported & (logits > 2), np.ones(len(logits))
    sample = Sample(np.arange(len(logits)), reported | prompted, ones < 0, ones, ones, prompted)
    assert ReportCurve(logits, sample).report_rate() == pytest.approx(rate, rel=0.12)


@pytest.mark.parametrize("step", ["sweep", "refit"])
def test_a_fit_that_is_not_finite_is_counted_and_never_published(monkeypatch, step):
    replay = replayed(traffic().events)
    learner, good = replay.learner, replay.learner.registry.current()
    monkeypatch.setattr(ReportCurve, "line", lambda *_: (float("nan"), 0.0))
    with np.errstate(invalid="ignore"):
        replay.sweep() if step == "sweep" else learner.refit(replay.reviews, good.time)
    assert (learner.registry.current().version, learner.failed_fits) == (good.version, 1)


def test_a_signal_that_names_no_evidence_is_refused():
    with pytest.raises(ValueError, match="has no evidence user_reveiws"):
        signal(250, "", prior=(0,))(lambda user_reveiws: (user_reveiws,))


def test_every_signal_finds_its_evidence_on_a_site_with_every_field(tmp_path):
    rule = '[rules.harsh]\nwhen = "rating < 2"\nthen = "signal"\n'
    (tmp_path / "site.toml").write_text(SITE_FILE.read_text() + rule)
    schema = Schema(read_config(tmp_path / "site.toml"))
    site = traffic(8_000, filter="praise", declared=schema.declared)
    replay = Replay(MemoryStore(schema))
    replay.feed(site.events)
    sweep = replay.sweep()
    evidence, norms = sweep.inference.evidence, sweep.inference.scorers.review.norms
    used = {each.definition.number for each in signals_of(schema) if each.applies(evidence, norms)}
    assert used == set(DEFINITIONS)


def test_a_frozen_version_fixes_every_weight():
    texts = traffic().events["text"].drop_nulls().str.split(" ").list.reverse().list.join(" ")
    loners = [review(f"x{n}", 170, text=text) for n, text in enumerate(texts[:300])]
    replay = replayed(merged(traffic().events, loners))
    replay.learner.registry.pin()
    before = replay.sweep()
    replay.feed(frame(label(f"x{n}", 171, source="analyst") for n in range(300)))
    after = replay.sweep()
    text_scores = [each.inference.evidence["review", "text_score"] for each in (before, after)]
    assert np.array_equal(*text_scores)
    assert after.inference.scorers == before.inference.scorers


def test_the_kept_models_reach_back_from_seconds_to_days():
    catalogue, now = Catalogue(), 10 * DAY
    for version, time in enumerate(range(0, now + 1, 30), 1):
        catalogue = catalogue.adding(version, time)
    ages = [now - time for time in catalogue.times]
    assert ages[-2:] == [30, 0]
    assert ages[0] > 7 * DAY
    assert any(600 < age < 3 * DAY for age in ages)


def test_a_rolled_back_model_stays_in_use():
    events = traffic().events
    replay = Replay()
    replay.feed(events[:3_000])
    registry = Registry(replay.store)
    versions = registry.catalogue().versions
    assert len(versions) == VERSIONS_KEPT
    registry.pin(versions[0])
    replay.feed(events[3_000:])
    replay.sweep()
    assert registry.catalogue().versions == versions
    assert row(replay.store, events["review_id"][-1])["verdict"]["model_version"] == versions[0]


def test_words_of_reported_reviews_weigh_most(done):
    weights = dict(
        done.learner.registry.current().text.explain("Best ever!!! The soup was cold 很好")
    )
    assert weights["!"] > weights["cold"]
    assert set(weights) >= {"很", "好"}
