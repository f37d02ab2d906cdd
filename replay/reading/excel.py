"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.layout import OPENING_ROWS, find_header, named_fields
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, listed, quoted
from shillwatch.replay.reading.table import Table, cell_names
from shillwatch.replay.reading.workbook_archive import ZIP_MAGIC, checked_archive

WORKBOOK_MAGIC = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, RuntimeError, EOFError, ValueError)


def read_workbook(data: bytes, options: ReadOptions, account: Account) -> Table:
    try:
        workbook = fastexcel.read_excel(
            checked_archive(data, account) if data.startswith(ZIP_MAGIC) else data
        )
        names = _wanted_sheets(workbook.sheet_names, options.sheet)
        sheets = {name: _sheet(workbook, name, options) for name in names}
    except (fastexcel.FastExcelError, *_DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"the workbook is damaged or has a password: {cause}") from None
    strengths = {
        name: len(named_fields(table.headers or [], options))
        for name, table in sheets.items()
        if table.cells.height
    }
    best = [name for name in strengths if strengths[name] == max(strengths.values())] or names[:1]
    if len(best) > 1:
        raise UserError(
            f"the reviews could be on {' or '.join(map(quoted, best))}; choose with --sheet"
        )
    if len(workbook.sheet_names) > 1:
        account.note(f"read the sheet {quoted(best[0])}; --sheet names another")
    return sheets[best[0]]


def _wanted_sheets(names: list[str], wanted: str | None) -> list[str]:
    known = {str(number): name for number, name in enumerate(names, 1)} | {n: n for n in names}
    if wanted and wanted not in known:
        raise UserError(f"it has no sheet {quoted(wanted)}, only {listed(names)}")
    return [known[wanted]] if wanted else names


def _sheet(workbook: fastexcel.ExcelReader, name: str, options: ReadOptions) -> Table:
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
