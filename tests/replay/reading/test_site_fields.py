"""The fields that a site declares itself, in every format."""

import io
import json
from datetime import UTC, datetime

import polars as pl
import pytest

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import site_field
from shillwatch.models.schema.frames import event_objects

DECLARED = (
    site_field("device", "source"),
    site_field("verified", "boolean"),
    site_field("price", "number"),
    site_field("plan", "category"),
    site_field("born", "time"),
)
BORN = datetime(1931, 4, 20, tzinfo=UTC)
TYPED = pl.DataFrame(
    {
        "review_id": ["a", "b", "c"],
        "text": ["No towels", "Warm bread", "Slow coffee"],
        "device": [None, "007", "d2"],
        "verified": [None, True, False],
        "price": [None, 1234.5, -3.0],
        "plan": [None, "gold", "a***1"],
        "born": [None, BORN.replace(tzinfo=None), datetime(2001, 9, 9, 1, 46, 40)],
    }
)
EXPECTED = [
    {},
    {"device": "007", "verified": True, "price": 1234.5, "plan": "gold", "born": BORN.timestamp()},
    {"device": "d2", "verified": False, "price": -3.0, "plan": "a***1", "born": 1e9},
]


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def site_values(reading):
    events = event_objects(reading.events.sort("review_id"))
    return [{f.key: event[f.key] for f in DECLARED if f.key in event} for event in events]


def without_gaps(frame):
    records = map(json.loads, frame.write_ndjson().splitlines())
    return "\n".join(json.dumps({k: v for k, v in r.items() if v is not None}) for r in records)


FORMATS = {
    "csv": lambda frame: frame.write_csv(),
    "csv with decimal commas": lambda frame: frame.write_csv(separator=";", decimal_comma=True),
    "other spelling": lambda frame: frame.rename(str.upper).write_csv(),
    "json": lambda frame: frame.write_json(),
    "json lines without gaps": without_gaps,
    "excel": lambda frame: saved(frame.write_excel),
    "parquet": lambda frame: saved(frame.write_parquet),
    "event log": lambda frame: frame.with_columns(type=pl.lit("review")).write_ndjson(),
}


@pytest.mark.parametrize("form", FORMATS)
def test_every_format(form, read):
    reading = read(FORMATS[form](TYPED), declared=DECLARED)
    assert site_values(reading) == EXPECTED
    assert not reading.rejected


@pytest.mark.parametrize("form", ["json", "json lines without gaps", "parquet"])
def test_inner_keys(form, read):
    nested = TYPED.select("review_id", "text", order=pl.struct("price", "verified"))
    declared = (site_field("order.price", "number"), site_field("verified", "boolean"))
    reading = read(FORMATS[form](nested), declared=declared, columns={"verified": "order.verified"})
    events = reading.events.sort("review_id")
    assert events["number:order.price"].to_list() == [None, 1234.5, -3]
    assert events["boolean:verified"].to_list() == [None, True, False]


@pytest.mark.parametrize("form", ["csv", "json", "excel", "parquet", "event log"])
@pytest.mark.parametrize(
    ("key", "bad"),
    [("verified", "maybe"), ("price", "cheap"), ("born", "1899-01-01"), ("plan", "x" * 513)],
)
def test_a_bad_value_rejects_its_row_and_names_the_field(form, key, bad, read):
    frame = TYPED.select("review_id", "text", pl.Series(key, [None, bad, None]))
    reading = read(FORMATS[form](frame), declared=DECLARED)
    assert sorted(reading.events["review_id"]) == ["a", "c"]
    [rejection] = reading.rejected
    assert key in rejection.cause


def test_a_field_without_a_column_is_mentioned(read):
    reading = read(TYPED.write_csv(), declared=(site_field("card", "source"),))
    assert reading.notes[-1].startswith("Missing evidence") and "card" in reading.notes[-1]


def test_an_option_names_or_ignores_the_column(read):
    dump = TYPED.rename({"device": "Gerät"}).write_csv()
    reading = read(dump, declared=DECLARED, columns={"device": "Gerät", "price": "none"})
    assert [each.get("device") for each in site_values(reading)] == [None, "007", "d2"]
    assert reading.events["number:price"].count() == 0


RIVALS = {
    "shop": ("target", ["inn", "café", "inn"]),  # a name of the product
    "score": ("number", [4, 2, 5]),  # a name of the rating
    "title": ("category", ["Dr", "Ms", "Mr"]),
    "nachte": ("number", [5, 2, 4]),  # would be taken as the rating for what it holds
    "seit": ("time", ["2020-01-05", "2021-03-09", "2019-11-30"]),
    "card": ("source", [None, "c1", "c2"]),
}


@pytest.mark.parametrize("form", ["csv", "json lines without gaps"])
@pytest.mark.parametrize("others", [{}, {"user": ["u1", "u2", "u3"]}])
@pytest.mark.parametrize("name", RIVALS)
def test_a_declared_field_comes_first_and_changes_no_id(name, others, form, read):
    kind, cells = RIVALS[name]
    dump = FORMATS[form](pl.DataFrame({"text": TYPED["text"], name: cells} | others))
    field = site_field(name, kind)
    reading = read(dump, declared=(field,))
    assert [use.field for use in reading.columns if use.column == name] == [name]
    assert reading.events[field.frame_column].count() == len(list(filter(None, cells)))
    assert sorted(reading.events["text"]) == sorted(TYPED["text"])
    assert sorted(reading.events["review_id"]) == sorted(read(dump).events["review_id"])


def test_a_column_that_an_option_gives_to_a_built_in_field_serves_both(read):
    shop = site_field("shop", "target")
    events = read("shop,text\ninn,a b", declared=(shop,), columns={"product_id": "shop"}).events
    assert events.select("product_id", shop.frame_column).row(0) == ("inn", "inn")


def test_masked_ids_of_a_link_link_nothing(column):
    reading = column("device", ["a***1", "1.2E+17", "12.0"], declared=DECLARED)
    assert [each.get("device") for each in site_values(reading)] == [None, None, "12"]


@pytest.mark.parametrize(
    "pair",
    ["TRUE FALSE", "1 0", "1.0 0.0", "Y N", "t f", "WAHR FALSCH", "oui non", "是 否", "✓ ✗"],
)
def test_booleans(pair, column):
    reading = column("verified", [*pair.split(), "", "N/A", "-"], declared=DECLARED)
    assert [each.get("verified") for each in site_values(reading)] == [True, False, *[None] * 3]


def test_a_column_of_other_words_says_what_to_do(column):
    with pytest.raises(UserError, match=r"`verified` is neither.*`category`.*verified=none"):
        column("verified", ["Verified Purchase"] * 2, declared=DECLARED)


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "12", "-0.25"],
        ["1,234.50", "12", "−.25"],
        ["1.234,5", "12", "-0,25"],
        ["1\u202f234,50 €", "12 €", "-0,25 €"],
        ["$1,234.50", "$12", "-$0.25"],
        ["1'234.5", "１２", "-2.5E-01"],
    ],
)
def test_numbers(cells, column):
    reading = column("price", [*cells, "", "NaN", "-"], declared=DECLARED)
    assert [each.get("price") for each in site_values(reading)] == [1234.5, 12, -0.25, *[None] * 3]


@pytest.mark.parametrize(
    ("cells", "cause"), [(["1,5", "2.5"], "one decimal mark"), (["$5", "5 €"], "one unit")]
)
def test_numbers_of_two_kinds_are_refused(cells, cause, column):
    with pytest.raises(UserError, match=f"`price` has both.*{cause}"):
        column("price", cells, declared=DECLARED)


@pytest.mark.parametrize(("cell", "number"), [("1,200", 1200), ("1.200", 1.2)])
def test_a_mark_that_could_be_either_is_mentioned(cell, number, column):
    reading = column("price", [cell, "7"], declared=DECLARED)
    assert site_values(reading)[0] == {"price": number}
    assert any(f"`{cell}`, read as" in note for note in reading.notes)


@pytest.mark.parametrize("written", ["20.04.1931", "April 20, 1931", "20 avril 1931", "19310420"])
def test_times_before_1970(written, column):
    assert site_values(column("born", [written], declared=DECLARED)) == [{"born": BORN.timestamp()}]


def test_a_time_without_a_day_is_a_bad_value(column):
    reading = column("born", ["1931-04-20", "May 1931", ""], declared=DECLARED)
    assert [row.line for row in reading.rejected] == [3]


def test_a_log_says_which_keys_could_be_declared(read):
    reading = read(FORMATS["event log"](TYPED), declared=DECLARED[1:])
    assert any(note.endswith("with --config: `device`") for note in reading.notes)
