import csv
import io
from itertools import count

import pytest

from shillwatch.replay.reading import ReadOptions, read_inputs

HEADER = ["review_id", "user_id", "product_id", "rating", "time", "text"]
ROWS = [
    ["a1", "ann", "inn", "4.5", "2024-05-03 08:15:00", "Warm bread, slow coffee."],
    ["a2", "bo", "inn", "1", "2024-05-07 21:40:00", "No towels.\nNobody at the desk either."],
    ["a3", "cy", "café", "2", "2024-05-13 12:00:00", 'The "terrace" is a car park; pity.'],
    ["a4", "ann", "café", "5", "2024-05-21 00:30:00", "Très bon déjeuner à côté de la gare"],
    ["a5", "di", "inn", "3", "2024-05-29 17:05:00", "Fine for one night"],
]


@pytest.fixture
def rows():
    """A header and five reviews."""
    return [list(row) for row in (HEADER, *ROWS)]


@pytest.fixture
def as_csv():
    def write(rows, **dialect):
        text = io.StringIO()
        csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
        return text.getvalue()

    return write


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("inputs"), count()

    def write(content):
        path = folder / f"input{next(numbers)}"  # no suffix: only content may decide
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(scope="session")
def read(save):
    """Read files of the given contents, with options as keywords."""
    return lambda *contents, **options: read_inputs(
        [save(content) for content in contents], ReadOptions(**options)
    )


@pytest.fixture
def clean(read, rows, as_csv):
    return read(as_csv(rows)).events


@pytest.fixture
def column(read, as_csv):
    """Read a dump with these cells under a header. Its reviews are r00, r01 and so on."""

    def read_column(header, cells, **options):
        body = [[f"r{n:02}", "some words", cell] for n, cell in enumerate(cells)]
        return read(as_csv([["review_id", "text", header], *body]), **options)

    return read_column
