"""Opening another source, with a look at how it would be read."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult

from factorscope_tui import text
from factorscope_tui.dialogs.forms import Field, Form, paragraph
from factorscope_tui.source import Source
from factorscope_tui.widgets.listing import Column, Listing


class Open(Form):
    def __init__(self, last: Source, accept: Callable[[Source], object]) -> None:
        fields = [
            Field("source", last.path, "a file, a folder, a zip, demo, ml-100k, ml-1m, ..."),
            Field("columns", last.columns or "", "found out; or user,item,rating,time by name or number"),
            Field("kind", last.kind or "", "found out; or ratings, counts or prices"),
            Field("items", last.items or "", "found beside it; or a table of titles and genres"),
        ]
        super().__init__("Open", fields, lambda *typed: accept(_source(*typed)))

    def content(self) -> ComposeResult:
        yield from super().content()
        yield (preview := Listing("preview", "", header=True))
        preview.can_focus = False

    def draw(self) -> None:
        path, columns, *_ = (value.strip() for value in self.values)
        answer = self.ask("preview", _preview, path, columns)
        content, role, rows, shown = answer.value or (answer.error, "muted", [], ())
        self.canvas("problem").paint(paragraph, content, role)
        self.listing("preview").show(rows, shown)

    def on_input_changed(self) -> None:
        self.shell.request_frame()


def _source(path: str, columns: str, kind: str, items: str) -> Source:
    if path.strip() in ("", "-"):
        raise ValueError("Type the path of a file, or the name of a data set.")
    return Source(path.strip(), items.strip() or None, kind.strip().lower() or None, columns.strip() or None)


def _preview(path: str, columns: str) -> tuple[str, str, list[dict[str, Any]], list[Column]]:
    from factorscope.explore.preview import preview

    if (found := preview(path, columns or None)) is None:
        return f"{path} will be downloaded.", "", [], []
    roles = {place: role for role, place in (found.roles or {}).items()}
    rows = [{"cells": cells} for cells in (found.names, *found.rows)]

    def column(place: int) -> Column:
        title = roles.get(place, "" if found.roles == {} else "(unused)")
        return Column(
            title,
            lambda row: text.safe(row["cells"][place]),
            role=lambda row: "bold accent" if row is rows[0] else "muted" * (place not in roles),
        )

    shown = sorted({*roles, *range(min(len(found.names), 6))})
    content = (
        found.problem.split(" The columns are")[0] + " Type their names or numbers under columns."
        if found.problem
        else f"Read as {found.form}{'; wide' * (found.roles == {})}."
    )
    return content, "error" if found.problem else "good", rows, [column(place) for place in shown]
