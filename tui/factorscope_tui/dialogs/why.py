"""Why an item has its score."""

from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TablePage
from factorscope_tui.drawing.lines import Line, bar
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column, Row


def why(run: "fs.Run", person: Any, item: Any) -> TablePage:
    """The score as a sum, and the events that contributed most. `person` is a user's id, or a newcomer's ratings."""
    model, train = run.model, run.model.fitted.train
    found = (
        model.explain_for(person, item, skip_dislikes=True) if isinstance(person, dict) else model.explain(person, item)
    )
    rating = "predicted rating"
    content = [_sum(rating if model.gives == "stars" else "score", found)]
    if found.liking:
        chosen, liked, power, predicted = found.liking
        product = f" = relevance {chosen:.3f} × chance of liking {liked:.2f}^{power:g}"
        content = [[("score ", "muted"), (f"{found.score:.3f}", "bold accent"), (product, "")], _sum(rating, predicted)]
    for name, parts in (("By signal", found.signals), ("By feature", found.features)):
        if largest := sorted(parts.items(), key=lambda part: -abs(part[1]))[:3]:
            listed = ", ".join(f"{text.safe(label)} {value:+z.2f}" for label, value in largest)
            content.append([(f"{name}: ", "muted"), (listed, "")])
    rows = text.records(train.titled(found.strongest(6)))
    most = max((abs(row["effect"]) for row in rows), default=0) or 1
    effect = Column(
        "contribution", lambda row: f"{row['effect']:+.3f} {bar(abs(row['effect']) / most, 10)}", 18,
        role=lambda row: "primary" if row["effect"] > 0 else "accent",
    )  # fmt: skip
    how = "All of them add up to the personal part." if found.exact else f"For {model.title} this is an approximation."
    return TablePage(
        rows,
        (items.rated(train.kind), items.TITLE, items.YEAR, effect),
        f"The {train.kind} that moved it most. {how}{_low_rating_note(model, rows)}",
        content,
    )


def _low_rating_note(model: "fs.Model", rows: list[Row]) -> str:
    """Why a low rating raised the score, if one of `rows` did."""
    train = model.fitted.train
    low = [row for row in rows if row["effect"] > 0 and row["rating"] < train.scale.middle]
    if train.kind != "ratings" or not low:
        return ""
    lowest = min(low, key=lambda row: row["rating"])
    if model.gives == "stars" or train.has_dislikes:
        reason = "people who dislike it tend to like this item, so disliking it is evidence in favour."
    else:
        reason = f"{model.title} learns from which items people chose, liked or not, and the same people chose both."
    return f"\n{text.title(lowest)} raises the score although it was rated {lowest['rating']:g}: {reason}"


def _sum(name: str, found: "fs.Explanation") -> Line:
    parts = {"mean": found.mean, "user bias": found.user_bias, "item bias": found.item_bias}
    terms = {label: value for label, value in parts.items() if value} | {"personal": found.taste}
    content: Line = [(f"{name} ", "muted"), (f"{found.score:z.2f}", "bold accent"), (" =", "muted")]
    return content + [
        span for label, value in terms.items() for span in ((f" {value:+z.2f} ", "bold"), (label, "muted"))
    ]
