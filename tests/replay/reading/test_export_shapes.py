"""Invented reviews, in the shapes that sites and scrapers export, read without options."""

import json
from datetime import UTC, datetime, timedelta

import pytest

TEXTS = [
    "Das Brot war noch warm",
    "Wir haben lange gewartet",
    "Nie wieder, zu laut hier",
    "Freundlich und sehr sauber",
    "Gut",
]
START = datetime(2024, 5, 13, 9, 5, tzinfo=UTC)
REVIEWS = [
    (START + timedelta(days=n % 15, minutes=n), [5, 4, 1, 5, 3, 2][n % 6], TEXTS[n % 5] + "!" * n)
    for n in range(24)
]


def content(reading):
    return sorted(reading.events.select("time", "rating", "text").rows())


def expected():
    return sorted((time.timestamp(), stars, text) for time, stars, text in REVIEWS)


FLAT = {
    "the top of the scale first": lambda time, stars, text: {
        "評価": f"5つ星のうち{stars}.0",
        "日付": f"{time.year}年{time.month}月{time.day}日 {time:%H:%M}",
        "本文": text,
    },
    "a sentence around a count": lambda time, stars, text: {
        "Sterne": f"{stars},0 von 5 Sternen",
        "Datum": f"Rezension vom {time.day}. Mai {time:%Y %H:%M}",
        "Rezension": text,
        "Hilfreich": f"{time.minute} Personen fanden das hilfreich",
    },
    "a time of the last edit": lambda time, stars, text: {
        "Submit Date and Time": f"{time:%FT%TZ}",
        "Last Update Date and Time": f"{time + timedelta(days=stars):%FT%TZ}",
        "Star Rating": stars,
        "Review Text": text,
    },
    "a style class for a rating": lambda time, stars, text: {
        "note": f"bubble_{stars}0",
        "publié": f"le {time.day} mai {time:%Y à %Hh%M}",
        "avis": text,
    },
    "a rating out of a hundred": lambda time, stars, text: {
        "Puan": 20 * stars,
        "Tarih": f"{time.day} Mayıs {time:%Y %H:%M}",
        "Yorum": text,
    },
    "the shop's answer": lambda time, stars, text: {
        "Дата": f"{time.day} мая {time:%Y, %H:%M}",
        "Оценка": f"звёзд {stars}",
        "Отзыв": text,
        "Ответ": f"Спасибо за ваш отзыв, {text}",
    },
    "the time of day beside the date": lambda time, stars, text: {
        "Data": f"{time:%d/%m/%Y}",
        "Hora": f"{time:%H:%M}",
        "Nota": stars,
        "Comentário": text,
    },
    "cells that are also names of fields": lambda time, stars, text: {
        "Art": "Book",
        "Wer": "Customer",
        "Wann": f"{time:%F %T}",
        "Note": stars,
        "Meinung": text,
    },
}


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize("shape", FLAT)
def test_tables(shape, step, read, as_csv):
    records = [FLAT[shape](*review) for review in REVIEWS]
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    assert content(read(as_csv([row[::step] for row in rows], delimiter=";"))) == expected()


def test_a_total_does_not_hide_the_rating(read):
    lines = [f"{time:%F %T};{stars};{text}" for time, stars, text in REVIEWS]
    assert content(read("\n".join(["Wann;Note;Meinung", *lines, "Summe;83;"]))) == expected()


def test_inner_keys_count_by_their_last_name(read):
    records = [
        {
            "ratings": {"service": 5 - stars % 2, "overall": stars},
            "dates": {"experienced": f"{time:%F}", "publishedDate": f"{time:%FT%TZ}"},
            "attributes": {"body": text},
            "answer": {"text": "Danke für Ihren Besuch"},
            "product": {"rating": 4.2},
        }
        for time, stars, text in REVIEWS
    ]
    assert content(read(json.dumps(records))) == expected()


def test_a_feed_with_wrapped_values_and_a_list_of_links(read):
    entries = [
        {
            "updated": {"label": time.isoformat()},
            "im:rating": {"label": str(stars)},
            "title": {"label": f"Besuch {time.minute}"},
            "content": {"label": text, "attributes": {"type": "text"}},
        }
        for time, stars, text in REVIEWS
    ]
    feed = {"feed": {"entry": entries, "link": [{"attributes": {"rel": "self"}}]}}
    assert content(read(json.dumps(feed))) == sorted(
        (time.timestamp(), stars, f"Besuch {time.minute}\n{text}") for time, stars, text in REVIEWS
    )


def test_an_object_that_is_keyed_by_data_makes_no_columns(read):
    records = [{"text": f"Review {n}", "votes": {f"user{n}": True}} for n in range(3_000)]
    assert read(json.dumps(records)).events.height == 3_000
