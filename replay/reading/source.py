"""The bytes of a file or of standard input: decompressed, within limits, and as UTF-8."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import check_size
from shillwatch.replay.reading.result import Account, quoted

BLOCK_BYTES = 2**16
# What spreadsheets and shells save in. Among all code pages, a short file fits too many.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "big5", "cp932", "cp949"]
_ENCODINGS += ["cp1252", "cp1251"]
_NOT_TEXT = (
    "it is not text in a usual encoding, nor Excel or Parquet. Name the encoding with "
    "--encoding; --encoding utf-8 also reads past damaged characters"
)


class Source:
    """A plain file stays on disk. What had to be unpacked or converted is held in memory."""

    def __init__(self, content: Path | bytes) -> None:
        self.content = content
        self.size = content.stat().st_size if isinstance(content, Path) else len(content)
        check_size(self.size, self.size)
        self.head = self.read(BLOCK_BYTES)

    def open(self) -> BinaryIO:
        """Positioned after any byte-order mark."""
        content = self.content
        file = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
        file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        return file

    def read(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def blocks(self) -> Iterator[bytes]:
        """Each ends with a line."""
        with self.open() as file:
            while block := file.read(BLOCK_BYTES):
                yield block + file.readline()

    def lines(self) -> Iterator[bytes]:
        with self.open() as file:
            yield from file


def unpacked(name: str) -> Source:
    try:
        if name == "-":
            source = _within_limits(sys.stdin.buffer)
        else:  # a named pipe can be read only once
            path = Path(name)
            source = Source(path.resolve() if path.is_file() else path.read_bytes())
        if source.head.startswith(b"\x1f\x8b"):
            with source.open() as packed:
                return _within_limits(gzip.GzipFile(fileobj=packed), packed)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip data is damaged or cut short: {error}") from None
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}") from None
    return source


def _within_limits(file: BinaryIO | gzip.GzipFile, packed: BinaryIO | None = None) -> Source:
    whole = io.BytesIO()  # grows in place, where a join would need the memory twice
    while whole.write(file.read(BLOCK_BYTES)):
        check_size(whole.tell(), (packed or whole).tell())
    return Source(whole.getvalue())


def as_utf8(source: Source, encoding: str | None, account: Account) -> Source:
    """The text in UTF-8, with a line feed at each line end."""
    if encoding or not _is_utf8(source):
        data = source.read()
        text = data.decode(encoding or _recognised(data, account), errors="replace")
        if damaged := encoding and text.count("\ufffd"):
            account.note(f"{damaged:,} characters are not valid {encoding} and read as \ufffd")
        if text[:100].count("\0") > 1:
            raise UserError(_NOT_TEXT)
        source = Source(text.encode(errors="replace"))
    # Old Macs end a line with \r, and Python's csv module on Windows often with \r\r\n.
    if source.head.rstrip(b"\r").count(b"\r") > source.head.count(b"\n"):
        return Source(re.sub(rb"\r\r\n|\r\n?", b"\n", source.read()))
    return source


def _is_utf8(source: Source) -> bool:
    try:
        all(map(bytes.decode, source.blocks()))
    except UnicodeDecodeError:
        return False
    return source.head[:100].count(0) < 2  # UTF-16 of plain letters is valid UTF-8 too


def _recognised(data: bytes, account: Account) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise UserError(_NOT_TEXT)
    sample = re.search(r"[^\x00-\x7f][^\r\n]{0,15}", str(match))
    example = f", as in {quoted(sample[0])}" if sample else ""
    account.note(f"read as {match.encoding}{example}; --encoding names another")
    return match.encoding
