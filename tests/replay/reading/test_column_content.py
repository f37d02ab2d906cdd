"""Columns that no known header names, and titles."""

import json

import pytest

from shillwatch.models.errors import UserError

PROSE = {
    "de": ["Das Brot war noch warm", "Wir haben lange gewartet", "Gut", "Nie wieder, zu laut hier"],
    "ru": ["Хлеб был ещё тёплый", "Ждали очень долго", "Хорошо", "Слишком шумно по вечерам"],
    "ja": ["パンがまだ温かかった", "長く待たされました", "良い", "夜はとてもうるさいです"],
    "th": ["ขนมปังยังอุ่นอยู่", "รอนานมากเลย", "ดี", "ตอนกลางคืนเสียงดัง"],
}
TEXTS = PROSE["de"]
DATES = ["2024-05-03", "2024-05-07", "2024-05-13", "2024-05-21"]
TITLES = ["Frisch", "Langsam", "Passt", "Laut"]


@pytest.fixture
def table(read, as_csv):
    def read_table(cells, **options):
        return read(as_csv([list(cells), *zip(*cells.values(), strict=True)]), **options)

    return read_table


def fields(reading):
    return {use.field: use.column for use in reading.columns}


@pytest.mark.parametrize("language", PROSE)
def test_the_text_the_time_and_the_rating_are_found(language, table):
    cells = {
        "Nr": [1, 2, 3, 5],
        "Gast": ["Ana Maria Ruiz", "Bo Van Dam", "Cy Old Field", "Di Long Acre"],
        "Wann": DATES,
        "Note": [5, 2, 4, 1],
        "Hilfreich": [0, 5, 1, 0],
        "Link": [f"https://example.org/reviews/{n}" for n in range(4)],
        "Meinung": PROSE[language],
    }
    reading = table(cells)
    named = {"time": "Wann", "rating": "Note", "text": "Meinung"}
    assert fields(reading) == named
    assert reading.events.equals(table(cells, columns=named).events)
    assert sum("for what it holds" in note for note in reading.notes) == 3


@pytest.mark.parametrize("ending", ["\n\n\n", "\n;;\n;;\n", "\n;12;\n"])
def test_empty_rows_and_a_total_do_not_hide_the_time(ending, read):
    lines = ["Wann;stars;text", *(f"{d};3;{t}" for d, t in zip(DATES, TEXTS, strict=True))]
    assert read("\n".join(lines) + ending).events.equals(read("\n".join(lines)).events)


def test_an_unknown_header_below_a_title_and_above_no_plain_number(read):
    lines = ["Ulasan;Mei;;", "Kapan;Nilai;Isi;Kota"]
    lines += [f"{n} Mei 2024;{n}/5;{text};Solo" for n, text in enumerate(TEXTS, 1)]
    events = read("\n".join(lines)).events
    assert events.select("rating", "text").rows() == list(enumerate(TEXTS, 1))
    assert events["time"][0] == 1714521600


@pytest.mark.parametrize(
    ("field", "one", "other"),
    [("text", TEXTS, TEXTS[::-1]), ("time", DATES, DATES[::-1]), ("rating", "5341", "4552")],
)
def test_two_candidates_are_a_question(field, one, other, table):
    cells = {"user": "abcd", "Eins": one, "Zwei": other}
    with pytest.raises(UserError, match=f"`Eins` and `Zwei` could be `{field}`.*{field}=3"):
        table(cells)
    assert fields(table(cells, columns={field: "3"}))[field] == "Zwei"
    assert fields(table(cells, columns={field: "none"})) == {"user_id": "user"}


@pytest.mark.parametrize(
    "cells",
    [
        {"owner_response": TEXTS},
        {"member_since": DATES},
        {"exported": [DATES[0]] * 4},
        {"build": ["4.12.1", "4.13.0", "5.0.2", "5.1.30"]},
        {"host": ["10.1.2.24", "10.1.3.24", "10.2.2.23", "10.3.2.22"]},
        {"price": ["35000.50", "41000.00", "39000.25", "52000.10"]},
        {"guests": [1, 2, 1, 5]},
        {"status": ["Verified", "Not Verified"] * 2},
    ],
    ids=lambda cells: next(iter(cells)),
)
def test_other_columns_are_left_alone(cells, table):
    assert fields(table({"user": "abcd"} | cells)) == {"user_id": "user"}


def test_a_word_for_review_before_a_name_settles_it(table):
    cells = {"review_creation_date": DATES, "shipped": DATES[::-1], "comment_message": "abcd"}
    assert fields(table(cells)) == {"time": "review_creation_date", "text": "comment_message"}


@pytest.mark.parametrize(
    "cells",
    [
        {"verdict": ["Recommended", "Not Recommended"]},
        {"Urteil": ["Empfohlen", "Nicht empfohlen"]},
        {"verdict": ["RECOMMENDED", "not recommended"]},
        {"voted_up": ["true", "false"]},
        {"Sterne": ["5,0 von 5 Sternen", "1,0 von 5 Sternen"]},
        {"Nilai": ["5 bintang", "1 bintang"]},
    ],
)
def test_ratings_in_words_are_found(cells, table):
    assert table({"date": DATES[:2], "user": "ab"} | cells).events["rating"].to_list() == [5, 1]


def test_a_json_key_that_the_first_record_lacks_can_be_the_text(read):
    records = [{"user": "ann", "stars": 4}, *({"user": "bo", "avis": text} for text in TEXTS)]
    assert set(read(json.dumps(records)).events["text"]) == {None, *TEXTS}


@pytest.mark.parametrize(
    "counts",
    [
        ["12", "No reviews", "31", "8"],
        ["12 reviews", "1,204 reviews", "1 review", "new"],
        ["(12)", "(7)", "(31)", "(8)"],
    ],
)
def test_a_list_of_places_holds_no_reviews(counts, table):
    with pytest.raises(UserError, match=r"no reviews.*--column text=HEADER"):
        table({"hotel": "abcd", "reviews": counts, "description": TEXTS})


def test_reviews_inside_a_list_of_places_are_not_taken_for_text(read):
    with pytest.raises(UserError, match="counts or lists"):
        read(json.dumps([{"hotel": name, "reviews": [{"text": "Fine"}]} for name in "ab"]))


@pytest.mark.parametrize("header", ["Title", "review_headline", "summary", "Titel", "标题"])
def test_a_title_is_text_too_and_leaves_ids_alone(header, table):
    cells = {"date": DATES, header: ["", *TITLES[1:]], "text": [*TEXTS[:3], ""]}
    events = table(cells).events
    assert events["text"].to_list() == [TEXTS[0], f"Langsam\n{TEXTS[1]}", "Passt\nGut", "Laut"]
    without = table(cells, columns={"title": "none"}).events
    assert without["text"].to_list() == [*TEXTS[:3], None]
    assert without["review_id"].equals(events["review_id"])


@pytest.mark.parametrize(
    "cells",
    [{"title": ["Dune", "Emma"] * 2}, {"asin": "abcc", "title": ["Dune", "Emma", "Kim", "Kim"]}],
)
def test_the_title_of_a_product_is_no_text(cells, table):
    cells = cells | {"date": DATES, "text": TEXTS}
    assert table(cells).events["text"].to_list() == TEXTS
    assert table(cells, columns={"title": "title"}).events["text"][0] == f"Dune\n{TEXTS[0]}"


def test_a_rating_without_a_title_or_a_text_is_a_review(table):
    reading = table({"stars": [5, 4], "review_title": ["Frisch", ""], "text": [TEXTS[0], ""]})
    assert sorted(reading.events["rating"]) == [4, 5]
