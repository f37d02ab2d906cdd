"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import (
    OPENING_ROWS,
    Table,
    cell_names,
    find_header,
    header_strength,
)
from shillwatch.replay.reading.workbook_archive import ZIP_MAGIC, checked_archive

if TYPE_CHECKING:
    from fastexcel import ExcelReader

WORKBOOK_MAGIC = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, RuntimeError, EOFError, ValueError)


def read_workbook(data: bytes, options: ReadOptions, account: Account) -> Table:
    import fastexcel

    try:
        if data.startswith(ZIP_MAGIC):
            data = checked_archive(data, account)
        workbook = fastexcel.read_excel(data)
        sheets = {name: _sheet(workbook, name, options) for name in _names(workbook, options)}
    except (fastexcel.FastExcelError, *_DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"the workbook is damaged or has a password: {cause}") from None
    name = _review_sheet(sheets, options)
    if len(workbook.sheet_names) > 1:
        account.note(f"read the sheet {quoted(name)}; --sheet names another")
    return sheets[name]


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
        cells=grid.slice(first),
        headers=None if header is None else list(opening[header]),
        lines=lambda: pl.int_range(first + 1, grid.height + 1, eager=True),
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
