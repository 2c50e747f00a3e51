"""Why an item has its score."""

from collections.abc import Iterable
from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TablePage
from factorscope_tui.drawing.lines import Line, bar
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column, Row

_MOST_FEATURES = 5


def why(run: fs.Run, person: Any, item: Any, history: fs.Ratings | None = None) -> TablePage:
    """The score as a sum, split by signal, by feature and by event, as far as the model can.

    `person` is a newcomer's ratings, or a user's id, whose events are taken from `history` if that is given.
    """
    model, train = run.model, run.model.fitted.train
    if isinstance(person, dict):
        found = model.explain_for(person, item, skip_dislikes=True)
    else:
        found = model.explain(person, item, history=history)
    above = [_sum("prediction" if model.gives == "stars" else "score", found)]
    if found.liking:
        chosen, liked, power, predicted = found.liking
        product = f" = relevance {chosen:.3f} × chance of liking {liked:.2f}^{power:g}"
        score = [("score ", "muted"), (f"{found.score:.3f}", "bold accent"), (product, "")]
        above = [score, _sum("prediction", predicted)]
    events = text.records(train.titled(found.strongest(6)))
    features = sorted(found.features.items(), key=lambda part: -abs(part[1]))[:_MOST_FEATURES]
    signals = [(_signal_name(model, name), part) for name, part in found.signals.items() if abs(part) >= 0.0005]
    groups = {"signal": _parts(signals), "feature": _parts(features), "event": events}
    largest = {by: max((abs(row["effect"]) for row in rows), default=0) or 1 for by, rows in groups.items()}
    rated, decimals = items.rated(train.kind), 3 if min(largest.values()) >= 0.01 else 5
    columns = (
        Column("from", lambda row: rated.text(row) if "rating" in row else row["by"], 8, True, "accent"),
        Column("", lambda row: text.title(row) if "item" in row else text.safe(row["part"])),
        Column(
            "contribution",
            lambda row: f"{row['effect']:+z.{decimals}f} {bar(abs(row['effect']) / largest[row['by']], 10)}",
            15 + decimals,
            role=lambda row: "primary" if row["effect"] > 0 else "accent",
        ),
    )
    ways = [f"by {by}" for by, rows in groups.items() if rows and by != "event"]
    split = f"The score is split {', '.join(ways)} and by event. " if ways else ""
    split += "A signal's part is relative to an average candidate of any user. " * bool(signals)
    whole = "the personalized part" if found.taste != found.score else "the score"
    how = f"all of them add up to {whole}" if found.exact else f"for {model.title}, their parts are approximate"
    note = f"{split}These {train.kind} moved it most; {how}.{_low_rating_note(model, events)}"
    return TablePage([{"by": by} | row for by, rows in groups.items() for row in rows], columns, note, above)


def _signal_name(model: fs.Model, signal: str) -> str:
    """A signal is named after the setting for its weight, whose help says what it is."""
    setting = model.declared().get(signal)
    meaning = setting.help.partition("weight of ")[2] if setting else ""
    return f"{signal}: {meaning}" if meaning and meaning.lower() != signal else meaning or signal


def _parts(named: Iterable[tuple[str, float]]) -> list[Row]:
    return [{"part": name, "effect": value} for name, value in named]


def _low_rating_note(model: fs.Model, rows: list[Row]) -> str:
    """Why a low rating raised the score, if one of `rows` did."""
    train = model.fitted.train
    least = max((abs(row["effect"]) for row in rows), default=0) / 20
    low = [row for row in rows if row["effect"] > least and row["rating"] < train.scale.middle]
    if train.kind != "ratings" or not low:
        return ""
    lowest = min(low, key=lambda row: row["rating"])
    if model.gives == "stars" or train.has_dislikes:
        reason = "people who dislike it tend to like this item, so disliking it is evidence in favour."
    else:
        reason = f"{model.title} learns from which items people chose, liked or not, and the same people chose both."
    return f"\n{text.title(lowest)} raises the score although it was rated {lowest['rating']:g}: {reason}"


def _sum(name: str, found: fs.Explanation) -> Line:
    parts = {"mean": found.mean, "user bias": found.user_bias, "item bias": found.item_bias}
    terms = {label: value for label, value in parts.items() if value}
    line: Line = [(f"{name} ", "muted"), (f"{found.score:z.{2 if terms else 3}f}", "bold accent")]
    if terms:
        line.append((" =", "muted"))
        for label, value in (terms | {"personalized": found.taste}).items():
            line += [(f" {value:{'+' * (label != 'mean')}z.2f} ", "bold"), (label, "muted")]
    return line
