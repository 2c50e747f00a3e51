"""Pane 7: the factorization R ≈ P·Qᵀ, and what each factor means."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing import lines, matrix, metrics
from factorscope_tui.drawing.lines import Line
from factorscope_tui.drawing.matrix import ModelSlice, NamedSlice
from factorscope_tui.panes.base import Pane
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row
from factorscope_tui.workbench import tasks
lazy from factorscope.explore.factorization import PrincipalFactors

_RANKS = (0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512)
_SIDE_BY_SIDE = "svd", "funk"
_DESCRIBED_FACTORS = 20
_MOVE, _RANK = "Move the cursor from cell to cell", "Use fewer or more of the factors"


class FactorsPane(Pane, can_focus=True):
    NAME = "Factors"
    HELP = (
        "R holds the known ratings. The model gives each user a row of P and each item a column of Qᵀ; their dot "
        "product, plus the mean and two biases, fills in every cell. The factors are rotated to their principal axes, "
        "so the first explains the most variance of P·Qᵀ. A factor's label names the item features that correlate "
        "with it among the 500 most popular items, and r is that correlation, from 0 to 1."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "move(0, -1)", "Cell", key_display="←↓↑→", tooltip=_MOVE),
        Binding("down,j", "move(1, 0)", "Cell", show=False, tooltip=_MOVE),
        Binding("up,k", "move(-1, 0)", "Cell", show=False, tooltip=_MOVE),
        Binding("right,l", "move(0, 1)", "Cell", show=False, tooltip=_MOVE),
        Binding("minus", "rank(-1)", "Rank", key_display="-+", tooltip=_RANK),
        Binding("plus,equals_sign", "rank(1)", "Rank", show=False, tooltip=_RANK),
        Binding("a", "meanings", "Meanings", tooltip="Switch between the matrix and the meaning of each factor"),
        Binding("a", "matrix", "Matrix", tooltip="Switch between the matrix and the meaning of each factor"),
        Binding("t", "replay", "Replay", tooltip="Train the run in view again, to watch the matrix fill in"),
        Binding("s", "side_by_side", "SVDs", tooltip="Set classic SVD and Funk SVD side by side"),
    ]
    cursor = 0, 0
    _moved = False
    _shape, _full_rank = (1, 1), 0  # of what was last drawn

    def compose(self) -> ComposeResult:
        with Vertical(id="product"):
            yield Canvas("matrix", "box")
            yield Canvas("sum", "box")
        with Vertical(id="meanings"):
            yield Listing("axes", header=True)
            with Horizontal():
                for end in ("low", "high"):
                    yield (listing := Listing(end))
                    listing.can_focus = False

    def enter(self) -> None:
        if self.state.data:
            self.draw()

    def draw(self) -> None:
        meanings = self.state.factor_view == "meanings"
        self.query_one("#product").display, self.query_one("#meanings").display = not meanings, meanings
        if self.screen.focused is not (wanted := self.listing("axes") if meanings else self):
            self.screen.set_focus(wanted)
        self._draw_meanings() if meanings else self._draw_matrix()

    def _draw_matrix(self) -> None:
        state, grid, box = self.state, self.canvas("matrix"), self.canvas("sum")
        paired = state.factor_view == "side by side"
        live = None if paired else state.live_slice
        runs = [self.workbench.default_run(model) for model in _SIDE_BY_SIDE] if paired else [state.run]
        named = self.ask("slice", _named_slice, self.data).value
        answers = [self.ask(f"model {n}", _model, self.data, run) for n, run in enumerate(runs) if run and not live]
        found = [answer.value for answer in answers if answer.value]
        models = [live] if live else [model for _, model in found]
        if not named or len(models) < len(runs):
            grid.label("R ≈ P·Qᵀ")
            problem = next((f"{one.error} [ and ] change the run." for one in answers if one.error), "Working…")
            grid.show_text(problem if all(runs) else self.waiting)
            box.label("")
            box.show_text("")
            return
        self._shape, self._full_rank = named.matrix.train.shape, max(len(one.filled.shares) for one in models)
        self.cursor = self._clamped(*self.cursor) if self._moved else matrix.first_held_out(named)
        rank = self._full_rank if state.rank is None else state.rank
        legend = "· unknown  ( ) held out" + "  in percent" * (named.kind == "prices")
        grid.label(f"R ≈ P·Qᵀ by {' and '.join(one.title for one in models)}{', learning' * bool(live)}", legend)
        grid.paint(matrix.draw, named, models, rank, self.cursor)
        errors = [self._error(n, principal, rank) for n, (principal, _) in enumerate(found)] or [""]
        user, item = named.users[self.cursor[0]], lines.fit(named.items[self.cursor[1]], 24).rstrip()
        box.label(f"{'User ' * (named.kind != 'prices')}{user} × {item}: {matrix.truth(named, self.cursor)}")
        box.styles.height = 4 + len(models)
        box.paint(_sums, models, errors, rank, self.cursor)

    def _error(self, number: int, principal: PrincipalFactors, rank: int) -> str:
        question = principal, self.data.split, min(rank, principal.rank)
        answer = self.ask(f"error {number}", _error, *question)
        if answer.question != (_error, question) or not answer.value:  # never the figure of another rank
            return ""
        metric = metrics.describe(answer.value[0])
        return f"test {metric.title} {answer.value[1]:.4f} ({metric.direction})"

    def _draw_meanings(self) -> None:
        state, (axes, low, high) = self.state, self.query(Listing)
        answer = state.run and self.ask("axes", _axes, state.run)
        if not answer or not answer.value:
            axes.show([], (), (answer.error or "Working…") if answer else self.waiting)
            low.show([], ())
            high.show([], ())
            return
        principal, rows = answer.value
        people = self.ask("people", _people, principal, state.user, [*state.known_ratings.items()]).value or {}
        user = text.safe(self.data.split.train.users.values[state.user])
        whose = f"U: {'' if self.data.kind == 'prices' else 'user '}{user}" + "  Y: you" * ("Y" in people)
        axes.label(
            f"The factors of {principal.fitted.algorithm.title}, by share of variance",
            f"{whose}  r: how well the label fits, 0 to 1",
        )
        axes.show(rows, _axis_columns(people, 11 if axes.size.width < 110 else 25))
        for end, listing in (("low", low), ("high", high)):
            row = axes.row or rows[0]
            listing.label(f"{end.capitalize()} end of f{row['factor']}: {row[end]}")
            listing.show(row["ends"][end], items.about(row["ends"][end]))

    def export_rows(self) -> Sequence[Row]:
        if self.state.factor_view != "meanings":
            return []
        return [{name: one for name, one in row.items() if name != "ends"} for row in self.listing("axes").rows]

    def allows(self, action: str) -> bool:
        view = self.state.factor_view
        if action == "matrix" or view == "meanings":
            return action == "matrix" and view == "meanings"
        if action == "side_by_side":
            return all(fs.MODELS[model].suits(self.data.split.train) for model in _SIDE_BY_SIDE)
        return action != "replay" or (view == "matrix" and getattr(self.state.run, "model_id", None) in fs.MODELS)

    def action_move(self, down: int, across: int) -> None:
        self.cursor, self._moved = self._clamped(self.cursor[0] + down, self.cursor[1] + across), True

    def _clamped(self, row: int, column: int) -> tuple[int, int]:
        return min(max(row, 0), self._shape[0] - 1), min(max(column, 0), self._shape[1] - 1)

    def action_rank(self, step: int) -> None:
        ranks: list[int | None] = [*(rank for rank in _RANKS if rank < self._full_rank), None]
        now = ranks.index(self.state.rank) if self.state.rank in ranks else len(ranks) - 1
        self.state.rank = ranks[min(max(now + step, 0), len(ranks) - 1)]

    def action_meanings(self) -> None:
        self.state.factor_view = "meanings"
        self.draw()

    def action_matrix(self) -> None:
        self.state.factor_view = "matrix"
        self.draw()

    def action_side_by_side(self) -> None:
        self.state.factor_view = "matrix" if self.state.factor_view == "side by side" else "side by side"
        self.workbench.ensure(_SIDE_BY_SIDE)

    def action_replay(self) -> None:
        assert self.state.run
        self.workbench.replay(self.state.run)


def _named_slice(data: Data) -> NamedSlice:
    train, found = data.split.train, data.matrix_slice
    titles = [text.title(row, year=False) for row in text.records(train.about(train.items.values.take(found.items)))]
    return NamedSlice(found, data.kind, [text.safe(user) for user in train.users.values.take(found.users)], titles)


def _model(data: Data, run: fs.Run) -> tuple[PrincipalFactors, ModelSlice]:
    return tasks.model_slice(run.model, data)


def _error(principal: PrincipalFactors, split: fs.Split, rank: int) -> tuple[str, float] | None:
    return principal.error(split, rank)


def _sums(
    models: list[ModelSlice], errors: list[str], rank: int, cursor: tuple[int, int], width: int, height: int
) -> list[Line]:
    """For each model: the cell's sum, and what the rank in use achieves."""
    drawn: list[Line] = []
    for model, error in zip(models, errors, strict=True):
        shares, alone = model.filled.shares, len(models) == 1
        name = model.title if not alone else "prediction" if model.predicts_values else "score"
        drawn += [matrix.cell_sum(model, rank, cursor, name), *[matrix.products(model, rank, cursor, width)] * alone]
        used = f"{'  ' * (not alone)}rank {min(rank, len(shares))} of {len(shares)}"
        drawn.append([(used, "bold"), (f": {shares[:rank].sum():.0%} of variance{', ' * bool(error)}{error}", "")])
    return drawn


def _axes(run: fs.Run) -> tuple[PrincipalFactors, list[Row]]:
    principal = PrincipalFactors.of(run.model)
    return principal, [
        {"factor": number + 1, "variance": float(principal.shares[number]), "low": axis.low, "high": axis.high}
        | {"correlation": axis.strength}
        | {"ends": {"low": text.records(axis.low_items), "high": text.records(axis.high_items)}}
        for number, axis in enumerate(principal.axes(_DESCRIBED_FACTORS))
    ]


def _people(principal: PrincipalFactors, user: int, my_ratings: list[tuple[str, float]]) -> dict[str, list[float]]:
    """How far the selected user (U) and you (Y) lean along each axis."""
    vectors: dict[str, Any] = {"U": next(iter(principal.user_vectors(slice(user, user + 1))), None)}
    vectors["Y"] = principal.newcomer_vector(dict(my_ratings)) if my_ratings else None
    return {who: principal.leanings(one).tolist() for who, one in vectors.items() if one is not None}


def _axis_columns(people: dict[str, list[float]], gauge_width: int) -> tuple[Column, ...]:
    def gauge(row: Row) -> str:
        at = row["factor"] - 1
        return matrix.gauge({who: where[at] for who, where in people.items() if at < len(where)}, gauge_width)

    return (
        Column("", lambda row: f"f{row['factor']}", 3, role="bold"),
        Column("share", lambda row: f"{row['variance']:.0%}", 5, True, "muted"),
        Column("low end", partial(_end, "low"), right=True),
        Column("", gauge, gauge_width, role="accent"),
        Column("high end", partial(_end, "high")),
        Column("r", lambda row: "" if row["correlation"] is None else f"{row['correlation']:.2f}", 4, True, "muted"),
    )


def _end(end: str, row: Row) -> str:
    return text.safe(row[end])
