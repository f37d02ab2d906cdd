"""Times, ratings, labels and ids as people and programs write them."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shillwatch.models.errors import UserError

EVENING = datetime(2024, 5, 23, 19, 5, tzinfo=UTC).timestamp()
MIDNIGHT = datetime(2024, 5, 23, tzinfo=UTC).timestamp()


def values(reading, field):
    return reading.events.filter(type="review").sort("review_id")[field].to_list()


def fakes(reading):
    return reading.truth.sort("review_id")["fake"].to_list()


@pytest.mark.parametrize(
    "written",
    [
        "2024-05-23T19:05:00Z",
        "2024-05-23T19:05:00.000Z",
        "2024-05-23T19:05",
        "2024-05-23 19:05:00.000000",
        "2024-05-24T03:05:00+08:00",
        "2024-05-24 00:35:00 +0530",
        "2024-05-23 14:05:00-05",
        "2024-05-23 19:05:00 UTC",
        "2024/5/23 19:05",
        "23.05.2024 19:05",
        "23.05.2024, 19:05:00",
        "5/23/2024 7:05 PM",
        "5/23/2024 7:05:00\u202fp.m.",
        "23-May-24 19:05",
        "May 23rd, 2024 at 12:05 pm PDT",
        "Thursday, 23 May 2024 19:05:00 GMT",
        "Thu May 23 19:05:00 +0000 2024",
        "Fri May 24 2024 03:05:00 GMT+0800 (China Standard Time)",
        "2024年5月23日 19:05",
        "2024年5月23日 午後7時05分",
        "2024년 5월 23일 오후 7:05",
        "23. Mai 2024 um 19:05 Uhr",
        "le 23 mai 2024 à 19h05",
        "23/5/2024 7:05 p. m.",
        "23.5.2024 klo 19.05",
        "2024-05-23 19:05 | Size: 42, pack of 12",
        "Posted 23 May 2024 19:05 by user 7",
        "2024年05月23日 星期四 下午7:05",
        "2024年5月23日19时05分",
        "２０２４－０５－２３ １９：０５",
        "20240523190500",
        "202405231905",
        "20240523T190500Z",
        "1716491100",
        "1716491100.0",
        "1716491100000",
        "1716491100000000",
        "1716491100000000000",
        "45435.795138889",
        "45435,795138889",
    ],
)
def test_times(written, column):
    assert values(column("time", [written]), "time") == [EVENING]
    assert values(column("time", ["2024-05-23", written]), "time") == [MIDNIGHT, EVENING]


@pytest.mark.parametrize(
    "written",
    ["20240523", "May 23, 2024", "05 23, 2024", "23rd of May 2024", "5/23/2024 12:00 AM", "45435"],
)
def test_dates(written, column):
    assert values(column("date", [written]), "time") == [MIDNIGHT]


@pytest.mark.parametrize(
    "written",
    [
        *("soon", "12", "31 Foo 2024", "2024-02-30", "2024-05-23 25:00", "inf"),
        *("1.71649E+09", "0001-01-01", "9999-12-31", "2024-05-23 19:05 CST", "2024-05-23 19:05 X"),
        *("5/23/24 7:05 PM CST", "Thu May 23 19:05:00 IST 2024", "30 February 2024"),
    ],
)
def test_what_is_no_time_is_rejected(written, column):
    [rejection] = column("time", ["2024-05-23", written, "2024-05-24"]).rejected
    assert rejection.line == 3
    assert rejection.cause.startswith("`time` is no date")


@pytest.mark.parametrize(
    "written",
    [
        *("11. März 2025", "11 mars 2025", "11 de marzo de 2025", "11 марта 2025 г."),
        *("11 Mart 2025", "11 Maret 2025", "11. maaliskuuta 2025", "2025. március 11."),
        *("11 tháng 3, 2025", "ngày 11 tháng 3 năm 2025", "11 มี.ค. 2568", "١١ مارس ٢٠٢٥"),
        *("11 मार्च 2025", "11-mrt-25", "Dienstag, 11. Mrz. 2025", "mar. 11 mars 2025"),
        *("Rezension aus Deutschland vom 11. März 2025", "Reviewed in India on 11 March 2025"),
        *("Reviewed in the United States on March 11, 2025", "2025年3月11日に日本でレビュー済み"),
        *("11MAR2025", "Mar 11, '25", "2025-Mar-11", "marzo 11, 2025", "Top 10 · March 11, 2025"),
    ],
)
def test_dates_in_any_language(written, column):
    assert days(column("date", [written])) == ["2025-03-11"]


def test_a_month_is_read_in_the_language_of_its_column(column):
    croatian = ["3. siječnja 2024.", "3. veljače 2024.", "3. listopada 2024."]
    assert days(column("date", croatian))[-1] == "2024-10-03"
    assert days(column("date", ["3 stycznia 2024", "3 listopada 2024"]))[-1] == "2024-11-03"
    assert days(column("date", ["3. marraskuuta 2024"])) == ["2024-11-03"]


@pytest.mark.parametrize(
    "cells",
    [
        ["May 2024", "Stayed in June 2024", "3 nights · July 2024", "Oct-19"],
        ["Séjour en février 2024", "maio de 2024"],
        ["2024-05", "06/2024", "2024年7月", "2023"],
        ["a week ago", "Edited 2 months ago", "yesterday"],
        ["vor 3 Tagen", "vor einem Jahr", "gerade eben"],
        ["3天前", "昨天 19:05", "05-23"],
    ],
)
def test_a_time_without_a_day_leaves_its_review_undated(cells, column):
    reading = column("date", cells)
    assert values(reading, "undated") == [True] * len(cells)
    assert any("names no day" in note for note in reading.notes)
    mixed = column("date", ["2024-05-23", *cells])
    assert values(mixed, "undated") == [None, *[True] * len(cells)]
    assert values(mixed, "time")[0] == MIDNIGHT


def test_an_undated_review_leaves_the_times_of_other_reports_alone(read):
    reading = read("id,text,date,reported_at\na,x y,2024-05-01,2024-05-23\nb,z w,yesterday,")
    assert reading.events.filter(type="label")["time"].to_list() == [MIDNIGHT]


FORMS = ["%d/%m/%Y %H:%M:%S", "%m-%d-%Y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S", "%B %d, %Y %X"]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4 * 10**9), max_size=8), st.sampled_from(FORMS))
def test_any_time_comes_back(read, seconds, form):
    seconds = [int(EVENING), *seconds]  # the 23rd settles the order
    epoch = datetime(1970, 1, 1)
    rows = [f"r{n};a b;{epoch + timedelta(seconds=s):{form}}" for n, s in enumerate(seconds)]
    assert values(read("\n".join(["id;text;date", *rows])), "time") == seconds


def days(reading):
    return [f"{datetime.fromtimestamp(time, UTC):%F}" for time in values(reading, "time")]


def test_one_date_settles_the_order_for_all(column):
    assert days(column("date", ["1/2/2024", "13/2/2024"])) == ["2024-02-01", "2024-02-13"]
    assert days(column("date", ["1/2/2024", "2/13/2024"])) == ["2024-01-02", "2024-02-13"]


def test_two_digit_years(column):
    expected = [f"2024-03-{day:02}" for day in (2, 9, 15, 21, 28)]
    for form in ("%d.%m.%y", "%m/%d/%y", "%y/%m/%d"):
        cells = [f"{datetime.fromisoformat(day):{form}}" for day in expected]
        assert days(column("date", cells)) == expected


@pytest.mark.parametrize("cells", [["1/2/2024", "3/4/2024"], ["13/2/2024", "2/14/2024"]])
def test_an_unsettled_order_is_a_question(cells, column):
    with pytest.raises(UserError, match="--date-order day-first or --date-order month-first"):
        column("date", cells)


def test_a_given_order(column):
    assert days(column("date", ["1/2/2024"], date_order="day-first")) == ["2024-02-01"]
    assert days(column("date", ["1/2/2024"], date_order="month-first")) == ["2024-01-02"]
    assert days(column("date", ["11/2/3"], date_order="year-first")) == ["2011-02-03"]


def test_a_time_zone_applies_only_to_times_without_one(column):
    cells = ["2024-05-24 03:05:00", "24.5.2024 3:05 CST", "2024-05-23T19:05:00Z", "1716491100"]
    for ordered in (cells, cells[::-1]):
        assert set(values(column("time", ordered, time_zone="Asia/Shanghai"), "time")) == {EVENING}


def test_the_hours_that_summer_time_skips_and_repeats(column):
    cells = ["2024-03-31 02:30:00", "2024-10-27 02:30:00"]
    assert values(column("time", cells, time_zone="Europe/Berlin"), "time") == [
        datetime(2024, 3, 31, 1, 30, tzinfo=UTC).timestamp(),
        datetime(2024, 10, 27, 0, 30, tzinfo=UTC).timestamp(),
    ]


def test_date_and_time_in_two_columns(read):
    reading = read("id,date,time,text\nr1,23/05/2024,7:05 PM,a b\nr2,23/05/2024,,c d")
    assert values(reading, "time") == [EVENING, MIDNIGHT]


@pytest.mark.parametrize(
    ("cells", "stars"),
    [
        (["4", "4,5", "0", "", "N/A", "0.5", "4.5E+00"], [4, 4.5, None, None, None, 1, 4.5]),
        (["4 stars", "3.0 out of 5 stars", "9/10", "80%", "★★☆☆☆"], [4, 3, 4.5, 4, 2]),
        (["5星", "四星", "3分", "力荐", "差评", "Two Stars"], [5, 4, 3, 5, 1, 2]),
        (["4 estrellas", "3,0 von 5 Sternen", "Note : 9/10", "2 étoiles sur 5"], [4, 3, 4.5, 2]),
        (["5つ星のうち4.0", "별표 5개 중 3개", "2 звезды", "5 नक्षत्र"], [4, 3, 2, 5]),
        (["Recommended", "Not Recommended"], [5, 1]),
        (["Не рекомендую", "Рекомендую"], [1, 5]),
        (["推荐", "不推荐"], [5, 1]),
        (["True", "False", "👍"], [5, 1, 5]),
        (["10", "8", "3", "1"], [5, 4, 1.5, 1]),
        (["50", "40", "10"], [5, 4, 1]),
        (["100", "80", "20"], [5, 4, 1]),
        (["1.0", "0.8", "0.2"], [5, 4, 1]),
    ],
)
def test_ratings(cells, stars, column):
    reading = column("rating", cells)
    assert values(reading, "rating") == stars
    assert any("rescaled" in note for note in reading.notes) == (cells[0] in "100 50 1.0")


@pytest.mark.parametrize("wild", ["45", "7", "-1", "inf", "1e999", "6/5", "good", "took 2 hours"])
def test_one_wild_rating_does_not_change_the_scale(wild, column):
    reading = column("rating", ["5", "4", "1", "2", wild])
    assert values(reading, "rating") == [5, 4, 1, 2]
    assert [row.line for row in reading.rejected] == [6]


def test_a_given_scale(column):
    with pytest.raises(UserError, match="thumbs"):
        column("rating", ["0", "1"])
    assert values(column("rating", ["0", "1"], rating_scale=(0, 1)), "rating") == [1, 5]
    with pytest.raises(UserError, match=r"--rating-scale=-1\.\.1"):
        column("rating", ["1", "1", "-1"])
    assert values(column("rating", ["-1", "1"], rating_scale=(-1, 1)), "rating") == [1, 5]
    assert values(column("rating", ["1", "6"], rating_scale=(6, 1)), "rating") == [5, 1]


@pytest.mark.parametrize(
    "pair",
    ["+ -", "1 0", "1.0 0.0", "Y N", "TRUE false", "Spam ham", "deceptive truthful", "是 否"],
)
def test_labels(pair, column):
    reading = column("label", [*pair.split(), ""])
    assert fakes(reading) == [True, False, False]
    labels = reading.events.filter(type="label")
    assert labels.select("review_id", "label", "source").rows() == [("r00", "fake", "filter")]


def test_a_column_that_marks_the_genuine(column):
    assert fakes(column("is_genuine", ["1", "0", ""])) == [False, True, False]


@pytest.mark.parametrize("pair", ["-1 1", "1 2", "CG OR", "negative positive", "fake true"])
def test_unclear_labels_are_a_question(pair, column):
    with pytest.raises(UserError, match="--fake-value"):
        column("label", pair.split())
    assert fakes(column("label", pair.split(), fake_value=pair.split()[0])) == [True, False]


def test_a_fake_value_that_never_occurs(column):
    with pytest.raises(UserError, match="holds `a`, `b`, but never --fake-value `c`"):
        column("label", ["a", "b"], fake_value="c")
    assert fakes(column("label", ["a", "b", "c"], fake_value="a,c")) == [True, False, True]


def test_ids_stay_as_written(column):
    ids = ["9007199254740993", "123456789012345678901234567890", "007", "1e5", "a.0", "unknown"]
    assert values(column("user", [*ids, "12.0"]), "user_id") == [*ids, "12"]


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        *(("user_id", name) for name in ("a***1", "张*", "138****1234", "匿名用户", "1.23457E+17")),
        *(("ip", address) for address in ("203.0.*.*", "203.0.113.xxx")),
    ],
)
def test_masked_and_rounded_ids_link_nothing(field, cell, column):
    reading = column(field, [cell, cell, "kept"])
    assert values(reading, field) == [None, None, "kept"]
    assert any("link nothing" in note and cell in note for note in reading.notes)
