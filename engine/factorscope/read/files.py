"""Finding the bytes: a file, a member of a zip, gzip, a folder or standard input."""

import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from factorscope.errors import DataError
from factorscope.read import limits

_ENDING = r"\.(csv|tsv|dat|data|txt|inter|item|user|parquet|xlsx|jsonl|ndjson|json)(\.gz)?"
_RATINGS = re.compile(rf"u\.data|.*\.inter|(ratings?|user_artists|interactions|prices|plays){_ENDING}", re.I)
_ITEMS = re.compile(rf".*\.item|(movies|items|artists|sectors|books|products|titles|films){_ENDING}", re.I)
_LINKS = re.compile(rf"links{_ENDING}", re.I)
_TABLE = re.compile(rf"(?!readme|licen[sc]e).*({_ENDING}|\.zip)", re.I)
_BLOCK = 1_500_000


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    neighbours: Callable[[], list["File"]] = field(default=list)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise DataError(f"{self.name} is a damaged or cut-off archive ({error}). Fetch it again.") from error
        except (RuntimeError, NotImplementedError) as error:
            raise DataError(f"{self.name} cannot be unpacked ({error}). Unpack it first.") from error
        except OSError as error:
            raise DataError(f"{self.name} cannot be read: {error.strerror or error}.") from error

    def start(self, size: int = 8) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """The content, with gzip undone, and the share of it that is read."""
        packed, unpacked, size = (self.start(2) == b"\x1f\x8b", 0, _BLOCK // 8)  # a short first block, to look at
        with self.open() as raw:
            stream = gzip.GzipFile(fileobj=raw) if packed else raw
            while block := stream.read(size):
                block += stream.readline(_BLOCK)  # a block of whole lines need not be cut and joined later
                unpacked, size = unpacked + len(block), _BLOCK
                limits.check_size(self.name, unpacked, raw.tell())
                yield block, raw.tell() / max(self.size, 1)

    def beside(self, pattern: re.Pattern[str]) -> list["File"]:
        return [file for file in self.neighbours() if file.name != self.name and pattern.fullmatch(file.name)]

    def items_beside(self) -> list["File"]:
        return self.beside(_ITEMS)

    def links_beside(self) -> list["File"]:
        return self.beside(_LINKS)


def of_bytes(name: str, content: bytes) -> File:
    return File(name, len(content), partial(io.BytesIO, content))


def find(source: str | os.PathLike[str]) -> File:
    """The table at a path or, for a folder or a zip, the one in it that holds the ratings."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's own fails on "~nobody")
    try:
        if source == "-":
            file = _of_stream("standard input", sys.stdin.buffer)
        elif source == "" or not path.exists():
            raise DataError(f"There is no file or data set {str(source)!r}. `factorscope datasets` lists the names.")
        elif path.is_dir():
            file = _choose(_in_folder(path), f"The folder {path}")
        elif path.is_file():
            file = _on_disk(path)
        else:
            with path.open("rb") as pipe:
                file = _of_stream(path.name, pipe)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    limits.check_size(file.name, file.size, file.size)
    if file.start(2) == b"PK" and not is_workbook(file) and file.start(4)[2:] in (b"\3\4", b"\5\6"):
        file = _choose(_in_zip(file), f"The archive {file.name}")
    return file


def is_workbook(file: File) -> bool:
    if file.start(4) != b"PK\3\4":
        return False
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        if workbook := "xl/workbook.xml" in archive.namelist():
            limits.check_size(
                file.name, sum(one.file_size for one in archive.infolist()), file.size, limits.WHOLE_BYTES
            )
    return workbook


def _of_stream(name: str, stream: IO[bytes]) -> File:
    """A pipe can be read but once, and an error needs its line again."""
    content = io.BytesIO()
    while block := stream.read(limits.LINE_BYTES + 1):
        content.write(block)
        limits.check_size(name, content.tell(), content.tell())
        if content.tell() == len(block) > limits.LINE_BYTES and b"\n" not in block and b"\r" not in block:
            break  # no table; its reader will say so
    return of_bytes(name, content.getvalue())


def _on_disk(path: Path) -> File:
    return File(path.name, path.stat().st_size, lambda: path.open("rb"), partial(_in_folder, path.parent))


def _in_folder(folder: Path) -> list[File]:
    paths = (path for path in sorted(folder.glob("[!.]*")) if _TABLE.fullmatch(path.name))
    return [_on_disk(path) for path in paths if path.is_file()]


def _in_zip(file: File) -> list[File]:
    """The members in the least deep folder that has a table."""

    @contextmanager
    def unpack(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        limits.check_size(f"{member.filename} in {file.name}", member.file_size, member.compress_size)
        with file.opener() as stream, zipfile.ZipFile(stream) as archive, archive.open(member) as content:
            yield content

    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        paths = {PurePosixPath(member.filename): member for member in archive.infolist() if not member.is_dir()}
    shown = [path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    tables = [path for path in shown if _TABLE.fullmatch(path.name) or len(shown) == 1]
    depth = min((len(path.parts) for path in tables), default=0)
    files: list[File] = []
    for path in tables:
        if len(path.parts) == depth:
            files.append(File(path.name, paths[path].file_size, partial(unpack, paths[path]), lambda: files))
    return files


def _choose(files: list[File], where: str) -> File:
    named = [file for file in files if _RATINGS.fullmatch(file.name)]
    others = [file for file in files if not (_ITEMS.fullmatch(file.name) or _LINKS.fullmatch(file.name))]
    if len(candidates := named or others or files) == 1:
        return candidates[0]
    if not candidates:
        raise DataError(f"{where} has no table in it, such as ratings.csv. Name the file to open.")
    names = ", ".join(file.name for file in candidates[:8])
    raise DataError(f"{where} has several tables: {names}. Name the one to open, unpacked if need be.")
