"""Ratings and scorers as members of a zip, with a description in JSON that points to them."""

import io
from dataclasses import fields, replace
from tokenize import TokenError
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from factorscope.dataset.ratings import Ratings
from factorscope.dataset.scale import Scale
from factorscope.dataset.vocabulary import Vocabulary
from factorscope.inference.scorers.base import Scorer
from factorscope.kernels.arrays import CSR
from factorscope.kernels.sparse import row_numbers


class Packer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._written: dict[int, tuple[str, Any]] = {}  # an array that two parts share is written once

    def ratings(self, name: str, ratings: Ratings) -> dict[str, Any]:
        """Grouped by user, as lists need them. Their first order and their times are not kept."""
        items = pd.DataFrame({"id": ratings.items.values})
        if ratings.catalog is not None:
            items = items.join(ratings.catalog)
        return {
            "name": ratings.name,
            "kind": ratings.kind,
            "scale": vars(ratings.scale) if len(ratings) else None,
            "users": self._table(f"{name}/users", pd.DataFrame({"id": ratings.users.values})),
            "items": self._table(f"{name}/items", items),
            "rows": self.value(f"{name}/rows", ratings.by_user),
        }

    def value(self, name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in self._written:
                self._written[id(value)] = f"{name}.npy", value
                with self._archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, value, allow_pickle=False)
            return {"type": "array", "file": self._written[id(value)][0]}
        if isinstance(value, CSR | Scorer):
            names = value._fields if isinstance(value, CSR) else [field.name for field in fields(value)]
            return {"type": type(value).__name__} | {
                one: self.value(f"{name}/{one}", getattr(value, one)) for one in names
            }
        if isinstance(value, dict):
            return {"type": "dict"} | {key: self.value(f"{name}/{key}", part) for key, part in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    def _table(self, name: str, frame: pd.DataFrame) -> str:
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        with pa.ipc.new_file(content := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        self._archive.writestr(f"{name}.arrow", content.getvalue())
        return f"{name}.arrow"


class Unpacker:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._arrays: dict[str, Any] = {}

    def ratings(self, packed: dict[str, Any]) -> Ratings:
        users, items, rows = self._table(packed["users"]), self._table(packed["items"]), self.value(packed["rows"])
        inside = not len(rows.columns) or 0 <= rows.columns.min() <= rows.columns.max() < len(items)
        if not inside or len(rows.starts) != len(users) + 1 or rows.starts[-1] != len(rows.columns):
            raise ValueError("its rows do not match its ids")
        ids = Vocabulary(pd.Index(users.pop("id").array), "user"), Vocabulary(pd.Index(items.pop("id").array), "item")
        ratings = Ratings(*ids, row_numbers(rows), rows.columns, rows.values, kind=packed["kind"], name=packed["name"])
        if len(items.columns):
            ratings = replace(
                ratings, catalog=items.astype({name: "Int64" for name in ("year", "imdb") if name in items})
            )
        # These fill cached properties: they are known, and a pass over every row is saved for each.
        vars(ratings).update(by_user=rows, user_counts=rows.counts)
        if packed["scale"]:
            vars(ratings).update(scale=Scale(**packed["scale"]))
        return ratings

    def value(self, packed: Any) -> Any:
        if not isinstance(packed, dict):
            return packed
        if packed["type"] == "array":
            if packed["file"] not in self._arrays:
                self._arrays[packed["file"]] = self._array(packed["file"])
            return self._arrays[packed["file"]]
        parts = {name: self.value(part) for name, part in packed.items() if name != "type"}
        return (
            _scorers(Scorer) | {"Rows": CSR, "Lottery": _scorers(Scorer).get("RandomScorer"), "CSR": CSR, "dict": dict}
        )[packed["type"]](**parts)

    def _array(self, name: str) -> Any:
        with self._archive.open(name) as member:
            try:
                array = np.lib.format.read_array(member, allow_pickle=False)
            except (SyntaxError, TokenError, MemoryError) as error:  # a header that is garbled
                raise ValueError(f"{name} cannot be read") from error
            member.read()  # the checksum is tested at the end
        return array

    def _table(self, name: str) -> pd.DataFrame:
        return pa.ipc.open_file(self._archive.read(name)).read_all().to_pandas()


def _scorers(base: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for kind in base.__subclasses__():
        found |= {kind.__name__: kind} | _scorers(kind)
    return found
