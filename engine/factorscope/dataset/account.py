"""The account of a reading: every row is used or left out for a reason, and every column has a role or is unused."""

from factorscope.dataset.ratings import Ratings

# The keys of `Ratings.notes` that `summary` puts into words.
NOTES = (
    *("format", "rows", "rows_used", "left_out", "cells_left_out", "columns", "unused_columns", "time_columns"),
    *("event_types", "event_weights", "repeats", "empty", "zero_counts"),
)
_SHOWN = 12


def summary(ratings: Ratings) -> list[str]:
    """How a data set was read, in a few sentences, with the options that would read it otherwise."""
    notes, said = ratings.notes, []
    if "rows" in notes:
        left = notes["rows"] - notes["rows_used"]
        said.append(f"Of {notes['rows']:,} rows, {notes['rows_used']:,} are used and {left:,} left out")
        said[-1] += f"{_counts(notes['left_out'])}. The format: {notes['format']}."
    if cells := notes.get("cells_left_out"):
        said.append(f"{sum(cells.values()):,} cells are left out{_counts(cells)}.")
    if "columns" in notes:
        unused = notes.get("unused_columns")
        said.append(f"Columns: {notes['columns']}." + (f" Unused: {_listed(unused)}." if unused else ""))
    if timely := notes.get("time_columns"):
        said.append(f"No column is the time. To name one, give --columns time={' or time='.join(timely[:4])}.")
    if types := notes.get("event_types"):
        example = ",".join(f"{name}={weight}" for name, weight in zip(types, (1, 5), strict=False))
        advice = f"Each counts alike; --events {example} would weigh them and leave out the rest."
        said.append(f"Event types{_counts(types)}. {'They are weighted.' if 'event_weights' in notes else advice}")
    if repeats := notes.get("repeats"):
        merged = "Their counts add up" if ratings.kind == "counts" else "The latest rating counts"
        advice = (
            "Lists may hold such items." if ratings.repeats else "--repeats lets lists hold items that a user has had."
        )
        share = repeats / len(ratings.events)
        said.append(f"{share:.1%} of the events ({repeats:,}) repeat a user and an item. {merged}. {advice}")
    return said


def _counts(counts: dict[str, int]) -> str:
    return f" ({_listed([f'{name}: {count:,}' for name, count in counts.items()], '; ')})" if counts else ""


def _listed(names: list[str], separator: str = ", ") -> str:
    return separator.join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")
