"""Finding the bytes: files, patterns, folders, members of a zip, compressed streams and standard input."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from factorscope.errors import DataError
from factorscope.read import limits

_ENDING = r"\.(csv|tsv|dat|data|txt|inter|item|user|parquet|xlsx|jsonl|ndjson|json|mtx|npz)(\.(gz|bz2|xz|zst))?"
_EVENTS = re.compile(
    rf"u\.data|.*\.inter|(ratings?|user_artists|interactions|prices|plays|transactions|events){_ENDING}", re.I
)
_ITEMS = re.compile(rf".*\.item|(movies|items|artists|sectors|books|products|titles|films){_ENDING}", re.I)
_LINKS = re.compile(rf"links{_ENDING}", re.I)
_ABOUT = re.compile(rf"{_ITEMS.pattern}|.*\.user|(links|tags|users|customers|households){_ENDING}", re.I)
_TABLE = re.compile(rf"(?!readme|licen[sc]e|[._]).*({_ENDING}|\.zip)", re.I)
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_BLOCK = 1_500_000


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once."""

    name: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    neighbours: Callable[[], list[File]] = field(default=list)
    found_in: str = ""  # the folder or archive, if the file was one of several there and nobody named it
    passed_over: Sequence[str] = ()  # the other tables there, apart from those about users or items

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, EOFError) as error:
            raise DataError(f"{self.name} is a damaged or cut-off archive ({error}). Fetch it again.") from error
        except (RuntimeError, NotImplementedError) as error:
            raise DataError(f"{self.name} cannot be unpacked ({error}). Unpack it first.") from error
        except OSError as error:
            raise DataError(f"{self.name} cannot be read: {error.strerror or error}.") from error

    def start(self, size: int = 8) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """The content, decompressed, and the share of it that is read."""
        start, unpacked, size = self.start(), 0, _BLOCK // 8  # a short first block, to look at
        with self.open() as raw:
            stream = next((unpack(raw) for sign, unpack in _UNPACKERS.items() if re.match(sign, start)), raw)
            while block := stream.read(size):
                block += stream.readline(_BLOCK)  # a block of whole lines need not be cut and joined later
                unpacked, size = unpacked + len(block), _BLOCK
                limits.check_size(self.name, unpacked, raw.tell())
                yield block, raw.tell() / max(self.size, 1)

    def beside(self, pattern: re.Pattern[str]) -> list[File]:
        return [file for file in self.neighbours() if file.name != self.name and pattern.fullmatch(file.name)]

    def items_beside(self) -> list[File]:
        return self.beside(_ITEMS)

    def links_beside(self) -> list[File]:
        return self.beside(_LINKS)


def of_bytes(name: str, content: bytes) -> File:
    return File(name, len(content), partial(io.BytesIO, content))


def find(source: str | os.PathLike[str]) -> File:
    """The first of `find_all`."""
    return find_all(source)[0]


def find_all(source: str | os.PathLike[str]) -> list[File]:
    """The file at a path, those that fit a pattern or, in a folder or a zip, those that hold the events."""
    path = Path(os.path.expanduser(source))  # noqa: PTH111  (Path's own fails on "~nobody")
    try:
        if source == "-":
            file = _of_stream("standard input", sys.stdin.buffer)
        elif source == "" or not path.exists():
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)), key=_natural) if source else []  # noqa: PTH207
            if matches := [one for one in matches if one.is_file() and not one.name.startswith("_")]:
                folder = Path(os.path.commonpath([one.parent for one in matches]))
                return [file for one in matches for file in _unzipped(_on_disk(one, folder))]
            raise DataError(f"There is no file or data set {str(source)!r}. `factorscope datasets` lists the names.")
        elif path.is_dir():
            return _choose(_in_folder(path) or _in_folder(path, "*=*/**/*"), f"The folder {path}")
        elif path.is_file():
            file = _on_disk(path, path.parent)
        else:
            with path.open("rb") as pipe:
                file = _of_stream(path.name, pipe)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    return _unzipped(file)


def _unzipped(file: File) -> list[File]:
    limits.check_size(file.name, file.size, file.size)
    return _choose(_in_zip(file), f"The archive {file.name}") if zipped_format(file) == "zip" else [file]


def zipped_format(file: File) -> str | None:
    """Which of xlsx, npz and plain zip a file is, if any."""
    if file.start(4) not in (b"PK\3\4", b"PK\5\6"):
        return None
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        members = {one.filename: one.file_size for one in archive.infolist()}
    form = "xlsx" if "xl/workbook.xml" in members else "npz" if "format.npy" in members else "zip"
    if form != "zip":
        limits.check_size(file.name, sum(members.values()), file.size, limits.WHOLE_BYTES if form == "xlsx" else None)
    return form


def _of_stream(name: str, stream: IO[bytes]) -> File:
    """A pipe can be read but once, and an error needs its line again."""
    content = io.BytesIO()
    while block := stream.read(limits.LINE_BYTES + 1):
        content.write(block)
        limits.check_size(name, content.tell(), content.tell())
        if content.tell() == len(block) > limits.LINE_BYTES and not re.search(rb"\A\s*\[|[\r\n]", block):
            break  # no table; its reader will say so
    return of_bytes(name, content.getvalue())


def _on_disk(path: Path, folder: Path) -> File:
    name, absolute = path.relative_to(folder).as_posix(), path.absolute()
    return File(name, path.stat().st_size, lambda: absolute.open("rb"), partial(_in_folder, folder))


def _in_folder(folder: Path, pattern: str = "*") -> list[File]:
    return [
        _on_disk(path, folder)
        for path in sorted(folder.glob(pattern), key=_natural)
        if _TABLE.fullmatch(path.name) and path.is_file()
    ]


def _natural(path: PurePosixPath | Path) -> str:
    """A key that puts day-2 before day-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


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
    for path in sorted(tables, key=_natural):
        if len(path.parts) == depth:
            files.append(File(path.name, paths[path].file_size, partial(unpack, paths[path]), lambda: files))
    return files


def _choose(files: list[File], where: str) -> list[File]:
    named = [file for file in files if _EVENTS.fullmatch(file.name)]
    others = [file for file in files if not _ABOUT.fullmatch(file.name)]
    if not (candidates := named or others or files):
        raise DataError(f"{where} has no table in it, such as ratings.csv. Name the file to open.")
    if len(named) > 1:
        raise several_tables(where, named)
    passed_over = [file.name for file in others if named and file is not named[0]]
    return [replace(file, found_in=where, passed_over=passed_over) for file in candidates]


def several_tables(where: str, files: list[File]) -> DataError:
    names = ", ".join(file.name for file in files[:8])
    return DataError(f"{where} has several tables: {names}. Name those to open, unpacked if need be.")
