"""What has to be seen to in a zipped workbook before fastexcel may load it."""

import io
import re
import zipfile
from collections import Counter
from itertools import accumulate
from xml.etree.ElementTree import iterparse

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import check_shape, check_size
from shillwatch.replay.reading.result import Account

ZIP_MAGIC = b"PK\x03\x04"
# The place of a filled cell. Those up to column Z and row 9,999 are near enough.
_FAR_CELL = r"""\sr\s*=\s*["'](?i:[a-z]{2,3}\d+|[a-z]\d{5,})["'](?:[^>]*[^/>])?>"""
_LONG_NUMBER = re.compile(rb"<v>(?:\d{16}|[\d.]+[eE]\+(?:1[5-9]|[2-9]\d))")
_SHARED_STRING = re.compile(rb"""t=["']s["'][^<>]{0,99}>\s{0,99}<v>(\d{1,9})""")
_ERROR_VALUE = re.compile(rb"v>#[A-Z_]+[!?]?<")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def checked_archive(data: bytes, account: Account) -> bytes:
    """A sheet is loaded as a full grid, so one far-off cell could ask for all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist()):
            raise UserError("it is a ZIP archive and no workbook; unpack it first")
        check_size(sum(member.file_size for member in archive.infolist()), len(data))
        parts = {name: archive.read(name) for name in archive.namelist()}
    if "content.xml" in parts:
        _check_ods_grid(parts["content.xml"])
    strings = b"".join(part for name, part in parts.items() if name.endswith("haredStrings.xml"))
    lengths = dict(enumerate(map(len, strings.split(b"</si>"))))
    errors = 0
    for name in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, list(parts)):
        _check_xlsx_grid(parts[name])
        # One long text, stored once, may stand in every cell.
        uses = Counter(_SHARED_STRING.findall(parts[name]))
        check_size(sum(lengths.get(int(text), 0) * uses[text] for text in uses), len(data))
        if _LONG_NUMBER.search(parts[name]):
            account.note(
                "a workbook rounds numbers to 15 digits, and this one has longer ones; "
                "if they are ids, export them as text"
            )
        # fastexcel reads #N/A as an empty cell, but fails on newer errors such as #SPILL!.
        parts[name], count = _ERROR_VALUE.subn(b"v>#N/A<", parts[name])
        errors += count
    return _zipped(parts) if errors else data


def _check_xlsx_grid(sheet: bytes) -> None:
    cells = pl.Series([sheet.decode(errors="replace")]).str.extract_all(_FAR_CELL)[0]
    places = cells.str.split("=").list.get(1).str.to_uppercase()
    rows = places.str.extract(r"\d+", 0).cast(pl.Int64).max()
    columns = max(map(_column_number, places.str.extract("[A-Z]+", 0).unique()), default=0)
    check_shape(rows or 0, columns, len(sheet))


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_ods_grid(content: bytes) -> None:
    rows = columns = 0
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag == f"{_ODS}table":
            rows = columns = 0
        elif element.tag == f"{_ODS}table-row":
            rows += int(element.get(f"{_ODS}number-rows-repeated", 1))
            ends = accumulate(
                int(cell.get(f"{_ODS}number-columns-repeated", 1)) for cell in element
            )
            for end, cell in zip(ends, element, strict=True):
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    columns = max(columns, end)
                    check_shape(rows, columns, len(content))
            element.clear()


def _zipped(parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return file.getvalue()
