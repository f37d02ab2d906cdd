"""The bytes of a file or of standard input: decompressed, within limits, and as UTF-8."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import check_size
from shillwatch.replay.reading.result import Account, quoted

BLOCK_BYTES = 2**20
_GZIP = b"\x1f\x8b"
_OTHER_PACKINGS = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
    _GZIP: "gzip twice",
}
# What spreadsheets and shells save in. Among all code pages, a short file fits too many.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "big5", "cp932", "cp949"]
_ENCODINGS += ["cp1252", "cp1251"]


class Source:
    """An input that can be read once, after a look at its `head`."""

    def __init__(self, path: str) -> None:
        self._blocks = _unpacked(_read_blocks(path))
        self.head = next(self._blocks, b"")
        self._path = Path(path) if path != "-" and Path(path).is_file() else None
        for magic, packing in _OTHER_PACKINGS.items():
            if self.head.startswith(magic):
                raise UserError(f"it is compressed with {packing}; decompress it first")

    @property
    def plain_file(self) -> Path | None:
        """The file, if its head shows nothing that would need unpacking or converting."""
        whole_lines = self.head[: self.head.rfind(b"\n") + 1]
        odd_ends = whole_lines.count(b"\r") != whole_lines.count(b"\r\n")
        if not (self._path and whole_lines and _is_utf8(whole_lines)) or odd_ends:
            return None
        with self._path.open("rb") as file:
            return None if file.read(len(_GZIP)) == _GZIP else self._path.resolve()

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self._blocks)

    def read(self) -> bytes:
        whole = io.BytesIO()  # grows in place, where a join would need the memory twice
        whole.writelines(self.blocks())
        return whole.getvalue()


def _read_blocks(path: str) -> Iterator[bytes]:
    try:
        if path == "-":
            yield from _blocks_of(sys.stdin.buffer)
            return
        size = Path(path).stat().st_size
        check_size(size, size)
        with Path(path).open("rb") as file:
            yield from _blocks_of(file)
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}") from None


def _blocks_of(file: BinaryIO | gzip.GzipFile) -> Iterator[bytes]:
    return iter(lambda: file.read(BLOCK_BYTES), b"")


class _CountingReader:
    """Blocks as a file, for gzip, which knows how much of them was taken."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._current = io.BytesIO()
        self.taken = 0

    def read(self, size: int) -> bytes:
        data = self._current.read(size)
        if len(data) < size:
            self._current = io.BytesIO(next(self._blocks, b""))
            data += self._current.read(size - len(data))
        self.taken += len(data)
        return data


def _unpacked(blocks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    packed = _CountingReader(blocks)
    if first.startswith(_GZIP):
        blocks = _blocks_of(gzip.GzipFile(fileobj=packed))  # type: ignore[call-overload]
    size = 0
    try:
        for block in blocks:
            size += len(block)
            check_size(size, packed.taken or size)
            yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip data is damaged or cut short: {error}") from None


def as_utf8(data: bytes, encoding: str | None, account: Account) -> bytes:
    """The text in UTF-8, without a byte-order mark and with plain line ends."""
    if encoding or not _is_utf8(data):
        data = _decoded(data, encoding, account).encode(errors="replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\0" in data[:100]:
        raise UserError("it is not CSV, JSON, Excel or Parquet")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
        if data.count(b"\r") > data.count(b"\n"):
            data = data.replace(b"\r", b"\n")
    return data


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), BLOCK_BYTES):
            decoder.decode(data[start : start + BLOCK_BYTES], start + BLOCK_BYTES >= len(data))
    except UnicodeDecodeError:
        return False
    return b"\0" not in data[:100]


def _decoded(data: bytes, encoding: str | None, account: Account) -> str:
    if encoding:
        text = data.decode(encoding, errors="replace")
        if damaged := text.count("\ufffd"):
            account.note(f"{damaged:,} characters are not valid {encoding} and read as \ufffd")
        return text
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise UserError(
            "it is not text in a usual encoding, nor Excel or Parquet. Name the encoding with "
            "--encoding; --encoding utf-8 also reads past damaged characters"
        )
    text = str(match)
    sample = re.search(r"[^\x00-\x7f][^\r\n]{0,15}", text)
    example = f", as in {quoted(sample[0])}" if sample else ""
    account.note(f"read as {match.encoding}{example}; --encoding names another")
    return text
