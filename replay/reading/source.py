"""The bytes of a file or of standard input: decompressed, within limits, and as UTF-8."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import check_size
from shillwatch.replay.reading.result import Account, quoted

BLOCK_BYTES = 2**20
# bzip2, xz, Zstandard, 7-Zip, RAR and a second gzip, which could pass for text in a code page.
_OTHER_PACKINGS = (b"BZh91AY", b"\xfd7zXZ", b"(\xb5/\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"\x1f\x8b")
# What spreadsheets and shells save in. Among all code pages, a short file fits too many.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "big5", "cp932", "cp949"]
_ENCODINGS += ["cp1252", "cp1251"]
_NOT_TEXT = (
    "it is not text in a usual encoding, nor Excel or Parquet. Name the encoding with "
    "--encoding; --encoding utf-8 also reads past damaged characters"
)


def read_bytes(path: str) -> bytes:
    try:
        if path == "-":
            data = _within_limits(sys.stdin.buffer.read)
        else:
            size = Path(path).stat().st_size
            check_size(size, size)
            data = Path(path).read_bytes()
        if data.startswith(b"\x1f\x8b"):
            packed = io.BytesIO(data)
            return _within_limits(gzip.GzipFile(fileobj=packed).read, packed)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip data is damaged or cut short: {error}") from None
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}") from None
    return data


def _within_limits(read: Callable[[int], bytes], packed: io.BytesIO | None = None) -> bytes:
    whole = io.BytesIO()  # grows in place, where a join would need the memory twice
    while whole.write(read(BLOCK_BYTES)):
        check_size(whole.tell(), (packed or whole).tell())
    return whole.getvalue()


def as_utf8(data: bytes, encoding: str | None, account: Account) -> bytes:
    """The text in UTF-8, without a byte-order mark and with a line feed at each line end."""
    if data.startswith(_OTHER_PACKINGS):
        raise UserError("it is compressed, and not just with gzip; decompress it first")
    if encoding or not _is_utf8(data):
        data = _decoded(data, encoding, account).encode(errors="replace")
    if b"\0" in data[:100]:
        raise UserError(_NOT_TEXT)
    opening = data[:BLOCK_BYTES].rstrip(b"\r")
    if opening.count(b"\r") > opening.count(b"\n"):  # old Macs, or Windows line ends made twice
        data = re.sub(rb"\r\r\n|\r\n?", b"\n", data)
    return data.removeprefix(codecs.BOM_UTF8)


def _is_utf8(data: bytes) -> bool:
    blocks = (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    try:
        # UTF-16 of plain letters is valid UTF-8 too, but holds zeros.
        return b"\0" not in data[:100] and (
            data.isascii() or all(codecs.iterdecode(blocks, "utf-8"))
        )
    except UnicodeDecodeError:
        return False


def _decoded(data: bytes, encoding: str | None, account: Account) -> str:
    if encoding:
        text = data.decode(encoding, errors="replace")
        if damaged := text.count("\ufffd"):
            account.note(f"{damaged:,} characters are not valid {encoding} and read as \ufffd")
        return text
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise UserError(_NOT_TEXT)
    text = str(match)
    sample = re.search(r"[^\x00-\x7f][^\r\n]{0,15}", text)
    example = f", as in {quoted(sample[0])}" if sample else ""
    account.note(f"read as {match.encoding}{example}; --encoding names another")
    return text
