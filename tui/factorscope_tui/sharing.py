"""Getting the table in view out of the app: to the clipboard, or to a file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import factorscope as fs
from factorscope_tui.dialogs.forms import Confirm, Field, Form
from factorscope_tui.widgets.listing import Row

if TYPE_CHECKING:
    from factorscope_tui.app import Factorscope

_MOST_COPIED = 500  # rows; terminals and tmux drop a long OSC 52 without a word


def copy(app: "Factorscope", rows: Sequence[Row]) -> None:
    import pandas as pd

    from factorscope.store.export import as_csv

    app.copy_to_clipboard("".join(as_csv([pd.DataFrame(rows[:_MOST_COPIED], dtype=object).convert_dtypes()], "\t")))
    told = f"the first {_MOST_COPIED} rows (w writes them all)" if len(rows) > _MOST_COPIED else f"{len(rows)} rows"
    app.bench.say(f"Sent {told} to the terminal's clipboard.")


def write(app: "Factorscope", rows: Sequence[Row]) -> None:
    import pandas as pd

    from factorscope.store.export import check_target

    def save(path: Path) -> None:
        written = fs.export(pd.DataFrame(rows, dtype=object).convert_dtypes(), path, replace=True)
        app.bench.say(f"Wrote {written:,} rows to {path.resolve()}.")

    def accept(typed: str) -> None:
        if (path := check_target(typed.strip(), replace=True)).exists():
            confirm = Confirm(f"{path} exists. Overwrite it?", partial(app.bench.attempt, save, path))
            app.call_next(app.push_screen, confirm)  # once the form has closed
        else:
            save(path)

    app.push_screen(Form("Write to a file", [Field("file", "factorscope.csv", ".csv or .parquet")], accept))
