"""Arrays, tables and what a model learnt, as members of a zip with JSON that points to them."""

import io
import struct
from dataclasses import fields, is_dataclass
from tokenize import TokenError
from typing import IO, Any, cast
from zipfile import ZipFile, ZipInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.compute.csr import CSR
from factorscope.errors import StoreError
from factorscope.inference.scorers.base import STORED_TYPES
from factorscope.kernels.arrays import Array

_ALIGNMENT = 64  # of a member's first byte in the file, so that it can be mapped as an array
_PADDING = 0xD935  # the id of a zip's extra field for alignment
_HEADER, _ZIP64_FIELD = 30, 20  # bytes of a member's header, without its name and its extra fields
_LARGE = 1_000_000  # bytes; a smaller member is always read, and its checksum tested


class Writer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._written: dict[int, tuple[str, Array]] = {}  # an array that two parts share is written once

    def array(self, name: str, array: Array) -> str:
        """Write an array, and return its member's name."""
        if id(array) not in self._written:
            self._written[id(array)] = f"{name}.npy", array
            with self._member(f"{name}.npy") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        return self._written[id(array)][0]

    def table(self, name: str, columns: list[tuple[str, Any]]) -> str:
        table = pa.table([pa.array(column) for _, column in columns], names=[name for name, _ in columns])
        with pa.ipc.new_file(content := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        with self._member(f"{name}.arrow") as member:
            member.write(content.getbuffer())
        return f"{name}.arrow"

    def value(self, name: str, value: Any) -> Any:
        """Write the arrays in a scorer or any part of one, and return its description."""
        if isinstance(value, np.ndarray):
            return {"type": "array", "file": self.array(name, value)}
        if isinstance(value, CSR):
            parts = {"indptr": value.indptr, "indices": value.indices, "values": value.values}
            return {"type": "csr"} | self._each(name, parts)
        if isinstance(value, dict):
            return {"type": "map", "entries": self._each(name, value)}
        if isinstance(value, list | tuple):
            return list(self._each(name, dict(enumerate(value))).values())
        if not is_dataclass(value):
            return value.item() if isinstance(value, np.generic) else value
        for stored_name, (kind, names) in STORED_TYPES.items():
            if kind is type(value):
                parts = {names.get(field.name, field.name): getattr(value, field.name) for field in fields(value)}
                return {"type": stored_name, "fields": self._each(name, parts)}
        raise StoreError(f"A {type(value).__name__} cannot be saved. Give its class a name with @fs.stored_as(...).")

    def _each(self, name: str, parts: dict[Any, Any]) -> dict[Any, Any]:
        return {key: self.value(f"{name}/{key}", part) for key, part in parts.items()}

    def _member(self, name: str) -> IO[bytes]:
        info = ZipInfo(name)
        padding = -(self._archive.start_dir + _HEADER + len(name.encode()) + 4 + _ZIP64_FIELD) % _ALIGNMENT
        info.extra = struct.pack("<HH", _PADDING, padding) + bytes(padding)
        return self._archive.open(info, "w", force_zip64=True)


class Reader:
    def __init__(self, archive: ZipFile, mapped: bool = False) -> None:
        """With `mapped`, large members are memory-mapped: only the pages in use are read, and no checksum."""
        self._archive, self.mapped = archive, mapped
        self._arrays: dict[str, Array] = {}

    def array(self, name: str) -> Array:
        if name not in self._arrays:
            try:
                mapped = self._map(name)
                self._arrays[name] = self._read_array(name) if mapped is None else _as_array(mapped)
            except (SyntaxError, TokenError, MemoryError) as error:  # its header is garbled
                raise ValueError(f"{name} cannot be read") from error
        return self._arrays[name]

    def table(self, name: str) -> tuple[pd.Index, pd.DataFrame]:
        """A table's first column, and the others."""
        mapped = self._map(name)
        table = pa.ipc.open_file(pa.py_buffer(self._archive.read(name) if mapped is None else mapped)).read_all()
        whole_numbers = {pa.int16(): pd.Int16Dtype(), pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
        return pd.Index(table.column(0).to_pandas().array), table.remove_column(0).to_pandas(
            types_mapper=whole_numbers.get
        )

    def value(self, stored: Any) -> Any:
        match stored:
            case list():
                return [self.value(part) for part in stored]
            case {"type": "array", "file": file}:
                return self.array(file)
            case {"type": "csr"}:
                return CSR(*(self.value(stored[part]) for part in ("indptr", "indices", "values")))
            case {"type": "map", "entries": entries}:
                return {key: self.value(part) for key, part in entries.items()}
            case {"type": stored_name, "fields": parts}:
                kind, names = STORED_TYPES[stored_name]
                in_code = {stored: field for field, stored in names.items()}
                return kind(**{in_code.get(name, name): self.value(part) for name, part in parts.items()})
        return stored

    def _read_array(self, name: str) -> Array:
        with self._archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # the checksum is tested at the end
        return array

    def _map(self, name: str) -> Array | None:
        """A member's bytes, if it is to be mapped and can be. Writing to them would not change the file."""
        info, file = self._archive.getinfo(name), cast(IO[bytes], self._archive.fp)
        if not self.mapped or info.file_size < _LARGE or info.compress_type:
            return None
        file.seek(info.header_offset + _HEADER - 4)
        start = info.header_offset + _HEADER + sum(struct.unpack("<HH", file.read(4)))  # past name and extra fields
        return None if start % _ALIGNMENT else np.asarray(np.memmap(file, np.uint8, "c", start, info.file_size))


def _as_array(npy: Array) -> Array:
    """The array in the bytes of an npy file, without a copy."""
    np.lib.format.read_magic(header := io.BytesIO(npy[:4096].tobytes()))
    shape, by_column, dtype = np.lib.format.read_array_header_1_0(header)
    return npy[header.tell() :].view(dtype).reshape(shape, order="F" if by_column else "C")
