"""A slice of the ratings matrix beside a model's filled-in version of it, and the sum behind one cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

from factorscope_tui.drawing.lines import Line, fit, length

if TYPE_CHECKING:
    from factorscope.explore.factorization import FilledSlice, MatrixSlice

_CELL, _GAP = 5, 2


@dataclass(frozen=True, eq=False)
class NamedSlice:
    matrix: MatrixSlice
    kind: str  # of the data: ratings, counts or prices
    users: list[str]
    items: list[str]


@dataclass(frozen=True, eq=False)
class ModelSlice:
    title: str
    filled: FilledSlice
    predicts_values: bool  # False for a ranking model, whose scores are on no scale


class _Layout(NamedTuple):
    label: int  # the width of the users' names
    rows: int
    columns: int
    factors: int


def _layout(named: NamedSlice, models: int, width: int, height: int) -> _Layout:
    label = min(max(4, *map(cell_len, named.users)), 10) + 1
    factors = 0 if models > 1 else 3 if width < 110 else 6
    room = width - label - factors * _CELL - _GAP * (models + bool(factors))
    columns = max(min(room // (_CELL * (models + 1)), height // 2, len(named.items)), 1)
    above = max(columns, factors + 1)
    return _Layout(label, min(max(height - above - 1, 1), len(named.users)), columns, factors)


def draw(
    named: NamedSlice, models: Sequence[ModelSlice], rank: int, cursor: tuple[int, int], width: int, height: int
) -> list[Line]:
    """R at the left, under its items' names. One model is drawn as a product, with Qᵀ above it and P to its left."""
    layout = _layout(named, len(models), width, height)
    rows, columns = (
        range(start := at // size * size, min(start + size, total))
        for at, size, total in zip(cursor, (layout.rows, layout.columns), named.matrix.train.shape, strict=True)
    )
    block, first = layout.columns * _CELL, models[0].filled
    factors = range(min(layout.factors, first.P.shape[1]))
    strip = layout.factors * _CELL + _GAP * bool(layout.factors)

    def factor_role(factor: int, on_cursor: bool) -> str:
        return "faint" if factor >= rank else "bold good underline" if on_cursor else "good"

    above: list[Line] = [[] for _ in range(max(layout.columns, layout.factors + 1) - len(columns))]
    for step, column in enumerate(columns):
        lead = " " * (layout.label + _CELL - 2) + ("│" + " " * (_CELL - 1)) * step + "┌ "
        above.append([(lead, "faint"), (named.items[column], "bold accent" if column == cursor[1] else "")])
    if factors:
        edge = layout.label + block + _GAP + strip - 3
        vectors: list[Line] = [[(fit(f"   Qᵀ: {len(factors)} of {first.Q.shape[1]} factors", block + 3), "bold good")]]
        for k in factors:
            cells = [(_cell(_weight(first.Q[column, k])), factor_role(k, column == cursor[1])) for column in columns]
            vectors.append([(f"f{k + 1} ", "muted"), *cells])
        for line, vector in zip(above[-len(vectors) :], vectors, strict=True):
            line[:] = [*_cropped(line, edge - 1), (" ", ""), *vector]

    header: Line = [(fit("date" if named.kind == "prices" else "user", layout.label), "muted")]
    header.append((fit(f" R: the {'returns' if named.kind == 'prices' else named.kind}", block + _GAP), "bold"))
    if layout.factors:
        header += [("P:", "bold good"), (fit("".join(_cell(f"f{k + 1}") for k in factors)[2:], strip - 2), "muted")]
    for model in models:
        alone = "R, filled in" if model.predicts_values else "scores for R"
        header.append((fit(f" {alone if len(models) == 1 else model.title}", block + _GAP), "bold"))

    body: list[Line] = []
    scores = [model.filled.scores(rank) for model in models]
    for row in rows:
        marks = [" cursor" * ((row, column) == cursor) for column in columns]
        padding = (" " * (block - len(columns) * _CELL + _GAP), "")
        line = [(fit(named.users[row], layout.label), "bold accent" if row == cursor[0] else "muted")]
        known = [_known(named, row, column) for column in columns]
        line += [*((_cell(shown), role + mark) for (shown, role), mark in zip(known, marks, strict=True)), padding]
        if layout.factors:
            line += [(_cell(_weight(first.P[row, k])), factor_role(k, row == cursor[0])) for k in factors]
            line.append((" " * (strip - len(factors) * _CELL), ""))
        for model, table in zip(models, scores, strict=True):
            for column, mark in zip(columns, marks, strict=True):
                role = "bold accent" if math.isnan(named.matrix.train[row, column]) else ""
                shown = _value(table[row, column], named.kind) if model.predicts_values else _weight(table[row, column])
                line.append((_cell(shown), role + mark))
            line.append(padding)
        body.append(line)
    return [*above, header, *body]


def first_held_out(named: NamedSlice) -> tuple[int, int]:
    """A cell near the corner whose true value the model has not seen, or else the corner."""
    corner = named.matrix.held_out[:3, :4].tolist()
    found = ((y, x) for y, row in enumerate(corner) for x, value in enumerate(row) if not math.isnan(value))
    return next(found, (0, 0))


def truth(named: NamedSlice, cursor: tuple[int, int]) -> str:
    """What the data says of a cell."""
    noun = {"ratings": "rating", "counts": "count", "prices": "return"}[named.kind]
    for values, side in ((named.matrix.train, "in the training set"), (named.matrix.held_out, "held out for testing")):
        if not math.isnan(value := values[cursor]):
            return f"true {noun} {value:{'.3g' if named.kind == 'prices' else 'g'}}, {side}"
    return f"a hole, with no {noun}"


def cell_sum(model: ModelSlice, rank: int, cursor: tuple[int, int], name: str) -> Line:
    """The cell's score as the mean, two biases and the dot product."""
    filled, (row, column) = model.filled, cursor
    product, form = float(filled.P[row, :rank] @ filled.Q[column, :rank]), _format(filled)
    terms = {"mean": filled.mean, "user bias": filled.user_bias[row], "item bias": filled.item_bias[column]}
    line: Line = [(f"{name} ", ""), (f"{filled.scores(rank)[cursor]:z{form}}", "bold accent"), (" =", "muted")]
    for term, value in (terms if any(terms.values()) else {}).items():
        line += [(f" {value:{'+' * (term != 'mean')}z{form}} ", "bold"), (term, "muted")]
    return [*line, (f" {product:+z{form}} ", "bold good"), ("p·q", "muted")]


def products(model: ModelSlice, rank: int, cursor: tuple[int, int], width: int) -> Line:
    """The dot product factor by factor, for as many as fit, and then the rest as one term."""
    p, q, form = model.filled.P[cursor[0], :rank], model.filled.Q[cursor[1], :rank], _format(model.filled)
    if not len(p):
        return [("At rank 0 no factor is used: only the mean and the biases are left.", "muted")]
    line: Line = [("p·q =", "muted")]
    for k in range(len(p)):
        term = f"{' +' * bool(k)} ({_weight(p[k])}×{_weight(q[k])})"
        if length(line) + len(term) + 24 * (k + 1 < len(p)) > width:
            return [*line, (f" {p[k:] @ q[k:]:+z{form}} ", "good"), (f"from {len(p) - k} more", "muted")]
        line.append((term, "good"))
    return line


def gauge(positions: dict[str, float], width: int) -> str:
    """An axis from -3 to 3 with a letter at each position. Two that fall together are drawn as `*`."""
    cells = ["─"] * (width // 2) + ["┼"] + ["─"] * (width // 2)
    for letter, position in positions.items():
        at = round((min(max(position / 3, -1), 1) + 1) * (width // 2))
        cells[at] = "*" if cells[at].isalpha() else letter
    return "".join(cells)


def _known(named: NamedSlice, row: int, column: int) -> tuple[str, str]:
    if not math.isnan(value := named.matrix.train[row, column]):
        return _value(value, named.kind).removesuffix(".0"), ""
    if not math.isnan(value := named.matrix.held_out[row, column]):
        shown = _value(value, named.kind).removesuffix(".0")
        return f"({shown if len(shown) < _CELL - 1 else '…'})", "primary"
    return "·", "muted"


def _value(value: float, kind: str) -> str:
    """A rating, a count or a return in percent, in four characters."""
    value *= 100 if kind == "prices" else 1
    if abs(value) < 999.5:
        return f"{value:z.1f}" if abs(value) < 9.95 else f"{value:.0f}"
    return f"{value / 1e3:.0f}k" if abs(value) < 999_500 else f"{value / 1e6:.0f}M"


def _weight(value: float) -> str:
    """A signed number in four characters."""
    return f"{value:+z.2f}".replace("0.", ".") if abs(value) < 0.995 else f"{value:+.{int(abs(value) < 9.95)}f}"


def _format(filled: FilledSlice) -> str:
    return ".4f" if 0 < abs(filled.mean) < 0.1 else ".2f"  # returns are small


def _cell(shown: str) -> str:
    return fit(shown, _CELL, right=True)


def _cropped(line: Line, width: int) -> Line:
    """A line padded to `width`, or with its last part cut to fit."""
    *start, (words, role) = line or [("", "")]
    return [*start, (fit(words, width - length(start)), role)]
