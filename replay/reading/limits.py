"""How much one input may hold. The limits on single fields are those of `models.events`."""

from shillwatch.models.errors import UserError

MAX_INPUT_BYTES = 4 * 2**30  # after decompression
MAX_EXPANSION = 200  # reviews compress about five to one
FREE_EXPANSION_BYTES = 16 * 2**20  # up to here, any ratio is harmless
MAX_ROWS = 50_000_000
MAX_COLUMNS = 1_000
FREE_CELLS = 5_000_000
MAX_CELLS_PER_BYTE = 2  # an empty cell costs memory, but may cost the file nothing
MAX_REJECTED_CONTENT = 10_000  # characters kept of a rejected row


def check_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_INPUT_BYTES:
        raise UserError(f"it holds more than {MAX_INPUT_BYTES // 2**30} GiB; split it")
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise UserError(
            f"it expands to more than {MAX_EXPANSION} times its size; "
            "if you trust it, decompress it first or save it as CSV"
        )


def check_shape(rows: int, columns: int, size: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"it has more than {MAX_ROWS:,} rows; split it")
    if columns > MAX_COLUMNS:
        raise UserError(f"it has more than {MAX_COLUMNS:,} columns")
    if rows * columns > max(FREE_CELLS, MAX_CELLS_PER_BYTE * size):
        raise UserError(
            f"it spans {rows:,} rows and {columns:,} columns in {size:,} bytes, "
            "so nearly all cells are empty or alike; remove the unused ones"
        )
