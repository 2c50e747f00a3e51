"""Results go to standard output, as a table or as JSON. Everything else goes to standard error."""

import json
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from factorscope_tui import text

if TYPE_CHECKING:
    import pandas as pd

Report: TypeAlias = Callable[[str, float | None], None]  # what is being done, and the share of it if known

_VERBATIM = ("user", "item", "year", "rating", "run", "name", "trial", "rank", "niche")  # not figures to format


def note(message: str) -> None:
    click.echo(text.safe_lines(message), err=True)


@contextmanager
def progress() -> Iterator[Report]:
    """A bar on a terminal, and nothing in a pipe. Warnings become plain lines."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        if not sys.stderr.isatty():
            yield lambda _doing, _share: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            bar.add_task("Starting", total=None)

            def report(doing: str, share: float | None) -> None:
                (task,) = bar.tasks
                task.total = None if share is None else 1  # with no total, the bar pulses
                bar.update(task.id, description=text.safe(doing), completed=min(share or 0, 0.999))

            yield report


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
    from rich.cells import cell_len, set_cell_size

    columns = columns or list(dict.fromkeys(name for row in listed for name in row))
    cells = [[_cell(name, row.get(name)) for name in columns] for row in listed]
    numeric = [
        any(isinstance(row.get(name), int | float) and not text.missing(row[name]) for row in listed)
        for name in columns
    ]
    most = max(shutil.get_terminal_size().columns // 2, 30) if sys.stdout.isatty() else sys.maxsize
    needed = [min(max(map(cell_len, column)), most) for column in zip(columns, *cells, strict=True)]
    widths = list(map(max, needed, widths or needed))
    for line in [list(columns)] * header + cells:
        padded = (
            one.rjust(width) if right else set_cell_size(one, width)
            for one, width, right in zip(line, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
    return widths


def _cell(name: str, one: Any) -> str:
    return f"{one:g}" if name in _VERBATIM and isinstance(one, float) and not text.missing(one) else text.cell(one)


def table(
    frames: "pd.DataFrame | Iterable[pd.DataFrame]", as_json: bool, path: str | None = None, replace: bool = False
) -> None:
    """Print or export a table that may come in parts; only one part is held at a time."""
    parts: Iterable[pd.DataFrame] = [frames] if hasattr(frames, "columns") else frames
    if path:
        from factorscope.store.export import export

        written = export(parts, path, replace)
        value({"path": path, "rows": written}) if as_json else note(f"Wrote {written:,} rows to {path}.")
    elif as_json:
        opening = "["
        for part in parts:
            if len(part):
                sys.stdout.write(opening + part.to_json(orient="records", double_precision=12)[1:-1])
                opening = ",\n"
        print("[]" if opening == "[" else "]")
    else:
        widths = None
        for part in parts:
            widths = rows(part.to_dict("records"), list(part.columns), widths is None, widths)
