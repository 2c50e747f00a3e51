"""Small tables that go with a request: a list of ids, and another library's top-N lists."""

import csv
import re
from os import PathLike

import pandas as pd

from factorscope.dataset.log import Side
from factorscope.errors import DataError
from factorscope.read import convert, files, lines, names
from factorscope.read.formats import as_table, open_table
from factorscope.read.table import Table

# A Parquet file, a workbook, JSON, or a first line with a delimiter outside quotes.
_TABLE = re.compile(rb'PAR1|PK\x03|\s*[\[{]|(?:[^"\r\n]|"[^"\r\n]*")*?[,;\t|]')


def read_ids(path: str | PathLike[str], side: Side) -> pd.Index:
    """The distinct users or items in a file that has one on each line, or in a table with a column of them."""
    file, known = files.find(path), [*names.ROLES[side], {"id"}]
    if _TABLE.match(file.start(4096)):
        table = open_table(file)
        if len(places := [0] if len(table.names) == 1 else names.find(table.names, known)) != 1:
            raise DataError(
                f"{file.name} has the columns {', '.join(table.names[:12])}. Name the one with the ids '{side}', "
                "or give one id on each line."
            )
        ids = _ids(table, places[0]).dropna() if table.head else pd.Index([])
    else:
        text = b"".join(block.text for block in lines.blocks(file)).decode()
        cells = [cell for row in csv.reader(text.split("\n")) if (cell := ",".join(row).strip())]
        ids = pd.Index(cells[1:] if names.find(cells[:1], known) else cells, dtype="str")
    return ids.unique()


def read_lists(path: str | PathLike[str]) -> pd.DataFrame:
    """Columns user and item, with rank and score where the table has them."""
    table = as_table(path)[0]
    roles = {"user": names.ROLES["user"], "item": names.ROLES["item"], "rank": [{"rank"}], "score": [{"score"}]}
    places = {role: found[0] for role, known in roles.items() if (found := names.find(table.names, known))}
    if not {"user", "item"} <= places.keys() or (len(places) == 2 < len(table.names)):
        raise DataError(f"Lists need the columns user, item, and rank or score, not: {', '.join(table.names[:12])}.")
    with convert.naming_rows(table):
        return pd.DataFrame(
            {
                role: _ids(table, place) if role in ("user", "item") else _numbers(table, place, role)
                for role, place in places.items()
            }
        )


def _ids(table: Table, place: int) -> pd.Index:
    """The id in each row, as text, or a missing value."""
    with convert.naming_rows(table):
        codes, distinct = convert.ids(table.read([place])[0], table.typed)
    return pd.Index(distinct.astype("str").array.take(codes, allow_fill=True))


def _numbers(table: Table, place: int, noun: str) -> pd.Index:
    return pd.Index(convert.numbers(table.read([place])[0], noun, table.decimal_comma, dtype=float))
