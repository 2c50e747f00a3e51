"""Telling formats apart by their signatures. A new format gets a line in `open_table`."""

import csv
import io
import os
import re
from datetime import date
from typing import Any

import pandas as pd
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
lazy from scipy import io as matrix_market
lazy from scipy import sparse

from factorscope.errors import DataError, FactorscopeError
from factorscope.read import files, limits, lines
from factorscope.read.files import File
from factorscope.read.frames import FrameTable, matrix_table, parquet_table
from factorscope.read.grouped import NetflixTable, SequenceTable, is_sequences
from factorscope.read.objects import JsonTable
from factorscope.read.parts import JoinedTable
from factorscope.read.table import NoRowsError, Table
from factorscope.read.text import TextTable


def as_table(source: Any, layout: str | None = None) -> tuple[Table, File | None]:
    """Any source as one table, and its first file. `layout` is "wide", "matrix" or "sequences", if it was given."""
    if isinstance(source, pd.DataFrame | pd.Series) or hasattr(source, "tocoo"):
        table = matrix_table(source) if hasattr(source, "tocoo") else FrameTable(pd.DataFrame(source))
        return _not_empty(table), None
    paths = source if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise DataError(f"This {type(source).__name__} cannot be read. Give paths, a DataFrame or a sparse matrix.")
    found = [file for path in dict.fromkeys(paths) for file in files.find_all(path)]
    if len(found) == 1:
        return open_table(found[0], layout), found[0]
    return JoinedTable(found, lambda file: open_table(file, layout)), found[0]


def open_table(file: File, layout: str | None = None) -> Table:
    if file.start(4) == b"PAR1":
        return _not_empty(parquet_table(file))
    headed = {"wide": True, "matrix": False}.get(layout or "")
    if (packed := files.zipped_format(file)) == "xlsx" or file.start(4) == b"\xd0\xcf\x11\xe0":
        return _workbook(file, headed)
    start = b"" if packed else next(lines.decoded(file), lines.Block(b"", 1)).text
    if packed == "npz" or start.startswith(b"%%MatrixMarket"):
        return _not_empty(_scipy_matrix(file, is_npz=bool(packed)))
    if opening := re.match(rb'\s*(\[?)\s*\{\s*"', start):
        return JsonTable(file, is_array=bool(opening[1]))
    if re.match(rb"\d+:[\r\n]", start):
        return NetflixTable(file)
    if layout == "sequences" or (layout is None and is_sequences(start)):
        return _not_empty(SequenceTable(file))
    return TextTable(file, headed)


def _not_empty(table: Table) -> Table:
    if not table.head or not table.names:
        raise NoRowsError(table.name)
    return table


def _scipy_matrix(file: File, is_npz: bool) -> Table:
    content = b"".join(block for block, _ in (file.blocks() if is_npz else lines.blocks(file)))
    try:
        if is_npz:
            matrix = sparse.load_npz(io.BytesIO(content))
            if hasattr(matrix, "check_format"):
                matrix.check_format()  # scipy trusts the indices from here on
            return matrix_table(matrix, file.name, "a sparse matrix from scipy")
        limits.check_rows(file.name, matrix_market.mminfo(io.BytesIO(content))[2])
        matrix = sparse.coo_array(matrix_market.mmread(io.BytesIO(content), spmatrix=False))
        return matrix_table(matrix, file.name, "Matrix Market", 1)
    except FactorscopeError:
        raise
    except Exception as error:  # scipy, numpy and zipfile each have several for a damaged file
        raise DataError(f"{file.name} is not a matrix that scipy can read ({error}). Write it again.") from error


def _workbook(file: File, headed: bool | None) -> Table:
    """The longest visible sheet, passed on as text: a title, a header and empty rows are then found as in a CSV."""
    with file.open() as stream:
        try:
            book = CalamineWorkbook.from_filelike(stream)
            visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible or book.sheet_names]
        except CalamineError as error:
            raise DataError(f"{file.name} is not a workbook that can be read ({error}). Save it as CSV.") from error
    named = [sheet for sheet in sheets if sheet.name.lower() == "ratings"]
    sheet, text = max(named or sheets, key=lambda one: one.height), io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])
    csv.writer(text, delimiter="\t").writerows([_cell(cell) for cell in row] for row in sheet.to_python())
    table = TextTable(files.of_bytes(file.name, text.getvalue().encode()), headed)
    table.unit, table.form = "row", f"the sheet {sheet.name!r} of {len(sheets)}, {table.form.split(', ', 1)[1]}"
    return table


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.isoformat() if isinstance(value, date) else value
