"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections import Counter
from typing import TYPE_CHECKING

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import check_shape, check_size
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import (
    OPENING_ROWS,
    Table,
    cell_names,
    find_header,
    header_strength,
)

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ZIP = b"PK\x03\x04"
WORKBOOK_MAGIC = (_ZIP, b"\xd0\xcf\x11\xe0")
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
_LONG_NUMBER = re.compile(rb"<v>(?:\d{16}|[\d.]+[eE]\+(?:1[5-9]|[2-9]\d))")
_SHARED_STRING = re.compile(rb't="s"[^<>]{0,99}>\s{0,99}<v>(\d{1,9})')
_FAR_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{5,9})"')


def read_workbook(data: bytes, options: ReadOptions, account: Account) -> Table:
    import fastexcel

    try:
        if data.startswith(_ZIP):
            _check_archive(data, account)
        workbook = fastexcel.read_excel(data)
        sheets = {name: _sheet(workbook, name, options) for name in _names(workbook, options)}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"the workbook is damaged or has a password: {cause}") from None
    name = _review_sheet(sheets, options)
    if len(workbook.sheet_names) > 1:
        account.note(f"read the sheet {quoted(name)}; --sheet names another")
    return sheets[name]


def _check_archive(data: bytes, account: Account) -> None:
    """A sheet is loaded as a full grid, so one far-off cell could ask for all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if not any(name.startswith("xl/") or name == "content.xml" for name in names):
            raise UserError("it is a ZIP archive and no workbook; unpack it first")
        check_size(sum(member.file_size for member in archive.infolist()), len(data))
        strings = [archive.read(name) for name in names if name.endswith("haredStrings.xml")]
        lengths = dict(enumerate(map(len, b"".join(strings).split(b"</si>"))))
        for name in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, names):
            sheet = archive.read(name)
            rows = max(map(int, _FAR_ROW.findall(sheet)), default=0)
            columns = max(map(_column_number, set(_FAR_COLUMN.findall(sheet))), default=1)
            check_shape(rows, columns, len(sheet))
            # One long text, stored once, may stand in every cell.
            uses = Counter(_SHARED_STRING.findall(sheet))
            check_size(sum(lengths.get(int(text), 0) * uses[text] for text in uses), len(data))
            if _LONG_NUMBER.search(sheet):
                account.note(
                    "a workbook rounds numbers to 15 digits, and this one has longer ones; "
                    "if they are ids, export them as text"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _names(workbook: "ExcelReader", options: ReadOptions) -> list[str]:
    names = workbook.sheet_names
    if options.sheet is None:
        return names
    for number, name in enumerate(names, 1):
        if options.sheet == name or (options.sheet == str(number) and options.sheet not in names):
            return [name]
    raise UserError(
        f"it has no sheet {quoted(options.sheet)}, only {', '.join(map(quoted, names))}"
    )


def _sheet(workbook: "ExcelReader", name: str, options: ReadOptions) -> Table:
    grid = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    grid.columns = cell_names(grid.width)
    opening = grid.head(OPENING_ROWS).fill_null("").rows()
    header = find_header(opening, options)
    first = 0 if header is None else header + 1
    return Table(
        grid.slice(first),
        None if header is None else list(opening[header]),
        lambda: pl.int_range(first + 1, grid.height + 1, eager=True),
    )


def _review_sheet(sheets: dict[str, Table], options: ReadOptions) -> str:
    strengths = {
        name: header_strength(table.headers or [], options) if table.cells.height else -1
        for name, table in sheets.items()
    }
    best = [name for name, strength in strengths.items() if strength == max(strengths.values())]
    if len(best) > 1 and strengths[best[0]] >= 0:
        raise UserError(
            f"the reviews could be on {' or '.join(map(quoted, best))}; choose with --sheet"
        )
    return best[0]
