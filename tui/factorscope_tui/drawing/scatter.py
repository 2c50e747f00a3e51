"""The map as characters. Points are binned to cells, so the cost of drawing does not follow the catalogue."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rich.cells import cell_len

from factorscope_tui import text
from factorscope_tui.drawing import theme
from factorscope_tui.drawing.lines import Line, fit
lazy from factorscope.kernels.arrays import Array

if TYPE_CHECKING:
    from factorscope.explore.projection import Projection


@dataclass(frozen=True)
class Scatter:
    """A view of a projection. The whole map is the unit square, and `centre` is the point in the middle."""

    projection: Projection
    components: tuple[int, int]
    zoom: float
    centre: tuple[float, float]

    @cached_property
    def unit(self) -> Array:
        points = self.projection.points[
            :, [min(one, self.projection.points.shape[1]) - 1 for one in self.components]
        ].T.copy()
        low, span = points.min(axis=1, keepdims=True), np.ptp(points, axis=1, keepdims=True)
        return np.asarray((points - low + 1e-12) / (span + 2e-12))

    def cells(self, width: int, height: int) -> tuple[Array, Array]:
        """Each item's column and row, which may lie outside the window."""
        x, y = (self.unit - np.array(self.centre, np.float32)[:, None]) * np.float32(self.zoom) + np.float32(0.5)
        return np.rint(x * (width - 1)).astype(np.int32), np.rint((1 - y) * (height - 1)).astype(np.int32)

    def nearest(
        self, column: int, row: int, size: tuple[int, int], among: Array, towards: tuple[int, int] = (0, 0)
    ) -> int | None:
        """The most rated of the items nearest to a cell; with `towards`, of those that lie that way."""
        columns, rows = self.cells(*size)
        across, down = ((columns - column).astype(np.float32), 2 * (rows - row).astype(np.float32))  # a cell is tall
        cost = np.hypot(across, down)
        if towards != (0, 0):
            ahead, aside = across * towards[0] + down * towards[1], np.abs(across * towards[1] + down * towards[0])
            cost, among = ahead + 2 * aside, among & (ahead > 0)
        return int(np.argmin(np.where(among, cost, np.inf))) if among.any() else None


class Mark(NamedTuple):
    """An item that is drawn over the others."""

    place: int
    symbol: str
    role: str
    named: bool = False


def draw(
    scatter: Scatter, colour: str, isolated: int | None, marks: tuple[Mark, ...], width: int, height: int
) -> list[Line]:
    projection, (columns, rows) = scatter.projection, scatter.cells(width, height)
    groups, _ = projection.groups(colour)
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    highlighted = inside if isolated is None else inside & (groups == isolated)
    # In each cell the most rated item wins, and a highlighted one goes before any other.
    winner = np.full(width * height, 2 * len(groups))
    np.minimum.at(
        winner, (rows * width + columns)[inside], (np.arange(len(groups)) + len(groups) * ~highlighted)[inside]
    )
    looks = [(marker, "faint" if len(marks) > 12 else f"g{group}") for group, marker in enumerate(theme.MARKERS)]
    looks += [("·", "faint"), (" ", "")]
    kinds = np.where(winner < len(groups), groups[winner % len(groups)], np.where(winner < 2 * len(groups), -2, -1))
    grid = [[looks[kind] for kind in row] for row in kinds.reshape(height, width).tolist()]
    new = np.flatnonzero(projection.is_new & highlighted)
    for place in new[np.unique((rows * width + columns)[new], return_index=True)[1]]:
        grid[rows[place]][columns[place]] = theme.NEW_MARKER, f"bold g{groups[place]}"

    shown = [mark for mark in marks if inside[mark.place]]
    taken = {(int(rows[mark.place]), int(columns[mark.place])) for mark in shown}
    named = [(mark.place, mark.role.replace("cursor", "bold")) for mark in reversed(shown) if mark.named][:12]
    landmarks = [(int(place), "") for place in np.flatnonzero(highlighted)[:40]] if len(named) < 2 else []
    room, wanted = min(max(width // 4, 14), 28), max(len(named), width * height // 220 + 1)
    written: set[str] = set()
    titles = text.records(projection.titled([place for place, _ in named + landmarks]))
    for (place, role), about in zip(named + landmarks, titles, strict=True):
        name = text.title(about, year=False)
        name = fit(name, min(cell_len(name), room))
        row, column, size = int(rows[place]), int(columns[place]), cell_len(name) + 1
        start = column + 1 if column + size < width else column - size
        clear = {(row + dy, x) for x in range(start - 2, start + size + 2) for dy in ((0,) if role else (-1, 0, 1))} - {
            (row, column)
        }
        if wanted and start >= 0 and not clear & taken and name not in written:
            written.add(name)
            grid[row][start : start + size] = [(f" {name}" if start > column else f"{name} ", role)] + [("", role)] * (
                size - 1
            )
            taken |= {(row, x) for x in range(start, start + size)} | {(row, column)}
            wanted -= 1
    for mark in shown:
        grid[rows[mark.place]][columns[mark.place]] = mark.symbol, mark.role
    return [
        [("".join(cell for cell, _ in run), role) for role, run in groupby(row, lambda cell: cell[1])] for row in grid
    ]
