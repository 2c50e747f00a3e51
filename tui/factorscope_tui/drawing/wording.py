"""Headings in the data's own words: a grocer's items are bought, and belong to departments."""

import re

lazy from factorscope import Ratings

# What users did, by the words in the names of the columns that were read. The first that fits is taken.
_VERBS = {
    "Bought": "basket=|quantity|qty|purchase|order|invoice|product|sku",
    "Played": "play|listen|artist|track|song",
    "Clicked": "click",
}


def verb(train: Ratings) -> str:
    """What a user has done with the items of their history."""
    columns = str(train.read_notes.get("columns", "")).lower()
    if train.kind == "ratings":
        return "Seen" if re.search("movie|film", columns) else "Rated"
    if train.events.types is not None:  # views and purchases alike
        return "Seen"
    known = (word for word, pattern in _VERBS.items() if re.search(pattern, columns))
    return next(known, "Seen" if train.events.baskets is None else "Bought")


def group(train: Ratings) -> str:
    """The name of the column that the items are grouped by, such as "genres" or "department"."""
    return (train.item_features and train.item_features.group) or "group"


def raters(train: Ratings) -> str:
    """What an item's popularity counts."""
    return "ratings" if train.kind == "ratings" else "users"
