"""Every format, and every usual way of saving it, gives the events of the clean file."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import decode_event, encode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import EVENT_SCHEMA, event_frame, event_objects
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.reading.source import BLOCK_BYTES


@pytest.fixture
def records(rows):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    return [record | {"rating": float(record["rating"])} for record in records]


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def test_the_clean_file(clean):
    assert clean.schema == EVENT_SCHEMA
    assert clean["review_id"].to_list() == ["a1", "a2", "a3", "a4", "a5"]
    assert next(event_objects(clean)) == {
        "type": "review",
        "time": 1714724100.0,
        "review_id": "a1",
        "user_id": "ann",
        "product_id": "inn",
        "rating": 4.5,
        "text": "Warm bread, slow coffee.",
    }


def test_a_dump_gives_what_the_service_would_make_of_its_events(column):
    events = column("label", ["fake", "real"]).events
    sent = [decode_event(Schema(), encode_event(event)) for event in event_objects(events)]
    assert event_frame(Schema(), sent, None).equals(events)


SAVED = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines around": lambda text: f"\n\n{text}\n\n \n",
    "no last line end": lambda text: text.rstrip(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two members": lambda text: b"".join(
        gzip.compress(part.encode()) for part in (text[:70], text[70:])
    ),
}
AS_JSON = {
    "lines": json_lines,
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    "wrapped": lambda records: json.dumps({"total": 5, "data": {"reviews": records}}, indent=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(way, read, rows, records, as_csv, clean):
    texts = [as_csv(rows), as_csv(rows, delimiter="\t"), *(w(records) for w in AS_JSON.values())]
    for text in texts:
        reading = read(SAVED[way](text))
        assert reading.events.equals(clean)
        assert not reading.rejected


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_separators_titles_and_empty_rows(separator, quoting, read, rows, as_csv, clean):
    empty = [""] * 6
    titled = [[f"sep={separator}"], ["Reviews, May"], empty, *rows[:3], [], *rows[3:], empty]
    reading = read(as_csv(titled, delimiter=separator, quoting=quoting))
    assert reading.events.equals(clean)
    assert not reading.rejected


def test_typed_and_exported_oddities(read, rows, as_csv, clean):
    padded = "\n".join(", ".join(as_csv([[cell]])[:-1] for cell in row) for row in rows)
    for text in (
        padded,
        as_csv([rows[0], *([*row, ""] for row in rows[1:])]),
        as_csv([[str(n or ""), *row] for n, row in enumerate(rows)]),
        as_csv(rows[:3]) + "\ufeff" + as_csv([rows[0], *rows[3:]]),
        as_csv(rows, doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
        as_csv([row[::-1] for row in (rows[0], *rows[:0:-1])]),
    ):
        assert read(text).events.equals(clean), text


@pytest.mark.parametrize(
    ("dialect", "texts"),
    [
        ({}, ['Typed \\"twice\\" over', "Fine"]),
        ({}, ["So so :\\", "Meh, again :\\"]),
        ({"doublequote": False, "escapechar": "\\"}, ['A "view" :\\', 'A 5" screen']),
    ],
)
def test_backslashes_and_quotes(dialect, texts, read, as_csv):
    rows = [["", "id", "text"], *(["", n, text] for n, text in enumerate(texts))]
    saved = as_csv(rows, quoting=csv.QUOTE_ALL, **dialect)
    assert read(saved).events.sort("review_id")["text"].to_list() == texts


def test_backslashes_that_show_only_late_in_the_file(read):
    paired = f'id,text\n1,{"Long " * 19_000}walk\n2,"A \\"sea\\" view"\n'
    assert read(paired).events.sort("review_id")["text"][1] == 'A "sea" view'
    dump = f'id,text\n1,{"Long " * 19_000}walk\n2,"A 5\\" screen"\n'
    with pytest.raises(UserError, match="--quoting backslash"):
        read(dump)
    assert read(dump, quoting="backslash").events.sort("review_id")["text"][1] == 'A 5" screen'


@pytest.mark.parametrize("encoding", ["gbk", "gb18030", "utf-16", "utf-8"])
def test_chinese_encodings(encoding, read):
    texts = ["面条很筋道，汤也好喝。", "排队太久了，服务员态度一般。", "价格实惠，下次还来。"]
    events = read("\n".join(["评论内容", *texts]).encode(encoding)).events
    assert sorted(events["text"]) == sorted(texts)


def test_an_encoding_that_shows_only_late_in_the_file(read):
    lines = [f"{n},The bread was warm and the coffee came late" for n in range(BLOCK_BYTES // 40)]
    events = read("\n".join(["id,text", *lines, "last,Un café très serré"]).encode("cp1252")).events
    assert events.filter(review_id="last")["text"][0] == "Un café très serré"


def test_a_named_encoding_reads_past_damage(read):
    reading = read("text\n好吃极了\n".encode() + b"cut \xe5\x90", encoding="utf-8")
    assert sorted(reading.events["text"]) == ["cut \ufffd", "好吃极了"]
    assert any("not valid utf-8" in note for note in reading.notes)


def test_inner_objects_gaps_and_long_numbers_in_json(read):
    lines = (
        '{"id": 123456789012345678901234, "author": {"id": 9007199254740993}, "stars": NaN, '
        '"text": "it said: NaN, twice", "tags": [1]}\n{"id": "b", "ip": "::1", "stars": "4"}'
    )
    events = read(lines).events.sort("review_id")
    assert events.select("review_id", "user_id", "ip", "rating", "text").rows() == [
        ("123456789012345678901234", "9007199254740993", None, None, "it said: NaN, twice"),
        ("b", None, "::1", 4.0, None),
    ]


def test_half_an_emoji_in_json(read):
    events = read(json.dumps([{"text": "whole 🙂 typed \\ud83d half \ud83d"}])).events
    assert events["text"][0] == "whole 🙂 typed \\ud83d half \ufffd"


def test_excel_with_a_title_real_dates_and_a_second_sheet(read, rows, clean):
    typed = [[*r[:3], float(r[3]), datetime.fromisoformat(r[4]), r[5]] for r in rows[1:]]
    book = workbook(About=[["Exported in June"]], May=[[], ["May"], [], rows[0], *typed])
    assert read(book).events.equals(clean)


def test_two_sheets_of_reviews_are_a_question(read, rows):
    book = workbook(May=rows[:3], June=[rows[0], *rows[3:]])
    with pytest.raises(UserError, match="`May` or `June`; choose with --sheet"):
        read(book)
    assert read(book, sheet="June").events.height == 3
    assert read(book, sheet="1").events.height == 2
    with pytest.raises(UserError, match="no sheet `July`, only `May`, `June`"):
        read(book, sheet="July")


def test_excel_numbers_as_ids_and_the_row_of_a_rejection(read):
    sheet = [[], ["id", "user", "stars"], [1, 123456789012345, 4], [2, 7, "many"], [3, 10**18, 1]]
    reading = read(workbook(Sheet=sheet))
    assert reading.events.sort("review_id").select("review_id", "user_id").row(0) == (
        "1",
        "123456789012345",
    )
    assert [(row.line, row.content) for row in reading.rejected] == [(4, "2,7,many")]
    assert any("15 digits" in note for note in reading.notes)


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Shanghai"])
def test_parquet(zone, read, records, clean):
    time = pl.col("time").str.to_datetime()
    frame = pl.DataFrame(records).with_columns(
        time.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else time,
        pl.col("product_id").cast(pl.Categorical),
        user=pl.struct(id="user_id"),
        checksum=pl.lit(b"\xff\x00"),
        photos=pl.lit([1, 2]),
    )
    frame.drop("user_id").write_parquet(file := io.BytesIO())
    assert read(file.getvalue()).events.equals(clean)


def test_parquet_columns_of_unusual_types(read):
    """Written by pyarrow: JSON, a pandas period, a 256-bit decimal, infinite dates and +05:30."""
    reading = read(Path(__file__).with_name("odd_columns.parquet").read_bytes())
    assert reading.events.select("text", "time").rows() == [
        ("Warm bread", 1716491100),
        ("Slow coffee", 1716491160),
    ]
    assert any("`balance` cannot be read" in note for note in reading.notes)


@pytest.mark.parametrize("error", [b"#SPILL!", b"#CALC!", b"#GETTING_DATA"])
def test_newer_errors_in_a_workbook_are_empty_cells(error, read, rows, clean):
    plain, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(plain) as book:
        reviews, totals = book.add_worksheet(), book.add_worksheet()
        for number, row in enumerate(rows):
            reviews.write_row(number, 0, row)
        for sheet in (reviews, totals):
            sheet.write_formula(1, 6, "=A1:A9", None, "#REF!")
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"#REF!", error))
    assert read(changed.getvalue()).events.equals(clean)


def test_nan_and_half_an_emoji_in_every_kind_of_json(read):
    records = [{"text": "cut \ud83d", "stars": float("nan")}, {"text": "whole", "stars": 4}]
    for write in AS_JSON.values():
        events = read(write(records).encode(errors="backslashreplace")).events.sort("text")
        assert events.select("text", "rating").rows() == [("cut \ufffd", None), ("whole", 4)]


def test_a_damaged_first_line_of_json_costs_only_itself(read, records, clean):
    reading = read('ng": 4}\n' + json_lines(records))
    assert reading.events.equals(clean)
    assert [row.line for row in reading.rejected] == [1]


def test_standard_input(monkeypatch, rows, as_csv, clean):
    packed = io.BytesIO(gzip.compress(as_csv(rows).encode()))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(packed))
    assert read_inputs(["-"], ReadOptions()).events.equals(clean)


def test_files_of_different_formats_together(read, rows, records, as_csv, clean):
    assert read(json_lines(records[3:]), as_csv(rows[:4]), as_csv(rows[:1])).events.equals(clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"review_id,text\n", "no reviews"),
        (b"[]", "no reviews"),
        (b'[{"text": "a"},\n{"text": "b",}]', "not valid JSON.*line 2"),
        (b'[{"text": "a"},\n{"text": "b', "cut short"),
        (b'[{"text": "a"},', "cut short"),
        (b'[{"text": "a"}] [{"text": "b"}]', "not valid JSON"),
        (b'{"new": [{"text": "a"}], "old": [{"text": "b"}]}', "several lists"),
        (b'// May\n[\n {\n  "text": "a"\n }\n]', "not valid JSON"),
        (b"<html><table>", "HTML or XML"),
        (gzip.compress(b"text\n" + b"a b\n" * 99)[:-9], "cut short"),
        (b"\x28\xb5\x2f\xfd....", "decompress it"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", "damaged or has a password"),
        (b"PAR1 and no more", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text|not CSV"),
    ],
)
def test_what_cannot_be_read_says_why(content, cause, read):
    with pytest.raises(UserError, match=rf"input\d+: .*({cause})"):
        read(content)


def test_a_missing_file_and_a_folder(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "No such file"), (tmp_path, "Is a directory")):
        with pytest.raises(UserError, match=cause):
            read_inputs([str(path)], ReadOptions())


def test_a_frame_saved_by_columns_names_the_way_to_save_it(read):
    with pytest.raises(UserError, match='orient="records"'):
        read('{"text": {"0": "Fine", "1": "Poor"}, "rating": {"0": 5, "1": 1}}')
