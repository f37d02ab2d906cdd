import json
import time
from datetime import UTC, datetime

import msgspec
from xxhash import xxh3_64_hexdigest

from shillwatch.models.schema.events import Erase, Label, Review
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from tests.stream_app.kafka.support import publish, records_of, shillwatch


def sent_events(settings):
    records = records_of(settings, settings.events_topic)
    events = ((r.key, msgspec.json.decode(r.value, type=Erase | Label | Review)) for r in records)
    return sorted(events, key=lambda pair: pair[1].time)


def test_a_log_is_sent_keyed_and_its_bad_row_is_kept(settings):
    bad = '{"type": "review", "review_id": "r2", "rating": "five"}'
    log = [
        '{"type": "review", "review_id": "r1", "text": "好吃\\n", "rating": 5, "time": 1e9}',
        bad,
        '{"type": "erase", "user_id": "u1", "time": 1.1e9}',
    ]
    done = shillwatch("send", "-", stdin="\n".join(log))
    assert "Sent 2 events" in done.stdout
    assert "Kept 1 rejected row" in done.stdout
    assert sent_events(settings) == [
        (b"r1", Review(review_id="r1", text="好吃\n", rating=5, time=1e9)),
        (xxh3_64_hexdigest(b"u1").encode(), Erase(user_id="u1", time=1.1e9)),
    ]
    letter = json.loads(shillwatch("dead-letters", "list").stdout)
    assert (letter["origin"], letter["text"]) == ("stdin:2", bad)
    assert "rating" in letter["cause"]


def test_events_without_times_are_dated_now_in_their_own_order(settings):
    labels = ["fake", "none", "genuine"]
    log = [json.dumps({"type": "label", "review_id": "r1", "label": label}) for label in labels]
    before = time.time()
    shillwatch("send", "-", stdin="\n".join(log))
    events = [event for _, event in sent_events(settings)]
    assert [event.label for event in events] == labels
    assert before < events[0].time < events[1].time < events[2].time < time.time()


def test_a_dumps_labels_become_reports_that_are_not_in_the_future(settings, tmp_path):
    dump = tmp_path / "reviews.csv"
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    dump.write_text(f"review_id,user_id,time,label\nr1,u1,{now},fake\nr2,u2,{now},genuine\n")
    assert shillwatch("send", dump, "--label-delay", "2d").returncode == 0
    *reviews, (key, report) = sent_events(settings)
    assert {review.user_id for _, review in reviews} == {"u1", "u2"}
    assert (key, report.label) == (b"r1", "fake")
    assert report.time < time.time()


def test_a_file_of_reports_without_times_is_dated_now(settings, tmp_path):
    (tmp_path / "reports.csv").write_text("review_id,label\nr1,fake\n")
    before = time.time()
    assert shillwatch("send", tmp_path / "reports.csv").returncode == 0
    ((_, report),) = sent_events(settings)
    assert before < report.time < time.time()


def test_resending_takes_valid_letters_once_at_their_first_time(settings):
    valid = b'{"type": "label", "review_id": 7, "label": "fake"}'
    letters = [
        dead_letter(settings, original, cause="a cause", origin=origin, time=1e9)
        for origin, original in [("t:0:1", valid), ("t:0:1", valid), ("t:0:2", b"\xff")]
    ]
    publish(settings, letters)
    assert len(shillwatch("dead-letters", "list").stdout.splitlines()) == 2
    assert "No dead letter comes from t:9:9" in shillwatch("dead-letters", "resend", "t:9:9").stderr
    done = shillwatch("dead-letters", "resend")
    assert "Still not valid, and not sent: 1." in done.stderr
    assert sent_events(settings) == [(b"7", Label(review_id=7, label="fake", time=1e9))]
