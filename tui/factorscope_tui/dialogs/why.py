"""Why an item has its score."""

from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.table import TablePage
from factorscope_tui.drawing.lines import Line, bar
from factorscope_tui.widgets import items
from factorscope_tui.widgets.listing import Column


def why(run: "fs.Run", person: Any, item: Any) -> TablePage:
    """`person` is a user's id, or a newcomer's ratings."""
    model, train = run.model, run.model.fitted.train
    found = (
        model.explain_for(person, item, skip_dislikes=True) if isinstance(person, dict) else model.explain(person, item)
    )
    content = [_sum("stars" if model.gives == "stars" else "score", found)]
    if found.liking:
        watch, chance, power, stars = found.liking
        content = [
            [
                ("score ", "muted"),
                (f"{found.score:.3f}", "bold accent"),
                (f" = will watch {watch:.3f} × will like {chance:.2f}^{power:g}", ""),
            ],
            _sum("stars", stars),
        ]
    rows = text.records(train.titled(found.strongest(6)))
    most = max((abs(row["effect"]) for row in rows), default=0) or 1
    effect = Column(
        "pushes it", lambda row: f"{row['effect']:+.3f} {bar(abs(row['effect']) / most, 10)}", 18,
        role=lambda row: "primary" if row["effect"] > 0 else "accent",
    )  # fmt: skip
    how = "All of them add up to the taste match." if found.exact else f"For {model.title} this is an approximation."
    return TablePage(
        rows,
        (items.rated(train.kind), items.TITLE, items.YEAR, effect),
        f"The ratings that moved it most. {how}",
        content,
    )


def _sum(name: str, found: "fs.Explanation") -> Line:
    parts = {"mean": found.mean, "user bias": found.user_bias, "item bias": found.item_bias}
    terms = {label: value for label, value in parts.items() if value} | {"taste match": found.taste}
    content: Line = [(f"{name} ", "muted"), (f"{found.score:z.2f}", "bold accent"), (" =", "muted")]
    return content + [
        span for label, value in terms.items() for span in ((f" {value:+z.2f} ", "bold"), (label, "muted"))
    ]
