"""Tables that are not a row for each rating: matrices and lists of prices."""

from factorscope.read import names
from factorscope.read.cells import is_date, is_empty, is_fraction, is_number, is_time, mostly
from factorscope.read.table import Table

_MOST_LEVELS = 25  # of a rating scale; ids soon have more distinct values


def is_wide(table: Table) -> bool | None:
    """Whether a table has a user or a date a row and an item a column. None if it reads as well either way."""
    places = [place for place in range(1, min(len(table.names), 200)) if table.names[place]]
    if not table.headed or len(places) < 2 or _has_role_names(table, len(places)):
        return False
    labels, columns = table.sample(0), [table.sample(place) for place in places]
    numeric = all(mostly(is_number, cells) or all(map(is_empty, cells)) for cells in columns)
    if not numeric or len(set(labels)) < 0.9 * len(labels):
        return False
    if starts_with_dates(table):  # two columns of whole numbers after a date may be the user and the item
        whole = all(cell.isdecimal() for cells in columns[:2] for cell in cells)
        return None if whole and len(places) <= 3 else True
    # In a long table, the second column would be the item: never empty, and never a fraction.
    if any(is_empty(cell) or is_fraction(cell) for cell in columns[0]):
        return True
    if any(mostly(is_time, cells) for cells in columns):
        return False
    if len(places) > 8 or sum(any(map(is_empty, cells)) for cells in columns) > 1:
        return True
    if not _share_a_scale(columns) or (len(places) == 2 and len(labels) < 8):
        return False
    return True if len(places) > 3 else None


def is_bare_matrix(table: Table) -> bool:
    """Whether a table with no header is ratings from edge to edge."""
    return len(table.names) > 5 and _share_a_scale([row[1:] for row in table.head])


def is_price_list(table: Table) -> bool:
    """Whether a table has a row for each date and asset."""
    roles = {role for role, tiers in names.ROLES.items() if names.find(table.names, tiers)}
    return {"time", "item"} <= roles and "user" not in roles and bool(names.find(table.names, names.PRICES))


def starts_with_dates(table: Table) -> bool:
    return mostly(is_date, table.sample(0)) or bool(names.find(table.names[:1], names.ROLES["time"]))


def _has_role_names(table: Table, items: int) -> bool:
    """Among many items, one may happen to be called "Time" or "Show"."""
    return sum(bool(names.find(table.names[1:], tiers)) for tiers in names.ROLES.values()) > items // 8


def _share_a_scale(groups: list[list[str]]) -> bool:
    levels = {cell for cells in groups for cell in cells if not is_empty(cell)}
    return len(levels) < _MOST_LEVELS and all(map(is_number, levels))
