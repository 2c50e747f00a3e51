"""A file's text as blocks of whole lines, in UTF-8 and with plain line ends."""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy import chardet

from factorscope.errors import DataError, TooLargeError
from factorscope.read import limits
from factorscope.read.files import File

# Among all code pages, the few accents of a table of ids would be too little to choose by.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "iso8859-1"]


class Block(NamedTuple):
    text: bytes
    share: float  # of the file, read so far


def blocks(file: File) -> Iterator[Block]:
    rest = b""
    for text, share in decoded(file):
        text, rest = rest + text, b""
        if text.endswith(b"\r"):  # its "\n" may be in the next block
            text, rest = text[:-1], b"\r"
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        _check_line_length(file, text)
        cut = _last_record_end(text)
        rest = text[cut:] + rest
        if cut:
            yield Block(text[:cut], share)
    if rest := rest.rstrip(b"\r\x1a"):
        yield Block(rest + b"\n", 1.0)


def decoded(file: File) -> Iterator[Block]:
    """ASCII is the same in every likely encoding, so the first block that is not ASCII is the one to judge by."""
    decoder = None
    for block, share in file.blocks():
        if decoder is None and not block.isascii():
            found = chardet.detect(block, max_bytes=len(block), include_encodings=_ENCODINGS, prefer_superset=True)
            decoder = codecs.getincrementaldecoder(found["encoding"] or "latin-1")()
        try:
            text = decoder.decode(block).replace("\ufeff", "").encode() if decoder else block
        except UnicodeError as error:
            raise DataError(f"{file.name} mixes text encodings ({error}). Save it as UTF-8.") from error
        if b"\0" in text:
            raise DataError(f"{file.name} is a binary file, not a table. Open CSV, Parquet, xlsx or JSON Lines.")
        yield Block(text, share)


def count(text: bytes) -> int:
    """The number of lines, several times quicker than by `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _check_line_length(file: File, text: bytes) -> None:
    at = 0
    while len(text) - at > limits.LINE_BYTES:
        if not (at := text.rfind(b"\n", at, at + limits.LINE_BYTES + 1) + 1):
            most = f"{limits.LINE_BYTES / 1e6:g} MB"
            raise TooLargeError(f"{file.name} has a line of more than {most}, the limit. Give each row a line.")


def _last_record_end(text: bytes) -> int:
    """Just past the last line end that is not inside quotes, or the last of all if quotes do not pair up."""
    last = cut = text.rfind(b"\n") + 1
    quotes = text.count(b'"', 0, cut) if b'"' in text else 0
    for _ in range(200):
        if quotes % 2 == 0:
            return cut or last
        before = text.rfind(b"\n", 0, cut - 1) + 1
        quotes, cut = quotes - text.count(b'"', before, cut), before
    return last
