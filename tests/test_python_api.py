"""`shillwatch.backtest` and `shillwatch.Detector`."""

import doctest
import json
import pickle
import subprocess
import sys
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks

import shillwatch
from shillwatch.models.schema.frames import event_key, event_objects
from shillwatch.replay.metrics import Ranking
from tests.models.sites import SITE, SITE_FILE, traffic

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "reviews.csv"


def test_the_examples_of_the_docs_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    results = doctest.testfile("docs/python.md", module_relative=False)
    assert (results.failed, results.attempted > 10) == (0, True)


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    out, command = tmp_path_factory.mktemp("out"), Path(sys.executable).with_name("shillwatch")
    subprocess.run([command, "replay", EXAMPLE, "--reported", "0.5", "--out", out], check=True)
    return out


@pytest.mark.parametrize(
    "read",
    [
        str,
        pl.read_csv,
        partial(pl.scan_csv, try_parse_dates=True),
        pd.read_csv,
        partial(pd.read_csv, index_col="review_id", parse_dates=["time"], dtype={"ip": "category"}),
    ],
)
def test_a_backtest_gives_what_the_command_gives(replayed, read):
    result = shillwatch.backtest(read(EXAMPLE), reported=0.5)
    assert result.scores.equals(pl.read_parquet(replayed / "scores.parquet"))
    assert result.metrics == json.loads((replayed / "metrics.json").read_text())
    assert result.alerts == list(map(json.loads, (replayed / "alerts.jsonl").open()))


def test_a_frame_of_events_is_a_log_with_the_sites_fields_and_a_truth():
    site = traffic(1_000, declared=SITE.declared)
    events = site.events.rename(event_key).with_columns(pl.from_epoch("time"))
    result = shillwatch.backtest(events, config=SITE_FILE, truth=site.truth, sweep=False)
    assert result.metrics["graded_against"] == "hidden_fakes"
    assert (len(result.scores), len(result.rejected), result.metrics["sweeps"]) == (1_000, 0, 0)
    assert {"device_id_reviews", "user_age"} < set(result.features.columns)
    earlier = result.scores.select(pl.int_range(pl.len()).over("product_id")).to_series()
    assert result.features["product_reviews"].to_list() == earlier.to_list()


def test_pandas_columns_are_read_as_people_have_them():
    reviews = pd.DataFrame(
        {
            "review_id": [1, "two", 3, 4],
            "user_id": [7, 7, None, 8],
            "rating": pd.array([5, None, 1, 17], "Int64"),
            "time": pd.date_range("2026-03-01 08:00", periods=4, tz="Asia/Shanghai"),
            "comment": ["<script>alert(1)</script>", np.nan, "ok", "ok"],
            0: [{"nested": 1}, [], None, object()],
        }
    )
    reports = pl.DataFrame({"review_id": ["two"], "label": ["fake"]})
    result = shillwatch.backtest(reviews, reports, rating_scale=(1, 5))
    assert result.scores.select("review_id", "user_id", "label").rows() == [
        ("1", "7", None),
        ("two", "7", "fake"),
        ("3", None, None),
    ]
    assert result.scores["time"][0].isoformat() == "2026-03-01T00:00:00+00:00"
    assert result.rejected.select("file", "line").rows() == [("frame 1", 4)]
    assert "Rejected 1 row" in repr(result)
    assert "<script" not in result.report
    assert result._repr_html_().count("<") == 2


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([{"review_id": 1}], {}, "not list"),
        ("missing.csv", {}, "missing.csv"),
        (pd.DataFrame({"review_id": []}), {}, "no reviews"),
        (pd.DataFrame([[1, 2]], columns=["id", "id"]), {}, "two columns"),
        (EXAMPLE, {"truth": pl.DataFrame({"review_id": ["r"]})}, "The truth needs"),
        (EXAMPLE, {"alert_threshold": 50}, "alert_threshold"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, cause):
    with pytest.raises(shillwatch.UserError, match=cause):
        shillwatch.backtest(data, **options)


# A model that keeps a graph of its reviews grows with them.
NOT_APPLICABLE = {"check_bounded_memory_growth"}
CHECKS = [c for c in checks.yield_checks(shillwatch.Detector()) if c.__name__ not in NOT_APPLICABLE]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_the_detector_passes_rivers_checks(check):
    check(shillwatch.Detector())


def test_the_detector_scores_like_a_backtest_and_predictions_change_nothing():
    site = traffic(2_000, reported=0.5)
    reviews = list(event_objects(site.events.filter(type="review")))
    reported = set(site.truth.filter("reported")["review_id"])
    asked, silent, scores = shillwatch.Detector(), shillwatch.Detector(), {}
    for x in reviews[:-1]:
        scores[x["review_id"]] = asked.predict_proba_one(x)[True]
        for detector in (asked, silent):
            detector.learn_one(x, x["review_id"] in reported)
    copied = pickle.loads(pickle.dumps(silent))
    assert asked.predict_proba_one(reviews[-1]) == copied.predict_proba_one(reviews[-1])

    dump = site.events.filter(type="review").select(
        "review_id", "user_id", "ip", "product_id", "rating", "text", "time"
    )
    dump = dump.with_columns(label=pl.col("review_id").is_in(reported))
    batch = dict(
        shillwatch.backtest(dump, label_delay=0).scores["review_id", "arrival_score"].rows()
    )
    later = site.truth.filter(pl.col("review_id").is_in(list(scores)[1_000:]))

    def grade(by_id):
        found = np.array([by_id[id_] for id_ in later["review_id"]])
        return Ranking(later["fake"].to_numpy(), found).average_precision()

    assert grade(scores) == pytest.approx(grade(batch), abs=0.03)


def test_the_detector_takes_scalars_of_pandas_and_names_a_bad_field():
    detector = shillwatch.Detector()
    plain = {"review_id": 1, "user_id": 7, "rating": 5, "time": datetime(2026, 3, 1)}
    typed = {"review_id": np.int64(1), "user_id": np.int32(7), "rating": np.float32(5), "ip": pd.NA}
    for time in (pd.Timestamp("2026-03-01"), np.datetime64("2026-03-01T00:00:00", "ns")):
        x = typed | {"time": time, "text": float("nan")}
        assert detector.predict_proba_one(x) == detector.predict_proba_one(plain)
    with pytest.raises(shillwatch.UserError, match="rating"):
        detector.learn_one({"rating": 11}, False)
    with pytest.raises(shillwatch.UserError, match="True or False"):
        detector.learn_one(plain, "genuine")
