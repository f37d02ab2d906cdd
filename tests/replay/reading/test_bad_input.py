"""Bad rows are set aside with their line, and oversized files are refused."""

import contextlib
import csv
import gzip
import io
import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import decode_event, encode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_objects
from shillwatch.replay.reading.limits import MAX_REJECTED_CONTENT

BAD_ROWS = {
    "b,ed,inn,good,2024-05-09,Nice": "`rating` is no number",
    "b,ed,inn,4,,Nice": "the time is missing",
    "b,ed,inn,4,2024-05-09,Nice, but loud": "more than 6 cells",
    "Total: 5,,,,,": "nothing but its first cell",
    f"b,{'e' * 513},inn,4,2024-05-09,Nice": "`user_id` is longer than 512",
    f"b,ed,inn,4,2024-05-09,{'好' * 100_001}": "`text` is longer than 100,000",
}


@pytest.mark.parametrize("bad", BAD_ROWS, ids=BAD_ROWS.values())
def test_a_bad_row_costs_only_itself(bad, read, rows, as_csv, clean):
    reading = read(f"May\n\n{as_csv(rows[:3])}\n{bad}\n{as_csv(rows[3:])}")
    assert reading.events.equals(clean)
    [rejection] = reading.rejected
    assert rejection.line == 8  # after a title, blank lines and a review of two lines
    assert BAD_ROWS[bad] in rejection.cause
    assert rejection.content == bad[:MAX_REJECTED_CONTENT]


@pytest.mark.parametrize("text", ['"Cosy" they say', '"Never closed'])
def test_a_broken_quote_swallows_no_rows(text, read):
    dump = f"id,text\n1,Warm bread\n2,{text}\n3,Slow coffee\n"
    with pytest.raises(UserError, match=rf"quotes do not pair up.*{text}.*--quoting none"):
        read(dump)
    events = read(dump, quoting="none").events.sort("review_id")
    assert events["text"].to_list() == ["Warm bread", text, "Slow coffee"]


def test_an_inch_sign_is_no_quote(read):
    events = read('id,text\n1,a 55" screen\n2,"Warm, fresh"\n').events.sort("review_id")
    assert events["text"].to_list() == ['a 55" screen', "Warm, fresh"]


def test_two_stray_quotes_in_a_tsv_swallow_no_rows(read):
    events = read('id\ttext\n1\t"Opens\n2\tBetween\n3\tA screen of 55"\n').events
    assert events.sort("review_id")["text"].to_list() == ['"Opens', "Between", 'A screen of 55"']


def test_a_quoted_cell_of_a_tsv_may_hold_a_line_end_and_a_tab(read):
    events = read('id\tstars\ttext\n1\t4\t"Good:\n\tbread"\n').events
    assert events["text"].to_list() == ["Good:\n\tbread"]


def test_a_long_row_is_rejected_even_if_its_next_cell_is_empty(read):
    reading = read("id,text\n1,a b\n2,Nice,,, but loud\n3,c d,,\n")
    assert [row.line for row in reading.rejected] == [3]
    assert reading.events.height == 2


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text('ab ,;\t"\n', max_size=9), max_size=6), st.sampled_from(",;\t"))
def test_a_stray_quote_changes_no_other_row(read, texts, separator):
    texts = [f"<{text}>" for text in texts if not ("\t" in text and "\n" in text)]
    file = io.StringIO()
    rows = [["id", "text", "stars"], *([n, text, 4] for n, text in enumerate(texts))]
    csv.writer(file, delimiter=separator).writerows(rows)
    reading = read(file.getvalue() + separator.join(["x", 'a 55" screen', "4"]))
    assert reading.events.sort("review_id")["text"].to_list() == [*texts, 'a 55" screen']


def test_the_missing_cells_of_a_short_row_are_empty(read):
    events = read('id,text,user\n1,"a,b"\n\n2,c,bo').events.sort("review_id")
    assert events.select("text", "user_id").rows() == [("a,b", None), ("c", "bo")]


@pytest.mark.parametrize(("opening", "comma", "closing"), [("", "", ""), ("[", ",", "]")])
def test_bad_json_records(opening, comma, closing, read):
    good = [f'{{"text": "review {n}"}}' for n in range(4)]
    bad = ["7", '{"text": "x", "rating": "good"}']
    reading = read(opening + f"{comma}\n".join([*good[::-1], *bad]) + closing)
    assert [(row.line, row.content) for row in reading.rejected] == [(5, bad[0]), (6, bad[1])]
    assert reading.events.height == 4


def test_a_row_with_nothing_to_use_is_not_dropped_in_silence(read):
    reading = read("order,text\n1,a b\n2,\n,\n3,c d")
    assert [(row.line, row.content) for row in reading.rejected] == [(3, "2,")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,date\na,2024-05-01\nb,soon\nc,later", "Line 3: `time` is no .*--column time=none"),
        ("id,text\n" + "1,a,b\n" * 20_000, "Line 2: the row has more than 2 cells.*--separator"),
        ('{"type": "review", "review_id": 1, "rating": 9}\n' * 20_000, "Line 1: .*rating"),
    ],
    ids=["times", "cells", "events"],
)
def test_a_mostly_unusable_file_stops_with_the_cause(content, cause, read):
    with pytest.raises(UserError, match=f"most rows are unusable. {cause}"):
        read(content)


def test_deep_or_huge_lines_cost_only_themselves(read):
    deep = "[" * 100_000 + "]" * 100_000
    for opening in ('{"type": "review", "review_id": "r", ', '{"id": "r", '):
        lines = [f'"x": {deep}}}', f'"text": "{"a" * 3_000_000}"}}', *['"text": "fine"}'] * 3]
        reading = read("\n".join(opening + line for line in lines))
        assert [row.line for row in reading.rejected] == [1, 2]
        assert "nested too deeply" in reading.rejected[0].cause


def zipped_sheet():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**25)
    return file.getvalue()


def sheet_with_a_far_cell(row, column):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "text")
        sheet.write(row, column, "far")
    return file.getvalue()


def single_quoted(workbook):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'"', b"'"))
    return file.getvalue()


def open_document(rows_between, columns_between):
    """A header and a review, with empty rows and cells between them and, as usual, after them."""
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="{}"/>'
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    rows = [
        row.format(1, cell.format("text") + gap.format(1023)),
        row.format(rows_between, gap.format(1024)),
        row.format(1, cell.format("Warm bread") + gap.format(columns_between) + cell.format("x")),
        row.format(1_000_000, gap.format(1024)),
    ]
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="May">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def test_the_empty_end_of_an_open_document_sheet_is_no_far_cell(read):
    assert read(open_document(1, 1)).events["text"].to_list() == ["Warm bread"]


def constant_parquet():
    file = io.BytesIO()
    pl.LazyFrame().select(rating=pl.repeat(True, 60_000_000)).sink_parquet(file)
    return file.getvalue()


def parquet_with_one_text_everywhere():
    file = io.BytesIO()
    pl.select(text=pl.repeat("a" * 90_000, 50_000, dtype=pl.Categorical)).write_parquet(file)
    return file.getvalue()


def sheet_with_one_text_everywhere():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write_column(0, 0, ["text", *["a" * 32_000] * 40_000])
    return file.getvalue()


OVERSIZED = {
    "shared text": (sheet_with_one_text_everywhere, "expands to more than 200 times"),
    "dictionary": (parquet_with_one_text_everywhere, "more than 4 GiB"),
    "gzip": (lambda: gzip.compress(b"a" * 2**24) * 512, "expands to more than 200 times"),
    "workbook": (zipped_sheet, "expands to more than 200 times"),
    "far column": (lambda: sheet_with_a_far_cell(1_048_575, 16_383), "more than 1,000 columns"),
    "far row": (lambda: sheet_with_a_far_cell(1_048_575, 900), "nearly all cells are empty"),
    "far corner": (lambda: sheet_with_a_far_cell(1_048_575, 25), "nearly all cells are empty"),
    "single quotes": (lambda: single_quoted(sheet_with_a_far_cell(999_999, 900)), "nearly all"),
    "open document": (lambda: open_document(1_000_000, 900), "nearly all cells are empty"),
    "parquet": (constant_parquet, "more than 50,000,000 rows"),
    "columns": (lambda: "text" + ",x" * 2_000 + "\na", "more than 1,000 columns"),
    "empty lines": (lambda: "text" + ",x" * 900 + "\n" * 10**6, "nearly all cells are empty"),
    "nesting": (lambda: "[" * 10**6, "nested too deeply"),
}
UNDER_A_CAP = """
import resource, sys
from shillwatch.models.errors import UserError
from shillwatch.replay.reading import ReadOptions, read_inputs
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sys.argv[1:]:
    try:
        print(read_inputs([path], ReadOptions()).events.height)
    except UserError as error:
        print(error)
"""


def test_oversized_files_are_refused_under_a_memory_cap(save, monkeypatch):
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts against the cap
    paths = [save(make()) for make, _ in OVERSIZED.values()]
    command = [sys.executable, "-c", UNDER_A_CAP, *paths]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for line, (_, cause) in zip(said.splitlines(), OVERSIZED.values(), strict=True):
        assert cause in line


PIECES = [
    *(b"id", b"text", b"user", b"rating", b"date", b"time", b"label", b"1", b"-1", b"4,5", b"fake"),
    *(
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b'"',
        b"\\",
        b"\0",
        b"\xff",
        b"*",
        b"1/2/2024",
        b"9:05",
    ),
    *(b"{", b"}", b"[", b"]", b":", b"null", b'"type":"review"', b'"review_id":1', b'"text":"a"'),
]
SEEDS = [
    b"id,user,rating,date,label,text\n1,ann,4,2024-05-01,1,a b\n2,bo,5,2024-05-02 9:05,0,c\n",
    b'{"id":1,"user":{"id":2},"text":"a"}\n{"id":2,"rating":4,"label":true}\n',
    b'[{"type":"review","review_id":1},{"type":"delete","review_id":1,"time":5}]',
    b"",
]
EDITS = st.lists(st.tuples(st.integers(0, 90), st.integers(0, 9), st.sampled_from(PIECES)))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(SEEDS), EDITS)
def test_any_damage_gives_valid_events_or_a_message(read, content, edits):
    for place, cut, piece in edits:
        content = content[:place] + piece + content[place + cut :]
    with contextlib.suppress(UserError):
        reading = read(content)
        assert reading.events["time"].is_sorted()
        assert reading.events["time"].null_count() == 0
        assert all(line.isprintable() for line in reading.summary_lines())
        for event in event_objects(reading.events):
            assert decode_event(Schema(), encode_event(event)).time == event["time"]
