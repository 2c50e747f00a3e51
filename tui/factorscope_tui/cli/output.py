"""Results go to standard output or to a file. Everything else goes to standard error."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import click
lazy import pandas as pd
lazy from rich.cells import cell_len, set_cell_size

from factorscope_tui import text
from factorscope_tui.cli.waiting import Report as Report
from factorscope_tui.cli.waiting import progress as progress
lazy from factorscope.store.export import TEXT_FORMATS, export

_VERBATIM = ("user", "item", "year", "rating", "run", "name", "trial", "rank", "niche", "total", "value")  # not figures


class Destination(NamedTuple):
    """Where a command's table goes. With nothing set, it is printed in aligned columns."""

    as_json: bool = False
    form: str | None = None  # for standard output
    path: str | None = None
    replace: bool = False

    @property
    def is_export(self) -> bool:
        return bool(self.form or self.path)

    @property
    def is_document(self) -> bool:
        """Whether the export is for people to read."""
        return self.form in ("markdown", "latex") or (self.path or "").lower().endswith((".md", ".tex"))

    @property
    def prints_text(self) -> bool:
        """Whether standard output is free for sentences and aligned columns."""
        return not self.as_json and not self.form


def note(message: str) -> None:
    click.echo(text.safe_lines(message), err=True)


def value(result: Any) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def facts(result: Mapping[str, Any]) -> None:
    width = max(map(len, result), default=0)
    for name, fact in result.items():
        print(f"{name:<{width}}  {f'{fact:,}' if type(fact) is int else text.cell(fact)}")


def rows(
    listed: Sequence[Mapping[str, Any]],
    columns: Sequence[str] | None = None,
    header: bool = True,
    widths: list[int] | None = None,
) -> list[int]:
    """Print a table. Returns the widths, for the rows that follow under the same header."""
    columns = columns or list(dict.fromkeys(name for row in listed for name in row))
    cells = [[_cell(name, row.get(name)) for name in columns] for row in listed]
    numeric = [
        any(isinstance(row.get(name), int | float) and not text.missing(row[name]) for row in listed)
        for name in columns
    ]
    most = max(shutil.get_terminal_size().columns // 2, 30) if sys.stdout.isatty() else sys.maxsize
    needed = [min(max(map(cell_len, column)), most) for column in zip(columns, *cells, strict=True)]
    widths = list(map(max, needed, widths or needed, strict=False))
    for line in [list(columns)] * header + cells:
        padded = (
            one.rjust(width) if right else set_cell_size(one, width)
            for one, width, right in zip(line, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
    return widths


def _cell(name: str, one: Any) -> str:
    return f"{one:.10g}" if name in _VERBATIM and isinstance(one, float) and not text.missing(one) else text.cell(one)


def write(frames: pd.DataFrame | Iterable[pd.DataFrame], to: Destination = Destination()) -> None:  # noqa: B008
    """Print or export a table that may come in parts; only one part is held at a time."""
    parts: Iterable[pd.DataFrame] = [frames] if hasattr(frames, "columns") else frames
    if to.path:
        with progress(f"Writing {to.path}") as report:
            written = export(_counted(parts, report), to.path, to.replace)
        value({"path": to.path, "rows": written}) if to.as_json else note(f"Wrote {written:,} rows to {to.path}.")
        return
    with ExitStack() as stack:
        # A bar may stay up while rows go to a file, but it would mix with those that reach a terminal.
        parts = _counted(parts, stack.enter_context(progress())) if sys.stdout.seekable() else _awaited(parts)
        if to.form:
            sys.stdout.writelines(TEXT_FORMATS[to.form](parts))
        elif to.as_json:
            _print_json(parts)
        else:
            widths = None
            for part in parts:
                widths = rows(part.to_dict("records"), list(part.columns), widths is None, widths)


def _print_json(parts: Iterable[pd.DataFrame]) -> None:
    opening = "["
    for part in parts:
        if len(part):
            sys.stdout.write(opening + part.to_json(orient="records", double_precision=12, date_format="iso")[1:-1])
            opening = ",\n"
    print("[]" if opening == "[" else "]")


def _counted(parts: Iterable[pd.DataFrame], report: Report) -> Iterator[pd.DataFrame]:
    done = 0
    for part in parts:
        yield part
        report(f"Wrote {(done := done + len(part)):,} rows", None)


def _awaited(parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """The same parts, with a bar only while one is being worked out."""
    remaining = iter(parts)
    while True:
        with progress("Working out the next rows"):
            part = next(remaining, None)
        if part is None:
            return
        yield part
