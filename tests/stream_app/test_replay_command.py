import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import polars as pl
import pytest

from benchmarks.service_rig import fold
from shillwatch.models.alerts.outgoing import review_alerts_of
from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import is_open
from shillwatch.models.state.store import Changes, Notices, Position
from shillwatch.replay import results
from shillwatch.replay.out_folder import OutFolder
from shillwatch.replay.outcome import open_subject_alerts
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.replay.simulator.files import write_simulation
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from tests.models.sites import traffic

COMMAND = Path(sys.executable).with_name("shillwatch")
EXAMPLE = Path(__file__).parents[2] / "examples" / "reviews.csv"


@pytest.fixture
def run(tmp_path):
    def replay(*arguments, stdin=None):
        command = [COMMAND, "replay", *arguments]
        return subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)

    return replay


def log(*events):
    return "".join(json.dumps({"type": "review", "time": 1e9} | each) + "\n" for each in events)


def table(folder):
    with (folder / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_example_gives_every_file(run, tmp_path):
    assert run(EXAMPLE, "--out", "out").returncode == 0
    scores = table(tmp_path / "out")
    assert list(scores[0])[:5] == ["review_id", "arrival_score", "score", "flagged", "reasons"]
    assert (
        len(scores) == json.loads((tmp_path / "out/metrics.json").read_text())["reviews"] == 2_500
    )
    assert [each["time"] for each in scores] == sorted(each["time"] for each in scores)
    assert all(each["reasons"] for each in scores if each["flagged"] == "1" and not each["label"])
    latest = {each["alert_id"]: each for each in lines(tmp_path / "out/alerts.jsonl")}
    alerted = {
        each["subject"]
        for each in latest.values()
        if each["kind"] == "review" and each["status"] != "retracted"
    }
    assert alerted == {each["review_id"] for each in scores if float(each["score"]) >= 0.5}
    assert "<svg" in (tmp_path / "out/report.html").read_text()


def test_without_a_sweep_the_score_is_that_on_arrival(run, tmp_path):
    run(EXAMPLE, "--out", "out", "--no-sweep")
    unlabelled = [each for each in table(tmp_path / "out") if not each["label"]]
    assert unlabelled
    assert all(each["score"] == each["arrival_score"] for each in unlabelled)


def test_save_and_resume_give_the_scores_of_one_run(run, tmp_path):
    subprocess.run([COMMAND, "simulate", "--reviews", "1500", "--out", tmp_path], check=True)
    events = (tmp_path / "events.jsonl").read_text().splitlines(keepends=True)
    graded = run("events.jsonl", "--out", "whole", "--truth", "truth.csv")
    assert "Against the hidden fakes" in graded.stdout
    run("-", "--out", "first", "--save", "state", stdin="".join(events[:900]))
    run("-", "--out", "second", "--resume", "state", "--save", "state", stdin="".join(events[900:]))
    assert table(tmp_path / "second") == table(tmp_path / "whole")


def test_a_bad_line_is_set_aside_and_the_rest_scored(run, tmp_path):
    events = log({"review_id": "a"}, {"review_id": "b", "rating": "five"}, {"review_id": "c"})
    result = run("-", "--out", "out", stdin=events)
    assert "set aside 1 row" in result.stdout
    assert "uncalibrated" in result.stdout
    assert {each["review_id"] for each in table(tmp_path / "out")} == {"a", "c"}
    (rejected,) = lines(tmp_path / "out/rejected.jsonl")
    assert rejected["line"] == 2
    assert "rating" in rejected["cause"]


def test_a_log_of_labels_alone_gives_an_empty_result(run, tmp_path):
    result = run(
        "-", "--out", "out", stdin=log({"type": "label", "review_id": "a", "label": "fake"})
    )
    assert result.returncode == 0, result.stderr
    assert table(tmp_path / "out") == []


def test_the_scores_open_in_a_spreadsheet_as_text(run, tmp_path):
    hostile = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1+1"]
    events = [
        dict.fromkeys(("review_id", "user_id", "ip", "product_id", "text"), each)
        for each in hostile
    ]
    result = run("-", "--out", "out", stdin=log(*events, {"review_id": "-7", "text": "很好吃"}))
    assert (tmp_path / "out/scores.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    scores = {each["review_id"]: each for each in table(tmp_path / "out")}
    assert scores.pop("-7")["text"] == "很好吃"
    for each in hostile:
        assert {scores["'" + each][name] for name in events[0]} == {"'" + each}
    assert "leading '" in result.stdout


def test_ids_join_exactly_in_the_parquet_file(run, tmp_path):
    ids = ["-Ab3", "'-Ab3", "007"]
    run("-", "--out", "out", stdin=log(*({"review_id": each, "user_id": each} for each in ids)))
    scores = pl.read_parquet(tmp_path / "out/scores.parquet")
    assert sorted(scores["review_id"]) == sorted(scores["user_id"]) == sorted(ids)
    assert scores.columns == list(table(tmp_path / "out")[0])
    assert scores["time"].dt.epoch("s").to_list() == [10**9] * 3


def test_a_console_that_lacks_the_characters_of_a_header(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "reviews.csv").write_text("评分,评论内容\n5,很好吃\n", encoding="utf-8")
    result = run("reviews.csv", "--out", "out")
    assert result.returncode == 0, result.stderr
    assert r"\u8bc4\u5206 -> rating" in result.stdout


def test_it_overwrites_its_own_results_and_nothing_else(run, tmp_path):
    events = log({"review_id": "a"})
    assert [run("-", "--out", "out", stdin=events).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "scores.csv").write_text("mine")
    for arguments in (
        ["--out", "."],
        ["--out", "out", "--save", "scores.csv"],
        ["--out", "scores.csv"],
    ):
        refused = run("-", *arguments, stdin=events)
        assert refused.returncode == 1
        assert "scores.csv" in refused.stderr
        assert "Traceback" not in refused.stderr
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_a_folder_of_the_first_release_is_its_own_but_for_a_parquet_file_added_to_it(tmp_path):
    (tmp_path / ".written-by").write_text("shillwatch replay\n")
    (tmp_path / "scores.csv").write_text("old")
    OutFolder(tmp_path, "replay", results.RESULT_FILES)
    (tmp_path / "scores.parquet").write_text("mine")
    with pytest.raises(UserError, match=r"scores\.parquet exists"):
        OutFolder(tmp_path, "replay", results.RESULT_FILES)


def test_an_interrupted_run_leaves_no_half_written_result(tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        OutFolder(tmp_path, "replay", results.RESULT_FILES).writing() as folder,
    ):
        (folder / "scores.csv").write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_budget_without_sweeps_is_refused_and_not_ignored(run):
    result = run(EXAMPLE, "--out", "out", "--no-sweep", "--alert-budget", "5")
    assert result.returncode == 1
    assert "--no-sweep" in result.stderr


def test_a_backtest_says_what_it_cannot_know(run, tmp_path):
    """The labels mark only some kinds of campaign."""
    site = simulate(SimulationOptions(12_000, seed=1, text="none", filter="kind"))
    write_simulation(site, tmp_path, dump=True)
    said = run("reviews.csv", "--reported", "0.3", "--out", "out").stdout
    page = (tmp_path / "out/report.html").read_text()
    for words in ("hidden by whole products", "Recall counts only the fakes that your labels mark"):
        assert words in said
        assert words in page
    assert "act together drew next to no reports" in page
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["hidden_groups"]["ap"] > 3 * metrics["hidden_groups"]["fake_share"]
    others = site.truth.filter(pl.col("fake") & ~pl.col("reported"))
    flags = pl.read_parquet(tmp_path / "out/scores.parquet").join(others, on="review_id")["flagged"]
    assert flags.mean() > 0.55


def still_open(*folders):
    """What one consumer holds after these runs' alerts, of which no two share a revision."""
    messages = [alert for folder in folders for alert in lines(folder / "alerts.jsonl")]
    assert len({(each["alert_id"], each["revision"]) for each in messages}) == len(messages)
    return {id_: a for id_, a in fold(messages, "alert_id").items() if a["status"] != "retracted"}


def test_a_snapshot_holds_the_alerts_and_reasons_of_its_replay(run, tmp_path):
    traffic().events.write_ndjson(tmp_path / "log.jsonl")
    assert not run("log.jsonl", "--out", "a", "--alert-threshold", "0.8", "--save", "s").returncode
    store = load_snapshot(tmp_path / "s").store
    reviews = store.tables["reviews"].all
    reviews = reviews[is_open(reviews["verdict"])]
    ids = store.content(reviews["key"])["review_id"]
    stored = review_alerts_of(Notices(store.schema, reviews, ids)) + open_subject_alerts(store)

    def essence(alerts):
        return {a["alert_id"]: (a["revision"], a["score"], a["subject"]) for a in alerts}

    assert essence(msgspec.to_builtins(stored)) == essence(still_open(tmp_path / "a").values())


def test_a_chain_of_resumed_runs_leaves_the_open_alerts_of_an_unbroken_one(run, tmp_path):
    events, parts = traffic().events, ["a", "b", "c"]
    events.write_ndjson(tmp_path / "whole.jsonl")
    assert not run("whole.jsonl", "--out", "whole").returncode
    for name, part in zip(
        parts, [events[:1_500], events[1_500:3_900], events[3_900:]], strict=True
    ):
        part.write_ndjson(tmp_path / f"{name}.jsonl")
        resume = ["--resume", "s"] * (name != "a")
        assert not run(f"{name}.jsonl", "--out", name, "--save", "s", *resume).returncode
    chained, whole = (
        still_open(*(tmp_path / name for name in parts)),
        still_open(tmp_path / "whole"),
    )
    assert {id_: a["score"] for id_, a in chained.items()} == {
        i: a["score"] for i, a in whole.items()
    }
    assert not run("-", "--out", "d", "--resume", "s", stdin=log({"review_id": "last"})).returncode
    for name in ("c", "d"):
        report, file = (
            (tmp_path / name / each).read_text() for each in ("report.html", "alerts.jsonl")
        )
        named = re.findall(r"Alert (campaign-\w+) (in|is unchanged)", report)
        assert named
        assert all((id_ in file) == (where == "in") for id_, where in named)


def test_saving_replaces_no_backup_unasked(run, tmp_path):
    assert not run("-", "--out", "o", "--save", "s", stdin=log({"review_id": "r"})).returncode
    store = load_snapshot(tmp_path / "s").store
    store.commit(Changes(positions={0: Position(5, 0.0)}))
    save_snapshot(store, tmp_path / "s")
    refused = run("-", "--out", "o", "--save", "s", stdin=log({"review_id": "r"}))
    assert "is a backup of a live service" in refused.stderr


def test_an_event_dated_in_the_future_takes_effect_at_its_place_in_the_log(run, tmp_path):
    label = {"type": "label", "review_id": "r"}
    events = log(
        {"review_id": "r", "text": "first"},
        {"review_id": "r", "text": "wild", "time": 4e9},
        label | {"label": "fake", "time": 4e9},
        {"type": "erase", "user_id": "u", "time": 4e9},
        {"review_id": "r", "text": "last", "user_id": "u", "time": 1e9 + 60},
        label | {"label": "genuine", "time": 1e9 + 120},
    )
    assert not run("-", "--out", "out", stdin=events).returncode
    assert [(row["text"], row["label"]) for row in table(tmp_path / "out")] == [("last", "genuine")]
