"""Order, made-up times, delayed labels, repeats, reports and event logs."""

import json
import time
from itertools import permutations

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import FAKE, UNLABELLED
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.reading.source import BLOCK_BYTES
from shillwatch.replay.runner import Replay

DAY = 86_400


def dump(numbers, timed=True):
    header, date = ("id,user,label,date", ",2024-05-23") if timed else ("id,user,label", "")
    return "\n".join([header, *(f"r{n:03},u{n},{int(n < 100)}{date}" for n in numbers)])


def log(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def review(review_id, **fields):
    return {"type": "review", "review_id": review_id} | fields


def of_type(reading, kind):
    return reading.events.filter(type=kind)


@pytest.mark.parametrize("timed", [True, False])
def test_neither_ids_nor_row_order_decide_a_tie(timed, read):
    reading = read(dump(range(200), timed))
    fakes_in_first_half = (of_type(reading, "review")["review_id"][:100] < "r100").sum()
    assert 35 < fakes_in_first_half < 65
    assert reading.timed == timed
    assert reading.events["time"].is_sorted()
    assert reading.events["time"].max() < time.time()


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(70, 130), min_size=1, unique=True), st.booleans())
def test_cutting_or_shuffling_a_dump_changes_nothing_that_remains(read, kept, timed):
    whole = read(dump(range(70, 131), timed), reported=0.5).events
    part = read(dump(kept, timed), reported=0.5).events
    assert part.equals(whole.filter(pl.col("review_id").is_in([f"r{n:03}" for n in kept])))


def test_labels_follow_their_reviews_within_a_week(read):
    reading = read(dump(range(200)))
    delays = of_type(reading, "label")["time"] - reading.events["time"][0]
    assert delays.len() == 100
    assert 0 < delays.min() < DAY < 6 * DAY < delays.max() <= 7 * DAY


@pytest.mark.parametrize("delay", [0, 3600])
def test_a_fixed_delay(delay, read):
    events = read(dump([1]), label_delay=delay).events
    assert events["type"].to_list() == ["review", "label"]
    assert events["time"].diff()[1] == delay


def test_hidden_fakes_stay_in_the_truth_and_out_of_the_events(read):
    reading = read(dump(range(200)), reported=0.3)
    sent = set(of_type(reading, "label")["review_id"])
    assert 15 < len(sent) < 45
    assert set(reading.truth.filter("reported")["review_id"]) == sent
    assert reading.truth["fake"].sum() == 100
    assert of_type(reading, "review")["label"].count() == 0
    assert sent != set(of_type(read(dump(range(200)), reported=0.3, seed=1), "label")["review_id"])


def test_a_dump_that_dates_its_reports(read):
    reading = read("id,text,date,reported_at\na,x y,2024-05-01,2024-06-01\nb,z w,2024-05-02,")
    assert of_type(reading, "label").select("review_id", "time").rows() == [("a", 1717200000.0)]


def test_derived_ids_are_fixed_and_count_a_repeat_once(read):
    reading = read("user,date,text\nann,2024-05-01,x\nann,2024-05-01,x\nann,2024-05-02,x")
    assert reading.events.height == 2
    assert reading.events["review_id"][0] == "b858ea9fb553eca0"  # snapshots rely on it
    assert "1 exact repeat of another row counted once" in reading.notes


def test_copies_by_different_people_are_not_repeats(read):
    assert read("nick,date,text\na***1,2024-05-01,x\nb***2,2024-05-01,x").events.height == 2
    assert read("order,text\n1,Great stay\n2,Great stay").events.height == 2


@pytest.mark.parametrize(
    ("header", "row", "reviews"),
    [
        ("date,stars", "2024-05-01,5", 3),
        ("date,stars", "2024-05-01 09:31:07,5", 3),
        ("user,date,stars", "Anonymous,2024-05-01,5", 3),
        ("text", "Best inn ever", 3),
        ("product,date,text", "inn,2024-05-01,Nice", 3),
        ("user,stars", "ann,5", 1),
        ("date,text", "2024-05-01 09:31:07,Nice", 1),
        ("product,text", "inn," + "Long walk. " * 20, 1),
    ],
)
def test_equal_rows_count_once_only_if_they_cannot_be_equal_by_chance(header, row, reviews, read):
    ids = set(read("\n".join([header, row, row, row])).events["review_id"])
    assert len(ids) == reviews
    assert read(f"{header}\n{row}").events["review_id"][0] in ids


@pytest.mark.parametrize(
    ("header", "one", "other"),
    [("room", "12", "14"), ("title", "Good", "Bad"), ("ip", "1.2.*.*", "3.4.*.*")],
)
def test_rows_that_differ_in_any_column_are_never_merged(header, one, other, read):
    opening = f"user,date,text,{header}\n"
    first, second = (f"ann,2024-05-01,x y,{cell}\n" for cell in (one, other))
    for files in ([opening + first + second + first], [opening + first, opening + second]):
        ids = read(*files).events["review_id"].sort().to_list()
        assert ids == [read(opening + first).events["review_id"][0], f"{ids[0]}~2"]


def test_rows_that_differ_in_a_time_without_a_day_are_not_merged(read):
    assert read("user,date,stars\nann,May 2024,5\nann,June 2024,5").events.height == 2


def test_an_empty_column_leaves_derived_ids_alone(read):
    assert read("stars,text,\n4,a b,\n5,c d,").events.equals(
        read("stars,text\n4,a b\n5,c d").events
    )


def test_an_edit_keeps_its_id_and_a_stranger_does_not(read):
    rows = ["1,ann,2024-05-01,x", "1,ann,2024-05-02,y", "1,bo,2024-05-03,z"]
    ids = read("\n".join(["id,user,date,text", *rows])).events["review_id"]
    assert ids[0] == ids[1] == "1"
    assert ids[2].startswith("1~")


def test_an_id_column_that_is_not_the_reviews(read):
    with pytest.raises(UserError, match="--column review_id=none"):
        read("id,text\np1,a b\np1,c d\np1,e f")


@pytest.mark.parametrize(
    "reports",
    [
        "a2\na4\n",
        "review_id\na2\na4\na4",
        "review_id,reason\na2,advert\na4,paid",
        "id,label,user\na1,genuine,mod\na2,fake,mod\na4,fake,mod",
        '{"review_id": "a2"}\n{"review_id": "a4"}',
    ],
)
def test_a_file_of_reports(reports, read, rows, as_csv, clean):
    reading = read(reports, as_csv(rows), label_delay=60)
    assert of_type(reading, "review").equals(clean)
    assert of_type(reading, "label").select("review_id", "time").rows() == [
        ("a2", clean["time"][1] + 60),
        ("a4", clean["time"][3] + 60),
    ]
    assert reading.truth is None


def test_reports_keep_their_own_times_and_strays_are_counted(read, rows, as_csv):
    reading = read(as_csv(rows), "review_id,time\na1,2024-06-01\nzz,2024-06-02")
    assert of_type(reading, "label")["time"].to_list() == [1717200000, 1717200000 + DAY]
    assert "1 report named no review of these files" in reading.notes


def test_column_numbers_for_a_dump_leave_its_reports_alone(read):
    columns = {"time": "1", "review_id": "2", "text": "3"}
    reading = read("2024-05-01,a,x y\n2024-05-02,b,z w", "id,time\nb,2024-06-01", columns=columns)
    assert of_type(reading, "label")["review_id"].to_list() == ["b"]


def test_other_files_with_ids_never_pass_for_reports(read, rows, as_csv):
    with pytest.raises(UserError, match="`helpful` is no part of a report"):
        read(as_csv(rows), "review_id,helpful\na1,3\na2,0")
    for alone in ("id,date,label,Meinung\n1,2024-05-01,1,gut", "review_id\na1", "a1\na2"):
        with pytest.raises(UserError, match="--column"):
            read(alone)


def test_labelled_reports_can_be_read_alone(read):
    events = read("review_id,reported_at\na1,2024-06-01").events
    assert events.select("type", "review_id", "time").rows() == [("label", "a1", 1717200000)]


EVENTS = [
    {"type": "label", "review_id": "z", "label": "genuine", "source": "analyst"},
    review("z", time=500),
    review(7, user_id=8),
    {"type": "trust", "kind": "ip", "id": "::1", "time": 900},
    review("early", time="1970-01-01T00:01:40Z"),
    {"type": "erase", "user_id": 8, "time": 500},
]


@pytest.mark.parametrize(
    "content",
    [log(*EVENTS), "\ufeff" + log(*EVENTS), log(*EVENTS).encode("utf-16"), json.dumps(EVENTS)],
)
def test_a_log_keeps_its_order_within_equal_times(content, read):
    reading = read(content)
    assert reading.events.select("type", "review_id", "time").rows() == [
        ("review", "early", 100),
        ("label", "z", 500),
        ("review", "z", 500),
        ("review", "7", 500),
        ("erase", None, 500),
        ("trust", None, 900),
    ]
    assert reading.timed
    assert reading.truth is None


def test_a_log_without_times_keeps_its_order(read):
    reading = read(log(*map(review, "cab")))
    assert reading.events["review_id"].to_list() == ["c", "a", "b"]
    assert not reading.timed


def test_logged_labels_without_times_follow_a_dump(read, rows, as_csv):
    reading = read(log({"type": "label", "review_id": "a1", "label": "fake"}), as_csv(rows))
    assert reading.events["type"][-1] == "label"
    assert reading.timed


def test_a_log_of_several_blocks_knows_its_lines(read):
    good = log(*(review(n, time=n, text="好" * 500) for n in range(BLOCK_BYTES // 2_000)))
    lines = good.count("\n")
    bad = [b"not json", b"", log(review("r", rating=9)).strip().encode(), b'{"type": "\xff"}']
    reading = read(good.encode() + b"\n".join(bad) + b"\n" + good.encode())
    assert reading.events.height == 2 * lines
    assert [row.line - lines for row in reading.rejected] == [1, 3, 4]
    assert "rating" in reading.rejected[1].cause
    assert reading.rejected[2].content == r'{"type": "\xff"}'


def test_a_log_says_which_keys_it_ignores(read):
    reading = read(log(review("r", stars=4, user_id="u", user_name="Ann")))
    assert any("no field `stars`, so" in note for note in reading.notes)


def label(review_id, value, **fields):
    return {"type": "label", "review_id": review_id, "label": value} | fields


@pytest.fixture
def replayed(save):
    """The store after logs were replayed, each resuming from the one before."""

    def replay_all(*contents, **options):
        replay = Replay()
        for content in contents:
            replay.feed(read_inputs([save(content)], ReadOptions(**options), replay.store).events)
        return replay.reviews

    return replay_all


@pytest.mark.parametrize("ratings", list(permutations([1, 2, 3])))
def test_the_last_undated_edit_and_label_win(ratings, replayed):
    edits = [review("a", rating=rating) for rating in ratings]
    reviews = replayed(log(review("a", time=500), *edits, label("a", "none"), label("a", "fake")))
    assert reviews[["rating", "filter"]].tolist() == [(10 * ratings[-1], FAKE)]


def test_undated_labels_after_a_dump_keep_their_order(read, rows, as_csv):
    times = read(log(label("a1", "none"), label("a1", "fake")), as_csv(rows)).events["time"]
    assert times[-3] < times[-2] < times[-1]


@pytest.mark.parametrize("start", [0, 1, 3])
def test_an_undated_log_resumes_as_if_unbroken(start, replayed):
    events = [review("a"), review("b"), label("a", "fake"), label("a", "none"), review("c")]
    fields = ["key", "time", "filter", "filter_time"]
    resumed = replayed(log(*events[:3]), log(*events[start:]))
    assert resumed[fields].tolist() == replayed(log(*events))[fields].tolist()


def test_an_undated_withdrawal_outranks_a_saved_label(replayed):
    saved = log(review("a", time=1.7e9), label("a", "fake", time=1.7e9 + 5))
    assert replayed(saved, log(label("a", "none")))["filter"].tolist() == [UNLABELLED]


def test_an_undated_report_follows_its_saved_review(replayed):
    reviews = replayed(log(review("a", time=1.7e9)), "review_id,label\na,fake", label_delay=60)
    assert reviews["filter_time"].tolist() == [1.7e9 + 60]
