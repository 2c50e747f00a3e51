"""Getting the table in view out of the app: to the clipboard, or to a file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual.app import App
lazy import pandas as pd

import factorscope as fs
from factorscope_tui.dialogs.forms import Confirm, Field, Form
from factorscope_tui.widgets.listing import Row
from factorscope_tui.workbench.actions import Workbench
lazy from factorscope.store.export import as_csv, check_target

_MOST_COPIED = 500  # rows; terminals and tmux drop a long OSC 52 silently


def copy(app: App[None], workbench: Workbench, rows: Sequence[Row]) -> None:
    app.copy_to_clipboard("".join(as_csv([pd.DataFrame(rows[:_MOST_COPIED], dtype=object).convert_dtypes()], "\t")))
    content = f"the first {_MOST_COPIED} rows" if len(rows) > _MOST_COPIED else f"{len(rows)} rows"
    workbench.show_message(f"Asked the terminal to copy {content}. If it does not allow that, w writes a file.")


def write(app: App[None], workbench: Workbench, rows: Sequence[Row]) -> None:
    def save(path: Path) -> None:
        written = fs.export(pd.DataFrame(rows, dtype=object).convert_dtypes(), path, replace=True)
        workbench.show_message(f"Wrote {written:,} rows to {path.resolve()}.")

    def accept(typed: str) -> None:
        if (path := check_target(typed.strip(), replace=True)).exists():
            confirm = Confirm(f"{path} exists. Overwrite it?", partial(workbench.attempt, save, path))
            app.call_next(app.push_screen, confirm)  # once the form has closed
        else:
            save(path)

    app.push_screen(Form("Write to a file", [Field("file", "factorscope.csv", ".csv or .parquet")], accept))
